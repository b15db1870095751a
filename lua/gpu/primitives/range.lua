-- Turns a test of `mask` or `filter` into a range of integers, for shaders/primitives/range.glsl.
-- csrc/base/range.h explains such a range.
local check = require "gpu.check"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local types = require "gpu.types"

local range = {}

---Whether what passes is what lies outside the range; then the top and bottom words of its first
---ordinal, and of how much greater its last is.
---@alias gpu.primitives.Range [boolean, number, number, number, number]

local FULL_WORD = 2 ^ 32 - 1
local F64, I64, U64 = types.get "f64", types.get "i64", types.get "u64"
local INTEGER_TYPES = { natural = I64, negative = I64, large = U64 }

-- Which ends of the range the comparison value sets, and whether it is itself left out.
local TESTS = {
  ["=="] = { low = true, high = true },
  ["~="] = { low = true, high = true, outside = true },
  ["<"] = { high = true, strict = true },
  ["<="] = { high = true },
  [">"] = { low = true, strict = true },
  [">="] = { low = true },
  between = { low = true, high = true },
}

---A type that holds a comparison value exactly.
---@param value any
---@param name string
---@param t gpu.Type of the elements
---@return gpu.Type
local function typeOfBound(value, name, t)
  local isBool = types.info(t).class == "bool"
  if isBool and type(value) == "boolean" then
    return t
  elseif not (type(value) == "number" or type(value) == "cdata" and tonumber(value)) then
    check.refuse(name, isBool and "a boolean or a number" or "a number", value)
  end
  return INTEGER_TYPES[promotion.weakKind(value, t)] or F64
end

---Checks a test, and gives the shader's arguments for it.
---@param t gpu.Type a scalar
---@param name any
---@param a any
---@param b any
---@return gpu.primitives.Range
function range.of(t, name, a, b)
  local test = TESTS[name]
  if not test then
    check.refuse("the test", '"==", "~=", "<", "<=", ">", ">=" or "between"', name)
  end
  local typeOfA = typeOfBound(a, "a", t)
  local highType, high = test.high and typeOfA, a
  if name == "between" then
    highType, high = typeOfBound(b, "b", t), b
  end
  local top, bottom, spanTop, spanBottom =
    core.range(t, test.strict, test.low and typeOfA, a, highType, high)
  if not top then
    -- An empty range is all that lies outside a full one.
    return { not test.outside, 0, 0, FULL_WORD, FULL_WORD }
  end
  return { test.outside or false, top, bottom, spanTop, spanBottom }
end

---What passes every integer but 0.
---@type gpu.primitives.Range
range.NOT_ZERO = { true, 0, 0, 0, 0 }

return range
