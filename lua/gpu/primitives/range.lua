-- Turns a test of `mask` or `filter` into a range of integers, for shaders/primitives/range.glsl.
--
-- An element's ordinal is its value if it is an integer, and its signed distance from zero in
-- representable steps if it is a float. The comparison is exact for any number, whether or not the
-- type can hold it. Ordinals take 64 bits and Lua's numbers may not, so each is a pair here that
-- stands for top * 2^32 + bottom.
local check = require "gpu.check"
local core = require "gpu.core"
local types = require "gpu.types"
local values = require "gpu.types.values"

local range = {}

---Whether what passes is what lies outside the range; then the top and bottom words of its first
---ordinal, and of how much greater its last is.
---@alias gpu.primitives.Range [boolean, number, number, number, number]

local WORD, mathType = 2 ^ 32, rawget(math, "type")
local F64, I64, U64 = types.get "f64", types.get "i64", types.get "u64"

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

---@param top number
---@param bottom number any whole number
---@return number top
---@return number bottom from 0 to 2^32 - 1
local function carry(top, bottom)
  local over = math.floor(bottom / WORD)
  return top + over, bottom - over * WORD
end

---@param a number[] an ordinal
---@param b number[]
---@return boolean
local function isLess(a, b)
  return a[1] < b[1] or a[1] == b[1] and a[2] < b[2]
end

---@param t gpu.Type of 8 bytes
---@param value any
---@param name string
---@return number top
---@return number bottom
local function bitsOf(t, value, name)
  local a, b, c, d, e, f, g, h = core.encode(t, value, name):byte(1, 8)
  return e + 256.0 * (f + 256 * (g + 256 * h)), a + 256.0 * (b + 256 * (c + 256 * d))
end

---A comparison value as the nearest double and the rest, which only a 64-bit integer has.
---@param value any
---@param name string
---@param t gpu.Type of the elements
---@return number near
---@return number rest
local function split(value, name, t)
  local isBool = types.info(t).class == "bool"
  if isBool and type(value) == "boolean" then
    return value and 1.0 or 0.0, 0
  end
  local near = (type(value) == "number" or type(value) == "cdata") and tonumber(value)
  if not near then
    check.refuse(name, isBool and "a boolean or a number" or "a number", value)
  end
  near = values.toFloat(value, t)
  if
    not (math.abs(near) >= 2 ^ 53 and near >= -2 ^ 63 and near <= 2 ^ 64) or rawequal(near, value)
  then
    return near, 0
  end
  local top, bottom = bitsOf(near < 0 and I64 or U64, value, name)
  return near, (near < 0 and top - WORD or top) * WORD - near + bottom
end

---The greatest integer that is at most `near + rest`.
---@param near number
---@param rest number
---@return number top
---@return number bottom
---@return boolean exact
local function integerBelow(near, rest)
  near = math.max(-2 ^ 65, math.min(near, 2 ^ 65))
  local whole = math.floor(near) + 0.0
  local top, bottom = carry(0, whole)
  top, bottom = carry(top, bottom + rest)
  return top, bottom, whole == near
end

---The ordinal of the greatest float that is at most `near + rest`.
---@param near number
---@param rest number
---@param format integer[]
---@return number top
---@return number bottom
---@return boolean exact
local function floatBelow(near, rest, format)
  local fractionBits, greatest = format[1], format[2]
  local sign, magnitude = near < 0 and -1 or 1, math.abs(near)
  local exponent = math.floor(bitsOf(F64, magnitude, "a") / 2 ^ 20) - 1023
  exponent = math.max(1 - greatest, math.min(exponent, greatest))
  -- How many of its own binade's steps the value is from zero; infinity follows the last binade's.
  local steps, infinite = magnitude / 2 ^ exponent * 2 ^ fractionBits, 2 * 2 ^ fractionBits
  if magnitude == math.huge then
    steps = infinite
  elseif steps >= infinite then
    steps, rest = infinite, -sign
  end
  local whole = math.floor(sign * steps) + 0.0
  local exact = whole == sign * steps
  local top, bottom = carry(0, sign * (exponent + greatest - 1) * 2 ^ fractionBits)
  local wholeTop, wholeBottom = carry(0, whole)
  top, bottom = carry(top + wholeTop, bottom + wholeBottom - (exact and rest < 0 and 1 or 0))
  return top, bottom, exact and rest == 0
