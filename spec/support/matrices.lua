-- Matrices of small whole numbers, whose products add up exactly in any order, and those products
-- in plain Lua.
local gpu = require "gpu"
local helper = require "spec.support.helper"

local matrices = {}

local random = helper.random(23)

-- Integers take every value of 8 bits, and floats enough that `f16` and `bf16` must round a sum.
local RANGES = { i8 = { -128, 127 }, u8 = { 0, 255 } }

function matrices.sample(shape, t)
  local range = RANGES[t] or { -40, 40 }
  local function element()
    local value = random(range[1], range[2])
    return t:find "^c" and { re = value, im = random(-9, 9) } or value
  end
  return helper.context():buffer(t, helper.nested(shape, element))
end

-- The same, stored by columns.
function matrices.transposed(shape, t)
  local rank, own = #shape, { helper.unpack(shape) }
  own[rank - 1], own[rank] = own[rank], own[rank - 1]
  return matrices.sample(own, t):moveaxis(-1, -2)
end

-- A matrix with a margin of NaN, or of ones for integers, on every side.
function matrices.inset(shape, t, margin)
  local frame = helper.context():empty(t, { shape[1] + 2 * margin, shape[2] + 2 * margin })
  frame:fill(RANGES[t] and 1 or 0 / 0)
  return frame:subview({ margin, margin }, shape):write(matrices.sample(shape, t))
end

local function parts(value)
  if type(value) == "table" then
    return value.re, value.im
  end
  return value, 0
end

local function dot(row, b, column, isComplex)
  local re, im = 0, 0
  for place, value in ipairs(row) do
    if isComplex then
      local p, q = parts(value)
      local r, s = parts(b[place][column])
      re, im = re + p * r - q * s, im + p * s + q * r
    else
      re = re + value * b[place][column]
    end
  end
  return isComplex and { re = re, im = im } or re
end

local function multiply(a, b, aRank, bRank, isComplex)
  local result = {}
  if aRank == 2 and bRank == 2 then
    for place, row in ipairs(a) do
      result[place] = helper.sequence(#b[1], function(column)
        return dot(row, b, column + 1, isComplex)
      end)
    end
    return result
  end
  local rank = math.max(aRank, bRank)
  a, b = aRank < rank and { a } or a, bRank < rank and { b } or b
  for place = 1, math.max(#a, #b) do
    local left, right = a[math.min(place, #a)], b[math.min(place, #b)]
    result[place] =
      multiply(left, right, math.min(aRank, rank - 1), math.min(bRank, rank - 1), isComplex)
  end
  return result
end

-- The exact product of two buffers of rank 2 or more, as a flat list.
function matrices.product(a, b)
  local isComplex = (a.type.name .. b.type.name):find "c" ~= nil
  local aRank, bRank = #a.shape, #b.shape
  local nested = multiply(a:toTable(), b:toTable(), aRank, bRank, isComplex)
  return helper.flatten(nested, math.max(aRank, bRank))
end

-- Asserts that `matmul` gives that product, rounded or wrapped just once to its result's type.
function matrices.check(a, b, options)
  local result, wanted = a:matmul(b, options), matrices.product(a, b)
  local t = gpu.type(options and options.type or gpu.resultType(a, b))
  local least = (RANGES[t.name] or {})[1]
  for place = 1, least and #wanted or 0 do
    wanted[place] = (wanted[place] - least) % 256 + least
  end
  local label = ("%s by %s"):format(tostring(a), tostring(b))
  helper.same(t.name, result.type.name, label)
  local got = helper.flatten(result:toTable(), #result.shape)
  helper.same(helper.context():buffer(t, wanted):toTable(), got, label)
  return result
end

-- The names of the kernels that `fn` launches, in order.
function matrices.launches(fn, ...)
  local arguments, names = { ... }, {}
  local profile = helper.context():profile(function()
    fn(helper.unpack(arguments))
  end)
  for place, span in ipairs(profile.spans) do
    names[place] = span.name
  end
  return names
end

return matrices
