-- Views that rearrange a buffer's axes. They copy nothing.
local check = require "gpu.check"
local frame = require "gpu.op.frame"
local rows = require "gpu.op.rows"

local views = {}

---A number or a list of them, as a list of at most one for each axis that a buffer can have.
---@param given any
---@param name string
---@param low integer
---@param high integer
---@return integer[]
function views.integers(given, name, low, high)
  local list, checked, count = type(given) == "table" and given or { given }, {}, 0
  for _ in pairs(list) do
    count = count + 1
  end
  if given == nil or count > check.MAX_RANK then
    check.refuse(name, ("a number or a list of up to %d numbers"):format(check.MAX_RANK), given)
  end
  for place = 1, count do
    local label = list == given and ("%s[%d]"):format(name, place) or name
    checked[place] = check.integer(rawget(list, place), label, low, high)
  end
  return checked
end

---Axes of which none may be named twice.
---@param given any
---@param name string
---@param rank integer
---@return integer[] axes from 1
---@return table<integer, integer> places of each of those axes in that list
function views.axes(given, name, rank)
  local axes, places = views.integers(given, name, -rank, rank - 1), {}
  for place, axis in ipairs(axes) do
    axes[place] = axis % rank + 1
    if places[axes[place]] then
      check.fail("argument", "%s names axis %d twice", name, axis % rank)
    end
    places[axes[place]] = place
  end
  return axes, places
end

---@param owner string
---@param rank integer
function views.checkRank(owner, rank)
  if rank > check.MAX_RANK then
    check.fail(
      "argument",
      "%s would give rank %d, past the limit of %d",
      owner,
      rank,
      check.MAX_RANK
    )
  end
end

---@param _ gpu.Context
---@param x gpu.Buffer
---@param options { axis: gpu.Axes? }
---@return gpu.Buffer
function views.squeeze(_, x, options)
  local shape, kept = x.shape, {}
  local named = options.axis and select(2, views.axes(options.axis, "axis", #shape))
  for axis, length in ipairs(shape) do
    if named and named[axis] and length ~= 1 then
      local message = "squeeze cannot drop axis %d of the shape %s, since its length is not 1"
      check.fail("argument", message, axis - 1, frame.shapeText(shape))
    elseif length ~= 1 or named and not named[axis] then
      kept[#kept + 1] = length
    end
  end
  return x:reshape(kept[1] and kept or { 1 })
end

---@param _ gpu.Context
---@param x gpu.Buffer
---@param options { axis: gpu.Axes? }
---@return gpu.Buffer
function views.expandDims(_, x, options)
  local shape, given = x.shape, options.axis or 0
  local rank = #shape + (type(given) == "table" and #given or 1)
  views.checkRank("expandDims", rank)
  local _, added = views.axes(given, "axis", rank)
  for axis = 1, rank do
    if added[axis] then
      table.insert(shape, axis, 1)
    end
  end
  return x:reshape(shape)
end

---@param _ gpu.Context
---@param x gpu.Buffer
---@param source gpu.Axes
---@param destination gpu.Axes
---@return gpu.Buffer
function views.moveaxis(_, x, source, destination)
  local rank, order = #x.shape, {}
  local from, moved = views.axes(source, "source", rank)
  local to, filled = views.axes(destination, "destination", rank)
  if #from ~= #to then
    check.fail("argument", "source names %d axes, but destination names %d", #from, #to)
  end
  for axis = 1, rank do
    order[#order + 1] = not moved[axis] and axis - 1 or nil
  end
  for axis = 1, rank do
    if filled[axis] then
      table.insert(order, axis, from[filled[axis]] - 1)
    end
  end
  return x:transpose(order)
end

---@param _ gpu.Context
---@param x gpu.Buffer
---@param options { axis: integer? }
---@return gpu.Buffer[]
function views.unstack(_, x, options)
  local axis, parts = rows.axis(options.axis or 0, #x.shape), {}
  for place = 1, x.shape[axis + 1] do
    parts[place] = x:at(axis, place - 1)
  end
  return parts
end

---@param _ gpu.Context
---@param x gpu.Buffer
---@param window integer|integer[]
---@param options { step: integer|integer[]|nil }
---@return gpu.Buffer
function views.windows(_, x, window, options)
  local shape, strides, step = x.shape, x:strides(), options.step
  local sizes = views.integers(window, "shape", 0, 2 ^ 32 - 1)
  local steps = views.integers(step == nil and 1 or step, "option 'step'", 1, 2 ^ 32 - 1)
  local rank = #shape
  if type(step) == "table" and #steps ~= #sizes then
    check.fail("argument", "option 'step' has %d numbers, but the window has %d", #steps, #sizes)
  end
  views.checkRank("windows", rank + #sizes)
  for place, size in ipairs(sizes) do
    local axis, gap = rank - #sizes + place, steps[place] or steps[1]
    if axis < 1 or size > shape[axis] then
      local message = "a window of the shape %s does not fit in the shape %s"
      check.fail("argument", message, frame.shapeText(sizes), frame.shapeText(x.shape))
    end
    shape[rank + place], strides[rank + place] = size, strides[axis]
    shape[axis] = math.floor((shape[axis] - size) / gap) + 1
    strides[axis] = shape[axis] > 1 and strides[axis] * gap or 0
  end
  return x:view(x:layout():asStrided(shape, strides))
end

return views
