-- Every elementwise operation. The operators, the methods and gpu.fuse all come from this table.
local check = require "gpu.check"
local promotion = require "gpu.types.promotion"
local types = require "gpu.types"

local BOOL, I8, I64 = types.get "bool", types.get "i8", types.get "i64"
local U64, F64 = types.get "u64", types.get "f64"

---Gives the type of the result, then the type that each operand is converted to. The last one
---given stands for the rest, and the result's if none is.
---@alias gpu.array.Rule fun(kinds: gpu.array.Kind[], target: gpu.Type?): gpu.Type, ...: gpu.Type

local common, float = promotion.common, promotion.float

local function numeric(kinds)
  local t = common(kinds)
  return t == BOOL and I8 or t
end

local function quotient(kinds)
  local t = common(kinds)
  return promotion.isFloat(t) and t or F64
end

local function power(kinds)
  local t = numeric(kinds)
  if kinds[2] == "negative" and not promotion.isFloat(t) then
    check.fail("argument", "%s cannot be raised to a negative power; use astype first", t.name)
  end
  return t
end

local function predicate(kinds)
  return BOOL, common(kinds)
end

-- Integers compare by value, even where no one type holds both.
local function comparison(kinds)
  local t, a, b = numeric(kinds), kinds[1], kinds[2]
  local isHeld = t ~= F64 and not promotion.isWeak(a) and not promotion.isWeak(b)
  if isHeld or promotion.isFloat(a) or promotion.isFloat(b) then
    return BOOL, t
  end
  return BOOL, (a == U64 or a == "large") and U64 or I64, (b == U64 or b == "large") and U64 or I64
end

local function choice(kinds)
  if kinds[1] == "boolean" then
    local advice = "Lua's == and ~= do not compare elements; use x:eq(y) or x:ne(y)"
    check.fail("argument", "the condition of where is a Lua boolean: %s", advice)
  elseif promotion.isWeak(kinds[1]) then
    check.fail("argument", "the condition of where must be a buffer, got a number")
  end
  local t = common { kinds[2], kinds[3] }
  return t, BOOL, t
end

local function conversion(_, target)
  return target
end

---Lua's `math` refuses the FFI's 64-bit integers. `exact` serves those, or else the nearest double.
---@param fn fun(a: number): number
---@param exact function?
---@return function
local function hostMath(fn, exact)
  return function(a)
    return exact and type(a) == "cdata" and exact(a) or fn(assert(tonumber(a)))
  end
end

local function itself(a)
  return a
end

local function magnitude(a)
  return a < 0 and -a or a
end

---GLSL is given by the class of the last operand's type, with the operands as `$a`, `$b` and `$c`.
---`integer` stands for both `signed` and `unsigned`, and `any` for the classes that remain.
---@class gpu.array.Operation
---@field [1] integer the number of operands
---@field [2] gpu.array.Rule
---@field name string? every row gains one
---@field symbol string? of an operator, whose row is named as its metamethod
---@field host function? what it does in a fused function to numbers alone, which stay numbers
---@field bool string|false|nil
---@field signed string?
---@field unsigned string?
---@field integer string?
---@field float string?
---@field any string?
---@field mixed string? for `i64` with `u64`
---@field wide boolean? whether a narrow result keeps its 32 bits, for a reduction to add

local function compare(symbol)
  local mixed = "gpu_order($a, $b) " .. symbol .. " 0"
  return { 2, comparison, any = "$a " .. symbol .. " $b", mixed = mixed }
end

-- stylua: ignore
---@type table<string, gpu.array.Operation>
local operations = {
  __add = { 2, common, symbol = "+", bool = "$a || $b", any = "$a + $b",
    host = function(a, b) return a + b end },
  __sub = { 2, common, symbol = "-", bool = false, any = "$a - $b",
    host = function(a, b) return a - b end },
  __mul = { 2, common, symbol = "*", bool = "$a && $b", any = "$a * $b",
    host = function(a, b) return a * b end },
  __div = { 2, quotient, symbol = "/", float = "gpu_divide($a, $b)",
    host = function(a, b) return a / b end },
  __mod = { 2, numeric, symbol = "%", any = "gpu_mod($a, $b)",
    host = function(a, b) return a % b end },
  __pow = { 2, power, symbol = "^", integer = "gpu_pow($a, $b)",
    float = "$b == 2.0 ? $a * $a : gpu_pow($a, $b)",
    host = function(a, b) return a ^ b end },
  __unm = { 1, common, symbol = "-", bool = false, any = "-$a",
    host = function(a) return -a end },
  floorDivide = { 2, numeric, any = "gpu_floorDivide($a, $b)" },

  sqrt = { 1, float, float = "gpu_sqrt($a)", host = hostMath(math.sqrt) },
  exp = { 1, float, float = "gpu_exp($a)", host = hostMath(math.exp) },
  log = { 1, float, float = "gpu_log($a)", host = hostMath(math.log) },
  log1p = { 1, float, float = "gpu_log1p($a)" },
  sin = { 1, float, float = "gpu_sin($a)", host = hostMath(math.sin) },
  cos = { 1, float, float = "gpu_cos($a)", host = hostMath(math.cos) },
  tan = { 1, float, float = "gpu_tan($a)", host = hostMath(math.tan) },
  atan2 = { 2, float, float = "gpu_atan2($a, $b)" },
  tanh = { 1, float, float = "gpu_tanh($a)" },

  abs = { 1, common, signed = "abs($a)", float = "abs($a)", any = "$a",
    host = hostMath(math.abs, magnitude) },
  floor = { 1, common, float = "floor($a)", any = "$a", host = hostMath(math.floor, itself) },
  ceil = { 1, common, float = "ceil($a)", any = "$a", host = hostMath(math.ceil, itself) },
  round = { 1, common, float = "gpu_round($a)", any = "$a" },
  minimum = { 2, common, bool = "$a && $b", integer = "min($a, $b)", float = "gpu_least($a, $b)" },
  maximum = { 2, common, bool = "$a || $b", integer = "max($a, $b)", float = "gpu_most($a, $b)" },
  clamp = { 3, common, bool = "($a || $b) && $c", integer = "min(max($a, $b), $c)",
    float = "gpu_least(gpu_most($a, $b), $c)" },

  isnan = { 1, predicate, float = "isnan($a)", any = "false" },
  lt = compare "<", le = compare "<=", gt = compare ">", ge = compare ">=",
  eq = compare "==", ne = compare "!=",
  where = { 3, choice, any = "$a ? $b : $c" },

  band = { 2, common, bool = "$a && $b", integer = "$a & $b" },
  bor = { 2, common, bool = "$a || $b", integer = "$a | $b" },
  bxor = { 2, common, bool = "$a != $b", integer = "$a ^ $b" },
  bnot = { 1, common, bool = "!$a", integer = "~$a" },
  lshift = { 2, numeric, integer = "gpu_shiftLeft($a, $b)" },
  rshift = { 2, numeric, integer = "gpu_shiftRight($a, $b)" },

  astype = { 1, conversion, any = "$a" },
}

for name, operation in pairs(operations) do
  operation.name = operation.symbol and name:sub(3) or name
end

return operations
