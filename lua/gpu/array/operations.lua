-- One row for each elementwise function. From it come the function of `gpu`, the method, the
-- operator, the GLSL, the annotation (see tools/annotate.lua) and its cases in the specs.

---GLSL is chosen by the class of the last operand's type, and has the operands as `$a`, `$b` and
---`$c`. `integer` stands for both `signed` and `unsigned`, and `any` for the real classes that
---remain.
---@class gpu.array.Operation
---@field [1] string the names of the operands
---@field [2] string the rule of gpu.array.steps that gives the types
---@field [3] string what it gives, for its annotation
---@field name string? the row's key, which every row gains
---@field operator string? its metamethod
---@field symbol string? and how that is written
---@field numpy string? NumPy's name for it, if that differs
---@field bool string|false|nil
---@field signed string?
---@field unsigned string?
---@field integer string?
---@field float string?
---@field f16 string? for that one type, in place of `float`
---@field bf16 string? and so for these
---@field f32 string?
---@field f64 string?
---@field complex string? which `any` does not stand for
---@field any string?
---@field mixed string? for `i64` with `u64`
---@field file string? the file of shaders/array that has the functions which it calls on floats
---@field complexFile string? and on complex numbers, if that is another
---@field isReal boolean? whether a complex operand gives the type of its parts
---@field host (fun(a: number): number)? what it gives a fused function for a Lua number
---@field isInternal boolean? whether only the library calls it

---@param symbol string
---@param numpy string
---@param relation string
---@return gpu.array.Operation
local function compare(symbol, numpy, relation)
  local row = { "a b", "comparison", ("Whether `a` is %s `b`."):format(relation), numpy = numpy }
  row.any, row.mixed = "$a " .. symbol .. " $b", "gpu_order($a, $b) " .. symbol .. " 0"
  row.complex = (symbol == "==" or symbol == "!=") and row.any or nil
  return row
end

---A function of one float, which a file of shaders/array/math defines.
---@param name string
---@param file string
---@param meaning string
---@return gpu.array.Operation
local function ofFloat(name, file, meaning)
  return { "a", "float", meaning, float = ("gpu_%s($a)"):format(name), file = "math/" .. file }
end

