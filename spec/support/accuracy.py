"""Hard inputs for the math functions, and their errors against the C library's `long double` forms.

accuracy.lua runs it in a folder of its own, with one call appended.
"""

import ctypes

import numpy as np

np.seterr(all="ignore")
TYPES = {"f32": np.float32, "f64": np.float64}
# These have one right answer, so NumPy's result in the same type is the reference.
EXACT = "divide reciprocal sqrt remainder floorDivide nextafter copysign trunc sign".split()


class LongDouble(ctypes.c_longdouble):
    """ctypes would round a result of the base class to a Python float."""


def erf(x):
    erfl = ctypes.CDLL("libm.so.6").erfl
    erfl.argtypes, erfl.restype = [ctypes.c_longdouble], LongDouble
    return np.frombuffer(b"".join(bytes(erfl(float(value))) for value in x), np.longdouble)


# The functions that NumPy lacks, or has under another name.
OTHERS = {"erf": erf, "sigmoid": lambda x: 1 / (1 + np.exp(-x)), "floorDivide": np.floor_divide}


def edges(real):
    info = np.finfo(real)
    # The last two are the floats and doubles that come nearest to a multiple of pi / 2.
    sizes = [0, info.tiny, 1.5 * info.tiny, info.eps, 0.1, 0.5, 1, 1 + info.eps, 1 - info.epsneg,
             2, 3, 7, 49, 2 / info.eps - 1, 2 / info.eps, np.log(info.max), np.log(info.tiny),
             4096, 2**20, 1e38, 1e300, info.max / 2, info.max, np.inf, np.nan,
             16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    return np.array([sign * size for size in sizes for sign in (1.0, -1.0)])


def pairs(real, count):
    random, info = np.random.default_rng(5), np.finfo(real)

    def between(low, high):
        return random.uniform(low, high, count)

    def spread(low, high):
        return random.choice([-1, 1], count) * 2 ** between(low, high)

    def anywhere():
        return spread(info.minexp, info.maxexp)

    def with_exponent(base):
        return base, between(-1, 1) * np.log(info.max) / np.log(base.astype(real))

    yield np.meshgrid(edges(real), edges(real))
    yield anywhere(), anywhere()
    yield between(-4, 4), between(-4, 4)
    yield spread(-30, 30), spread(-30, 30)
    yield between(-1.1, 1.1) * np.log(info.max), np.round(between(-12, 12))
    yield np.round(spread(0, 26)) * np.longdouble(np.pi) / 2, spread(0, 8)
    yield spread(-info.nmant, 0) - 1, np.round(spread(0, 30))
    yield with_exponent(1 + spread(-info.nmant, 0))
    yield with_exponent(between(0.6, 1.6))
    yield with_exponent(abs(anywhere()))
    yield between(-1, 1), spread(-3, 6)
    yield random.choice([-1, 1], count) * (np.log(info.max) + between(-1, 1)), anywhere()
    divisors = anywhere()
    yield divisors * np.round(spread(0, 60)), divisors


def write_inputs(name, count):
    real = TYPES[name]
    for file, parts in zip("ab", zip(*pairs(real, count))):
        values = np.concatenate([part.astype(real).ravel() for part in parts])
        values[abs(values) < np.finfo(real).tiny] *= 0
        np.save(file + ".npy", values)


def errors(got, wanted, floor):
    """In ULP of the true result, or of `floor` if that is greater. A wrong sign, NaN or zero is
    infinitely wrong."""
    info = np.finfo(got.dtype)
    beyond = np.longdouble(2) ** info.maxexp
    true, given = (np.clip(x.astype(np.longdouble), -beyond, beyond) for x in (wanted, got))
    exponent = np.frexp(np.fmax(np.maximum(abs(true), info.tiny), floor))[1]
    unit = np.ldexp(np.longdouble(1), exponent - info.nmant - 1)
    error = abs(given - true) / unit
    # A subnormal result may be zero, or be rounded twice.
    error[((got == 0) | (error <= 1)) & (abs(true) < info.tiny)] = 0
    error[(np.signbit(got) != np.signbit(wanted)) | np.isnan(error)] = np.inf
    error[(wanted == 0) & (got != 0) | np.isinf(wanted) & ~np.isinf(got)] = np.inf
    error[np.isnan(got) & np.isnan(wanted)] = 0
    return error


def judge(*names):
    a, b = np.load("a.npy"), np.load("b.npy")
    for name in names:
        function = OTHERS.get(name) or getattr(np, name)
        precision = a.dtype if name in EXACT else np.longdouble
        inputs = (a, b)[: getattr(function, "nin", 1)]
        got, wanted = np.load(name + ".npy"), function(*(x.astype(precision) for x in inputs))
        # The two terms of logaddexp cancel where its result is near 0, as they do in NumPy's.
        error = errors(got, wanted, abs(np.maximum(a, b)) if name == "logaddexp" else 0)
        at = error.argmax()
        arguments = ", ".join(repr(float(x[at])) for x in inputs)
        print(name, f"{min(error[at], 1e30):.3f} ({arguments}) gives {got[at]}, not {wanted[at]}")
