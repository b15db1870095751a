-- A sort in plain Lua, and inputs to try against it. Results are compared as bytes, so the sign of
-- a zero and the payload of a NaN count.
local helper = require "spec.support.helper"

local sorting = {}

-- Each choice of types and of length takes up to a second to compile, on a GPU too.
sorting.thorough = os.getenv "GPU_TEST_THOROUGH" ~= nil

local NAN = 0 / 0
local SPECIAL_FLOATS = { 0, -1 / math.huge, NAN, -NAN, math.huge, -math.huge, 2 ^ -24, 65504 }

-- Gives a function that draws numbers from all over a scalar type's range, or as much of it as
-- every Lua can hold.
function sorting.drawer(name, random)
  local class, bits = name:match "^(%a)(%d*)"
  bits = math.min(tonumber(bits) or 1, 53)
  return function()
    if class == "b" then
      return random(2) == 1
    elseif class == "f" then
      local isSpecial = random(8) == 1
      return isSpecial and helper.pick(random, SPECIAL_FLOATS)
        or (random() - 0.5) * 2 ^ random(-9, 15)
    end
    local whole = (random(0, 2 ^ 27 - 1) * 2 ^ 26 + random(0, 2 ^ 26 - 1)) % 2 ^ bits
    return class == "i" and whole - 2 ^ (bits - 1) or whole
  end
end

local function isLess(a, b)
  if type(a) == "boolean" then
    return b and not a
  end
  return a < b or a == a and b ~= b
end

sorting.PATTERNS = { "uniform", "sorted", "reversed", "constant", "few" }

function sorting.keys(name, count, pattern, seed)
  local random = helper.random(seed or count)
  local draw = sorting.drawer(name, random)
  local few = helper.sequence(pattern == "constant" and 1 or 5, draw)
  local list = helper.sequence(count, function()
    if pattern == "constant" or pattern == "few" then
      return helper.pick(random, few)
    end
    return draw()
  end)
  if pattern == "sorted" then
    table.sort(list, isLess)
  elseif pattern == "reversed" then
    table.sort(list, function(a, b)
      return isLess(b, a)
    end)
  end
  return helper.context():buffer(name, list)
end

-- Elements of any type, whose bytes are arbitrary.
function sorting.noise(t, count, seed)
  local random, size = helper.random(seed or 1), require("gpu").type(t).size
  local bytes = helper.sequence(count * size, function()
    return string.char(random(0, 255))
  end)
  return helper.context():buffer(t, table.concat(bytes))
end

-- The positions, from 0, of a list's keys in stable order.
function sorting.order(list, options)
  local keys, positions = {}, helper.sequence(#list)
  for place, key in ipairs(list) do
    keys[place - 1] = options.bits and key % 2 ^ options.bits or key
  end
  table.sort(positions, function(a, b)
    local first, second = keys[a], keys[b]
    if options.descending then
      first, second = second, first
    end
    return isLess(first, second) or a < b and not isLess(second, first)
  end)
  return positions
end

local function elementsOf(buffer)
  local bytes, size = buffer:toBytes(), buffer.type.size
  return helper.sequence(math.floor(#bytes / size), function(position)
    return bytes:sub(position * size + 1, (position + 1) * size)
  end)
end

local function expectMoved(before, order, after, label)
  local elements = elementsOf(after)
  helper.same(#order, #elements, label .. ": the length")
  for place, position in ipairs(order) do
    if elements[place] ~= before[position + 1] then
      error(("%s: element %d is not the input's element %d"):format(label, place - 1, position), 3)
    end
  end
end

-- Gives the results of `sort`, or of `method`, and asserts that plain Lua agrees with them.
function sorting.check(keys, options, method)
  options = options or {}
  local label = ("%s of %d %s"):format(method or "sort", keys.count, keys.type.name)
  local field = options.field or keys.type.name == "KeyValue" and "key"
  local list, keysBefore = (field and keys:field(field) or keys):toTable(), elementsOf(keys)
  local valuesBefore = options.values and elementsOf(options.values)
  for place = #list, #(valuesBefore or list) + 1, -1 do
    list[place] = nil
  end
  local order = sorting.order(list, options)
  local first, second = keys[method or "sort"](keys, options)
  if method == "argsort" then
    helper.same(order, first:toTable(), label)
  else
    expectMoved(keysBefore, order, first, label)
  end
  if valuesBefore then
    expectMoved(valuesBefore, order, second, label .. " with " .. second.type.name)
  end
  if not options.out then
    helper.same(keysBefore, elementsOf(keys), label .. ": the input")
  end
  return first, second
end

return sorting
