"""Derives the constants of the math shaders. It needs mpmath, and takes no arguments:

    python3 bench/math_constants.py > shaders/array/math/constants.glsl
"""

import struct

import mpmath
from mpmath import asin, atan, atanh, chebyfit, cos, erf, erfc, exp, floor, log, mpf, nint, pi
from mpmath import sin, sqrt

mpmath.mp.prec = 1400

HEADING = """\
// Written by bench/math_constants.py. Each series interpolates its function at Chebyshev nodes,
// which is close to the minimax polynomial, and has its coefficients rounded to the nearest. The
// members of a vector add up to its constant, and all but the last end in zero bits, so that their
// products with small integers are exact."""


def scaled_erfc(x):
    return exp(x * x) * erfc(x)


# A name, the variable, the function as a comment and in full, its interval, and the terms by width.
SERIES = [
    ("exp", "r", "(exp r - 1 - r) / r^2", lambda r: (exp(r) - 1 - r) / r**2, -0.348, 0.349, 6, 11),
    ("log", "z", "(2 atanh s - 2 s - 2 s^3 / 3) / s^5, where z = s^2",
     lambda s: (2 * atanh(s) - 2 * s - 2 * s**3 / 3) / s**5, 0, 0.0295, 3, 8),
    ("sin", "z", "(sin r - r) / r^3, where z = r^2", lambda r: (sin(r) - r) / r**3, 0, 0.62, 4, 7),
    ("cos", "z", "(cos r - 1 + r^2 / 2) / r^4, where z = r^2",
     lambda r: (cos(r) - 1 + r**2 / 2) / r**4, 0, 0.62, 3, 6),
    ("atan", "z", "(atan t - t) / t^3, where z = t^2",
     lambda t: (atan(t) - t) / t**3, 0, 0.25, 6, 13),
    ("asin", "z", "(asin t - t) / t^3, where z = t^2",
     lambda t: (asin(t) - t) / t**3, 0, 0.25, 6, 13),
    ("erf", "z", "erf x / x - 1, where z = x^2", lambda x: erf(x) / x - 1, 0, 1, 7, 12),
    ("erfc", "u", "exp (x^2) erfc x, where u = (x - 2.5) / (x + 2.5)",
     lambda u: scaled_erfc(2.5 * (1 + u) / (1 - u)), -0.43, 0.42, 8, 15),
]


class Format:
    def __init__(self, width, precision, real, vector, word, turn_bits):
        self.width, self.precision, self.turn_bits = width, precision, turn_bits
        self.real, self.vector, self.word = real, vector, word

    def literal(self, value):
        if self.width == 64:
            return repr(float(value)) + "lf"
        return "%#.9g" % struct.unpack("f", struct.pack("f", float(value)))

    def scalar(self, name, value):
        print(f"const {self.real} GPU_{name}_{self.width} = {self.literal(value)};")

    def split(self, name, value, *places):
        """Each member but the last is rounded to that many binary places."""
        members = []
        for place in places:
            members.append(nint((value - sum(members)) * 2**place) / 2**place)
        members.append(value - sum(members))
        vector = f"{self.vector}{len(members)}"
        print(f"const {vector} GPU_{name}_{self.width} = {vector}(")
        print("  " + ", ".join(map(self.literal, members)) + ");")

    def two_over_pi(self):
        count = 2 ** (self.width - self.precision - 1) // self.width + 4
        words = [int(floor(2 / pi * 2 ** (self.width * k))) % 2**self.width for k in range(count)]
        texts = [f"0x{word:0{self.width // 4}x}u{'l' * (self.width == 64)}" for word in words]
        print("// A zero word, and then the bits of 2 / pi.")
        print(f"const {self.word} GPU_TWO_OVER_PI_BITS_{self.width}[] = {{")
        for first in range(0, count, 4):
            print("  " + ", ".join(texts[first : first + 4]) + ",")
        print("};")

    def series(self, name, variable, comment, function, low, high, *terms):
        def of_variable(x):
            return function(sqrt(x) if variable == "z" else x)

        first, *rest = chebyfit(of_variable, [low, high], terms[self.width == 64])
        print(f"\n// {comment}, for {variable} from {low} to {high}.")
        print(f"{self.real} gpu_{name}Series({self.real} {variable}) {{")
        print(f"  {self.real} sum = {self.literal(first)};")
        for coefficient in rest:
            print(f"  sum = fma(sum, {variable}, {self.literal(coefficient)});")
        print("  return sum;\n}")

    def write(self):
        precision, spare = self.precision, self.precision - self.turn_bits
        chosen = "defined(GPU_DOUBLE)" if self.width == 64 else "!defined(GPU_DOUBLE)"
        print(f"\n#if {chosen} && !defined(GPU_CONSTANTS_{self.width})")
        print(f"#define GPU_CONSTANTS_{self.width}\n")
        self.scalar("LOG2_E", 1 / log(2))
        self.scalar("TWO_PI", 2 * pi)
        self.scalar("TWO_OVER_PI", 2 / pi)
        self.split("LN2", log(2), precision - (self.width - precision))
        self.split("LOG10_2", log(2, 10), precision - (self.width - precision))
        self.split("INVERSE_LN2", 1 / log(2), precision // 2 - 1)
        self.split("INVERSE_LN10", 1 / log(10), precision // 2 + 1)
        self.split("TWO_THIRDS", mpf(2) / 3, precision)
        self.split("QUARTER_PI", pi / 4, precision - 2)
        print("// The integers that multiply the members of pi / 2 must stay below this.")
        self.scalar("NEAR_ANGLE", 2**self.turn_bits)
        self.split("HALF_PI", pi / 2, spare - 1, precision, precision + spare)
        self.two_over_pi()
        for series in SERIES:
            self.series(*series)
        print("\n#endif")


print(HEADING)
Format(32, 24, "float", "vec", "uint", 12).write()
Format(64, 53, "double", "dvec", "uint64_t", 20).write()