-- stylua: ignore
---@type table<string, gpu.array.Operation>
local operations = {
  add = { "a b", "common", "`a + b`. Integers wrap, and on `bool` it is or.",
    operator = "__add", symbol = "+", bool = "$a || $b", any = "$a + $b", complex = "$a + $b" },
  subtract = { "a b", "common", "`a - b`. Integers wrap.",
    operator = "__sub", symbol = "-", bool = false, any = "$a - $b", complex = "$a - $b" },
  multiply = { "a b", "common", "`a * b`. Integers wrap, and on `bool` it is and.",
    operator = "__mul", symbol = "*", bool = "$a && $b", any = "$a * $b",
    complex = "gpu_multiply($a, $b)", complexFile = "complex/multiply" },
  divide = { "a b", "quotient", "`a / b`. Integers give `f64`.",
    operator = "__div", symbol = "/", float = "gpu_divide($a, $b)", file = "math/divide",
    complex = "gpu_divide($a, $b)", complexFile = "complex/divide" },
  remainder = { "a b", "numeric", "`a % b`, which has the sign of `b`.",
    operator = "__mod", symbol = "%", any = "gpu_mod($a, $b)", file = "math/mod" },
  pow = { "a b", "power", "`a ^ b`.", numpy = "power",
    operator = "__pow", symbol = "^", integer = "gpu_pow($a, $b)",
    float = "gpu_pow($a, $b)", file = "math/pow",
    complex = "gpu_pow($a, $b)", complexFile = "complex/pow" },
  negative = { "a", "common", "`-a`.",
    operator = "__unm", symbol = "-", bool = false, any = "-$a", complex = "-$a" },
  floorDivide = { "a b", "numeric", "`a / b`, rounded down.", numpy = "floor_divide",
    any = "gpu_floorDivide($a, $b)", file = "math/mod" },
  square = { "a", "numeric", "`a * a`.", any = "$a * $a",
    complex = "gpu_multiply($a, $a)", complexFile = "complex/multiply" },
  reciprocal = { "a", "numeric", "`1 / a` in the type of `a`, so an integer is cut toward zero.",
    signed = "abs($a) == 1 ? $a : 0", unsigned = "$a == 1u ? $a : 0u",
    float = "gpu_divide(1.0, $a)", file = "math/divide",
    complex = "gpu_divide(vec2(1.0, 0.0), $a)", complexFile = "complex/divide" },
  hypot = { "a b", "float", "The root of `a * a + b * b`, with no overflow on the way.",
    float = "gpu_hypot($a, $b)", file = "math/hypot" },

  sqrt = { "a", "float", "The square root.",
    float = "gpu_sqrt($a)", file = "math/sqrt", host = math.sqrt,
    complex = "gpu_sqrt($a)", complexFile = "complex/sqrt" },
  exp = { "a", "float", "e to the power of `a`.",
    float = "gpu_exp($a)", file = "math/exp", host = math.exp,
    complex = "gpu_exp($a)", complexFile = "complex/exp" },
  log = { "a", "float", "The natural logarithm.",
    float = "gpu_log($a)", file = "math/log", host = math.log,
    complex = "gpu_log($a)", complexFile = "complex/log" },
  log1p = ofFloat("log1p", "log", "`log(1 + a)`, which stays accurate near 0."),
  expm1 = ofFloat("expm1", "expm1", "`exp(a) - 1`, which stays accurate near 0."),
  log2 = ofFloat("log2", "log2", "The logarithm to the base 2."),
  log10 = ofFloat("log10", "log2", "The logarithm to the base 10."),
  logaddexp = { "a b", "float", "`log(exp(a) + exp(b))`, with no overflow on the way.",
    float = "gpu_logaddexp($a, $b)", file = "math/logaddexp" },
  sigmoid = ofFloat("sigmoid", "sigmoid", "`1 / (1 + exp(-a))`."),
  erf = ofFloat("erf", "erf", "The error function."),
  sin = { "a", "float", "The sine of radians.",
    float = "gpu_sin($a)", file = "math/trig", host = math.sin },
  cos = { "a", "float", "The cosine of radians.",
    float = "gpu_cos($a)", file = "math/trig", host = math.cos },
  tan = { "a", "float", "The tangent of radians.",
    float = "gpu_tan($a)", file = "math/trig", host = math.tan },
  asin = ofFloat("asin", "asin", "The inverse sine, in radians."),
  acos = ofFloat("acos", "asin", "The inverse cosine, in radians."),
  atan = { "a", "float", "The inverse tangent, in radians.",
    float = "gpu_atan2($a, 1.0)", file = "math/atan2" },
  atan2 = { "a b", "float", "The angle of the point whose y is `a` and whose x is `b`.",
    numpy = "arctan2", float = "gpu_atan2($a, $b)", file = "math/atan2" },
  sinh = ofFloat("sinh", "expm1", "The hyperbolic sine."),
  cosh = ofFloat("cosh", "expm1", "The hyperbolic cosine."),
  tanh = ofFloat("tanh", "tanh", "The hyperbolic tangent."),
  asinh = ofFloat("asinh", "asinh", "The inverse hyperbolic sine."),
  acosh = ofFloat("acosh", "asinh", "The inverse hyperbolic cosine."),
  atanh = ofFloat("atanh", "asinh", "The inverse hyperbolic tangent."),

  abs = { "a", "common", "The magnitude.", numpy = "absolute",
    signed = "abs($a)", float = "abs($a)", any = "$a", host = math.abs,
    complex = "gpu_hypot($a.x, $a.y)", file = "math/hypot", isReal = true },
  floor = { "a", "common", "Rounds down, and keeps the type.",
    float = "floor($a)", any = "$a", host = math.floor },
  ceil = { "a", "common", "Rounds up, and keeps the type.",
    float = "ceil($a)", any = "$a", host = math.ceil },
  trunc = { "a", "common", "Rounds toward zero, and keeps the type.",
    float = "gpu_negateIf(gpu_hasSign($a), floor(abs($a)))", file = "math/real", any = "$a" },
  round = { "a", "common", "Rounds to the nearest whole number, with ties to even.",
    float = "gpu_round($a)", file = "float", any = "$a" },
  sign = { "a", "common", "-1, 0 or 1, in the type of `a`. NaN stays.", bool = false,
    signed = "sign($a)", unsigned = "min($a, 1u)",
    float = "$a > 0.0 ? 1.0 : $a < 0.0 ? -1.0 : abs($a)" },
  copysign = { "a b", "float", "The magnitude of `a` with the sign of `b`.",
    float = "gpu_negateIf(gpu_hasSign($a) != gpu_hasSign($b), $a)", file = "math/real" },
  nextafter = { "a b", "float", "The float next to `a`, in the direction of `b`.",
    f16 = "gpu_nextHalf($a, $b)", bf16 = "gpu_nextBfloat($a, $b)",
    float = "gpu_nextafter($a, $b)", file = "math/nextafter" },
  minimum = { "a b", "common", "The lesser of the two. NaN wins.",
    bool = "$a && $b", integer = "min($a, $b)", float = "gpu_least($a, $b)", file = "float" },
  maximum = { "a b", "common", "The greater of the two. NaN wins.",
    bool = "$a || $b", integer = "max($a, $b)", float = "gpu_most($a, $b)", file = "float" },
  clamp = { "x low high", "common", "`x`, kept within `low` and `high`. NaN wins.", numpy = "clip",
    bool = "($a || $b) && $c", integer = "min(max($a, $b), $c)",
    float = "gpu_least(gpu_most($a, $b), $c)", file = "float" },

  isnan = { "a", "predicate", "Whether it is NaN.",
    float = "isnan($a)", complex = "any(isnan($a))", any = "false" },
  isinf = { "a", "predicate", "Whether it is infinite.",
    float = "isinf($a)", complex = "any(isinf($a))", any = "false" },
  isfinite = { "a", "predicate", "Whether it is neither infinite nor NaN.",
    float = "gpu_isFinite($a)", complex = "gpu_isFinite($a.x) && gpu_isFinite($a.y)",
    file = "math/real", any = "true" },
  signbit = { "a", "predicate", "Whether it is negative, or is -0.",
    signed = "$a < 0", float = "gpu_hasSign($a)", file = "math/real", any = "false" },
  lt = compare("<", "less", "less than"),
  le = compare("<=", "less_equal", "at most"),
  gt = compare(">", "greater", "greater than"),
  ge = compare(">=", "greater_equal", "at least"),
  eq = compare("==", "equal", "equal to"),
  ne = compare("!=", "not_equal", "not equal to"),
  where = { "condition a b", "choice", "`a` where `condition` is not zero, and `b` elsewhere.",
    any = "$a ? $b : $c", complex = "$a ? $b : $c" },

  complex = { "re im", "parts", "The complex number with these parts.",
    f32 = "vec2($a, $b)", f64 = "dvec2($a, $b)" },
  conj = { "a", "numeric", "The complex conjugate.",
    complex = "gpu_conjugate($a)", complexFile = "complex/multiply", any = "$a" },
  angle = { "a", "angle", "The angle of a complex number, from -pi to pi.", isReal = true,
    float = "gpu_atan2(0.0, $a)", complex = "gpu_atan2($a.y, $a.x)", file = "math/atan2" },

  band = { "a b", "common", "And, of bits or of `bool`.", numpy = "bitwise_and",
    bool = "$a && $b", integer = "$a & $b" },
  bor = { "a b", "common", "Or, of bits or of `bool`.", numpy = "bitwise_or",
    bool = "$a || $b", integer = "$a | $b" },
  bxor = { "a b", "common", "Exclusive or, of bits or of `bool`.", numpy = "bitwise_xor",
    bool = "$a != $b", integer = "$a ^ $b" },
  bnot = { "a", "common", "Not, of bits or of `bool`.", numpy = "invert",
    bool = "!$a", integer = "~$a" },
  lshift = { "a b", "numeric", "`a` shifted left by `b` bits.", numpy = "left_shift",
    integer = "gpu_shiftLeft($a, $b)" },
  rshift = { "a b", "numeric", "`a` shifted right by `b` bits, keeping its sign.",
    numpy = "right_shift", integer = "gpu_shiftRight($a, $b)" },

  astype = { "x", "conversion", "", any = "$a", complex = "$a", isInternal = true },
}

for name, operation in pairs(operations) do
  operation.name = name
end

return operations