end

---@class gpu.primitives.Order
---@field format integer[]? a float's bits of fraction, and its greatest exponent
---@field type gpu.Type
---@field least number[] an ordinal
---@field greatest number[]
---@field range gpu.primitives.Range? of the latest test, which was
---@field name string?
---@field a any
---@field b any

---@type table<gpu.Type, gpu.primitives.Order>
local orders = {}

---@param t gpu.Type
---@return gpu.primitives.Order
local function orderOf(t)
  local info, order = types.info(t), { type = t }
  if info.class == "float" then
    local exponentBits = 8 * t.size - info.digits
    order.format = { info.digits - 1, 2 ^ (exponentBits - 1) - 1 }
    order.least = { floatBelow(-math.huge, 0, order.format) }
    order.greatest = { floatBelow(math.huge, 0, order.format) }
  else
    -- Any byte but 0 is a true `bool`.
    local digits = info.class == "bool" and 8 or info.digits
    order.least = { integerBelow(info.least, 0) }
    order.greatest = { integerBelow(2 ^ digits, -1) }
  end
  orders[t] = order
  return order
end

---One end of a range. Gives nothing for NaN.
---@param order gpu.primitives.Order
---@param value any
---@param name string
---@param isLow boolean
---@param strict boolean?
---@return number[]? ordinal
local function bound(order, value, name, isLow, strict)
  local near, rest = split(value, name, order.type)
  if near ~= near then
    return
  end
  local top, bottom, exact = (order.format and floatBelow or integerBelow)(near, rest, order.format)
  if isLow then
    return { carry(top, (strict or not exact) and bottom + 1 or bottom) }
  end
  return { carry(top, strict and exact and bottom - 1 or bottom) }
end

---@param order gpu.primitives.Order
---@param name any
---@param a any
---@param b any
---@return gpu.primitives.Range
local function rangeOf(order, name, a, b)
  local test = TESTS[name]
  if not test then
    check.refuse("the test", '"==", "~=", "<", "<=", ">", ">=" or "between"', name)
  end
  ---@type number[]?, number[]?
  local low, high = order.least, order.greatest
  if test.low then
    low = bound(order, a, "a", true, test.strict)
  end
  if name == "between" then
    high = bound(order, b, "b", false)
  elseif test.high then
    high = bound(order, a, "a", false, test.strict)
  end
  low = low and isLess(low, order.least) and order.least or low
  high = high and isLess(order.greatest, high) and order.greatest or high
  if not (low and high) or isLess(high, low) then
    -- An empty range is all that lies outside a full one.
    return { not test.outside, 0, 0, WORD - 1, WORD - 1 }
  end
  return { test.outside or false, low[1] % WORD, low[2], carry(high[1] - low[1], high[2] - low[2]) }
end

---Lua 5.3 takes -1 and -1.0 as equal, but beside a `u64` they mean different things.
---@param a any
---@param b any
---@return boolean
local function isSame(a, b)
  return rawequal(a, b) and (not mathType or a == nil or mathType(a) == mathType(b))
end

---Checks a test, and gives the shader's arguments for it. Loops mostly repeat a test, so each type
---keeps its latest.
---@param t gpu.Type a scalar
---@param name any
---@param a any
---@param b any
---@return gpu.primitives.Range
function range.of(t, name, a, b)
  local order = orders[t] or orderOf(t)
  if name ~= "between" then
    b = nil
  end
  if not (order.range and order.name == name and isSame(order.a, a) and isSame(order.b, b)) then
    order.range = rangeOf(order, name, a, b)
    order.name, order.a, order.b = name, a, b
  end
  return order.range
end

---What passes every integer but 0.
---@type gpu.primitives.Range
range.NOT_ZERO = { true, 0, 0, 0, 0 }

return range
