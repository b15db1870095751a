-- How a reduction steps through its views: their axes, split into kept and reduced, and merged.
local walk = {}

---@class gpu.reduction.Axis
---@field length integer
---@field strides integer[] in bytes, one for each view

---@class gpu.reduction.Walk
---@field kept gpu.reduction.Axis[] none where there is one result
---@field reduced gpu.reduction.Axis[] one at least
---@field outputs integer
---@field length integer the elements of each result
---@field sizes integer[] each view's bytes an element
---@field alignments integer[] what each view's address is a multiple of

---Adds an axis that runs faster than those in the list, as part of the last if every view allows.
---@param axes gpu.reduction.Axis[]
---@param axis gpu.reduction.Axis
local function append(axes, axis)
  local last = axes[#axes]
  local follows = last ~= nil
  for view, stride in ipairs(axis.strides) do
    follows = follows and last.strides[view] == stride * axis.length
  end
  if follows then
    last.length, last.strides = last.length * axis.length, axis.strides
  elseif axis.length ~= 1 then
    axes[#axes + 1] = axis
  end
end

---How far apart in memory the steps of an axis are, over all views.
---@param axis gpu.reduction.Axis
---@return number
function walk.distance(axis)
  local sum = 0
  for _, stride in ipairs(axis.strides) do
    sum = sum + stride
  end
  return sum
end

---An insertion sort, which is stable and so gives one order on every Lua.
---@param axes gpu.reduction.Axis[]
local function sortByDistance(axes)
  for place = 2, #axes do
    while place > 1 and walk.distance(axes[place - 1]) < walk.distance(axes[place]) do
      axes[place - 1], axes[place], place = axes[place], axes[place - 1], place - 1
    end
  end
end

---@param axes gpu.reduction.Axis[]
---@return integer
local function countOf(axes)
  local count = 1
  for _, axis in ipairs(axes) do
    count = count * axis.length
  end
  return count
end

---@param axes gpu.reduction.Axis[] every one, in row-major order; they are taken over
---@param along integer? the place in `axes` of the only one to reduce
---@param ordered boolean whether elements must keep their row-major positions
---@param sizes integer[]
---@param alignments integer[]
---@return gpu.reduction.Walk
function walk.new(axes, along, ordered, sizes, alignments)
  if not along and not ordered then
    sortByDistance(axes)
  end
  local kept, reduced = {}, {}
  for place, axis in ipairs(axes) do
    append(along and place ~= along and kept or reduced, axis)
  end
  reduced[1] = reduced[1] or axes[along or 1]
  local made = { kept = kept, reduced = reduced, sizes = sizes, alignments = alignments }
  made.outputs, made.length = countOf(kept), countOf(reduced)
  return made
end

---The walk down the columns of new, dense matrices, one for each of `sizes`.
---@param rows integer
---@param columns integer
---@param sizes integer[]
---@return gpu.reduction.Walk
function walk.columns(rows, columns, sizes)
  local down, alignments = {}, {}
  for view, size in ipairs(sizes) do
    down[view], alignments[view] = size * columns, 16
  end
  local axes = { { length = rows, strides = down }, { length = columns, strides = sizes } }
  return walk.new(axes, 1, true, sizes, alignments)
end

return walk
