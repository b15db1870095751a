-- Views and element types in plain Lua, as the independent answer of the property tests.
-- A view is its `shape` and the list of its elements' `positions` in the root, in row-major order.
local helper = require "spec.support.helper"

local model = {}

model.SCALARS = {
  { name = "bool", size = 1 },
  { name = "i8", size = 1, low = -128, high = 127 },
  { name = "u8", size = 1, low = 0, high = 255 },
  { name = "i16", size = 2, low = -32768, high = 32767 },
  { name = "u16", size = 2, low = 0, high = 65535 },
  { name = "i32", size = 4, low = -2147483648, high = 2147483647 },
  { name = "u32", size = 4, low = 0, high = 4294967295 },
  { name = "i64", size = 8, low = -2 ^ 53, high = 2 ^ 53 },
  { name = "u64", size = 8, low = 0, high = 2 ^ 53 },
  { name = "f16", size = 2, low = -2048, high = 2048 },
  { name = "f32", size = 4, low = -2 ^ 24, high = 2 ^ 24 },
  { name = "f64", size = 8, low = -2 ^ 53, high = 2 ^ 53 },
}

local function scalarElement(scalar)
  return {
    name = scalar.name,
    draw = function(random)
      if scalar.name == "bool" then
        return random(2) == 1
      end
      return random(scalar.low, scalar.high)
    end,
  }
end

-- Every scalar and some wider elements, each with `draw(random)`, a value that it holds exactly.
model.ELEMENTS = {}
for place, scalar in ipairs(model.SCALARS) do
  model.ELEMENTS[place] = scalarElement(scalar)
end
table.insert(model.ELEMENTS, {
  name = "vec3",
  draw = function(random)
    return { random(99), random(99), random(99) }
  end,
})
table.insert(model.ELEMENTS, {
  name = require("gpu").struct("ModelRecord", "u8 tag; i16 pair[2]").name,
  draw = function(random)
    return { tag = random(255), pair = { random(-999, 999), random(999) } }
  end,
})

function model.draw(random, element, count)
  return helper.sequence(count, function()
    return element.draw(random)
  end)
end

function model.count(shape)
  local count = 1
  for _, length in ipairs(shape) do
    count = count * length
  end
  return count
end

function model.copy(list)
  return helper.sequence(#list, function(position)
    return list[position + 1]
  end)
end

-- A whole number as little-endian bytes.
function model.bytes(value, size)
  local bytes = {}
  for place = 1, size do
    bytes[place] = string.char(math.floor(value % 256))
    value = math.floor(value / 256)
  end
  return table.concat(bytes)
end

function model.strided(shape, strides, offset)
  local positions = helper.nested(shape, function(_, ...)
    local position = offset
    for axis, index in ipairs { ... } do
      position = position + index * strides[axis]
    end
    return position
  end)
  positions = helper.flatten(positions)
  return { shape = shape, strides = strides, offset = offset, positions = positions }
end

function model.dense(shape)
  return { shape = shape, positions = helper.sequence(model.count(shape)) }
end

-- The view that a layout of the library describes.
function model.of(layout)
  return model.strided(layout:dimensions(), layout:strides(), layout:offset())
end

-- The same view of a real buffer.
function model.place(view, root)
  return root:view(require("gpu").layout.new(view.shape, view.strides, view.offset))
end

function model.isDistinct(view)
  local seen = {}
  for _, position in ipairs(view.positions) do
    if seen[position] then
      return false
    end
    seen[position] = true
  end
  return true
end

-- What a view shows of the root's values, as a flat list.
function model.gather(view, values)
  return helper.sequence(#view.positions, function(place)
    return values[view.positions[place + 1] + 1]
  end)
end

-- Writes a flat list through a view into the root's values.
function model.scatter(view, values, written)
  for place, position in ipairs(view.positions) do
    values[position + 1] = written[place]
  end
  return values
end

function model.randomShape(random, rank, longest)
  return helper.sequence(rank, function()
    return random(longest)
  end)
end

local function permutation(random, count)
  local order = helper.sequence(count)
  for last = count, 2, -1 do
    local other = random(last)
    order[last], order[other] = order[other], order[last]
  end
  return order
end

