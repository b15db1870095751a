-- What the specs of the operations along an axis share.
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local sorting = require "spec.support.sorting"

local rows = {}

-- A view of `shape` with gaps and its axes in any order, and the buffer in which it lies.
function rows.scattered(random, t, shape)
  local view, size = model.embed(random, shape)
  local root = helper.context():zeros(t, size)
  return model.place(view, root), root
end

-- Keys in one of `sorting.PATTERNS`: dense, or scattered if there is a `random`.
function rows.keys(name, shape, pattern, random)
  local dense = sorting.keys(name, model.count(shape), pattern):reshape(shape)
  return random and rows.scattered(random, name, shape):write(dense) or dense
end

-- Positions of the elements of `shape` in row-major order, as a list for each row along `axis`.
function rows.positions(shape, axis)
  local length, step, list = shape[axis % #shape + 1], 1, {}
  for later = axis % #shape + 2, #shape do
    step = step * shape[later]
  end
  for row = 0, length > 0 and model.count(shape) / length - 1 or -1 do
    local first = math.floor(row / step) * step * length + row % step
    list[row + 1] = helper.sequence(length, function(place)
      return first + place * step
    end)
  end
  return list
end

-- What a buffer of any rank holds, as a list of values and as a function from a position to bytes.
function rows.contents(buffer)
  local bytes, size = buffer:toBytes(), buffer.type.size
  return helper.flatten(buffer:toTable(), #buffer.shape),
    function(position)
      return bytes:sub(position * size + 1, (position + 1) * size)
    end
end

-- Plain Lua's stable sort of `keys`, with the options of `sort`, and only the first `kept` of each
-- row. The function that it gives asserts that a result holds those positions, or the bytes that
-- lay at them, if it is also given the function of `rows.contents` for an input.
function rows.sorted(keys, options, kept)
  local axis, shape = options.axis or -1, keys.shape
  local list = rows.contents(options.field and keys:field(options.field) or keys)
  local sources, places, from = rows.positions(shape, axis), {}, {}
  shape[axis % #shape + 1] = kept or shape[axis % #shape + 1]
  for row, targets in ipairs(rows.positions(shape, axis)) do
    local own = helper.sequence(#sources[row], function(place)
      return list[sources[row][place + 1] + 1]
    end)
    local order = sorting.order(own, options)
    for place, target in ipairs(targets) do
      places[target + 1], from[target + 1] = order[place], sources[row][order[place] + 1]
    end
  end
  local label = ("%s {%s} along %d"):format(keys.type.name, table.concat(keys.shape, ", "), axis)
  return function(result, bytesBefore)
    helper.same(shape, result.shape, "the shape for " .. label)
    local values, bytes = rows.contents(result)
    if not bytesBefore then
      helper.same("u32", result.type.name)
      helper.same(places, values, "the positions for " .. label)
    end
    for target, source in ipairs(bytesBefore and from or {}) do
      if bytes(target - 1) ~= bytesBefore(source) then
        error(("%s: element %d is not the input's %d"):format(label, target - 1, source), 2)
      end
    end
  end
end

return rows