-- A random injective view of `shape`, with gaps and its axes in any order, and a root's size.
function model.embed(random, shape)
  local strides, stride = {}, 1
  for _, axis in ipairs(permutation(random, #shape)) do
    strides[axis + 1] = stride * random(2)
    stride = strides[axis + 1] * shape[axis + 1] + random(0, 1)
  end
  local offset = random(0, 17)
  return model.strided(shape, strides, offset), offset + stride + 3
end

local function positionAt(view, indices)
  local place = 0
  for axis, length in ipairs(view.shape) do
    place = place * length + indices[axis]
  end
  return view.positions[place + 1]
end

-- The view of `shape` whose element at some indices is the source's at `toSource(indices)`.
local function remap(view, shape, toSource)
  local positions = helper.nested(shape, function(_, ...)
    return positionAt(view, toSource { ... })
  end)
  return { shape = shape, positions = helper.flatten(positions) }
end

-- Whether some strides give a view's positions.
local function hasStrides(view)
  local first, strides, step = view.positions[1], {}, 1
  for axis = #view.shape, 1, -1 do
    strides[axis] = view.shape[axis] > 1 and view.positions[step + 1] - first or 0
    step = step * view.shape[axis]
    if strides[axis] < 0 then
      return false
    end
  end
  local positions = model.strided(view.shape, strides, first).positions
  return table.concat(positions, " ") == table.concat(view.positions, " ")
end

-- Each gives random arguments for the method of its name, and the result, or nil for a refusal.
local steps = {}

function steps.subview(random, view)
  local origin, shape = {}, {}
  for axis, length in ipairs(view.shape) do
    shape[axis] = random(math.ceil(length / 2), length)
    origin[axis] = random(0, length - shape[axis])
  end
  local result = remap(view, shape, function(indices)
    for axis = 1, #indices do
      indices[axis] = indices[axis] + origin[axis]
    end
    return indices
  end)
  return { origin, shape }, result
end

function steps.transpose(random, view)
  local order, shape = permutation(random, #view.shape), {}
  for axis, source in ipairs(order) do
    shape[axis] = view.shape[source + 1]
  end
  local result = remap(view, shape, function(indices)
    local source = {}
    for axis, index in ipairs(indices) do
      source[order[axis] + 1] = index
    end
    return source
  end)
  return { order }, result
end

function steps.slice(random, view)
  local axis, step, shape = random(#view.shape), random(3), model.copy(view.shape)
  local first = random(0, math.floor((shape[axis] - 1) / 2))
  shape[axis] = random(math.ceil((shape[axis] - first) / step))
  local result = remap(view, shape, function(indices)
    indices[axis] = first + indices[axis] * step
    return indices
  end)
  return { random(2) == 1 and axis - 1 or axis - 1 - #shape, first, shape[axis], step }, result
end

function steps.broadcast(random, view)
  local shape, added = {}, #view.shape < 4 and random(0, 1) or 0
  shape[1] = random(2)
  for axis, length in ipairs(view.shape) do
    shape[added + axis] = length == 1 and random(2) or length
  end
  local result = remap(view, shape, function(indices)
    return helper.sequence(#view.shape, function(axis)
      return view.shape[axis + 1] == 1 and 0 or indices[added + axis + 1]
    end)
  end)
  return { shape }, result
end

function steps.reshape(random, view)
  local shape, left = {}, #view.positions
  for axis = 1, random(0, 3) do
    repeat
      shape[axis] = random(left)
    until left % shape[axis] == 0
    left = math.floor(left / shape[axis])
  end
  shape[#shape + 1] = left
  local result, asked = { shape = shape, positions = view.positions }, model.copy(shape)
  if random(2) == 1 then
    asked[random(#asked)] = -1
  end
  return { asked }, hasStrides(result) and result or nil
end

local STEP_NAMES = { "subview", "transpose", "slice", "broadcast", "reshape", "reshape" }

local function spell(list)
  return table.concat(
    helper.sequence(#list, function(place)
      local item = list[place + 1]
      return type(item) == "table" and "{" .. spell(item) .. "}" or item
    end),
    ", "
  )
end

-- Takes random steps from a dense layout or buffer, and the same ones in the model. Gives the
-- last object, its model, and the steps as text.
function model.walk(random, object, length)
  local view = model.dense(object:dimensions())
  local trail = "{" .. spell(view.shape) .. "}"
  for _ = 1, length do
    local name = helper.pick(random, STEP_NAMES)
    local arguments, result = steps[name](random, view)
    if result then
      object, view = object[name](object, helper.unpack(arguments)), result
      trail = ("%s:%s(%s)"):format(trail, name, spell(arguments))
    else
      helper.raises("argument", function()
        object[name](object, helper.unpack(arguments))
      end)
    end
  end
  return object, view, trail
end

return model
