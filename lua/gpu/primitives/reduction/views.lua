-- The buffers among a source's arguments: their common shape and length, and how a shader reaches
-- them where they lie.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local walks = require "gpu.primitives.reduction.walk"

local views = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local isDense = core.classes.Buffer.isDense

---@class gpu.reduction.Views
---@field context gpu.Context
---@field buffers gpu.Buffer[]
---@field places integer[] of each among the arguments
---@field shapes integer[][]
---@field shape integer[] which they broadcast to
---@field counted gpu.Buffer[] those that are

---@param buffer gpu.Buffer
---@return integer
local function rankOf(buffer)
  return (select(4, core.facts(buffer)))
end

---The first buffer, if all of them can be read as vectors of one length: they are dense, aligned
---and of one shape, and only a lone one is counted.
---@param source gpu.reduction.Source
---@param arguments any[]
---@return gpu.Buffer?
---@return gpu.Buffer? counter as `core.counting` gives it
---@return integer? skip
---@return integer? step
function views.flat(source, arguments)
  local parameters, first, counter, skip, step = source.parameters, nil, nil, nil, nil
  for place = 1, #parameters do
    if parameters[place].isBuffer then
      local buffer = arguments[place]
      if first then
        check.buffer(buffer, parameters[place].name, first.context)
        if counter or core.counting(buffer) or not common.hasShape(buffer, first.shape) then
          return nil
        end
      else
        first, counter, skip, step = buffer, core.counting(buffer)
      end
      if not isDense(buffer) or core.alignment(buffer) < 16 or counter and rankOf(buffer) > 1 then
        return nil
      end
    end
  end
  return first, counter, skip, step
end

---@param found gpu.reduction.Views
---@param owner string
local function checkCount(found, owner)
  local count = 1.0
  for _, length in ipairs(found.shape) do
    count = count * math.max(length, 1)
  end
  if count >= 2 ^ 32 then
    local format = "the shape %s of %s passes the limit of 4294967295 (2^32 - 1) elements"
    check.fail("argument", format, common.shapeText(found.shape), owner)
  end
end

---Checks the buffers, and runs nothing.
---@param source gpu.reduction.Source
---@param arguments any[]
---@param owner string
---@return gpu.reduction.Views
function views.gather(source, arguments, owner)
  local found = { buffers = {}, places = {}, shapes = {}, counted = {} }
  for place, parameter in ipairs(source.parameters) do
    if parameter.isBuffer then
      local buffer = check.buffer(arguments[place], parameter.name, found.context)
      local view, own = #found.buffers + 1, buffer.shape
      local shape = view == 1 and own or promotion.broadcast(found.shape, own)
      if not shape then
        local format = "the shapes %s and %s of %s do not broadcast"
        check.fail("argument", format, common.shapeText(found.shape), common.shapeText(own), owner)
      end
      found.buffers[view], found.places[view], found.shapes[view] = buffer, place, own
      found.context, found.shape = buffer.context, shape
    end
  end
  checkCount(found, owner)
  for view, buffer in ipairs(found.buffers) do
    local own = found.shapes[view]
    if core.counting(buffer) then
      if #own ~= #found.shape or own[1] ~= found.shape[1] then
        local format = "%s cannot broadcast a counted view to the shape %s"
        check.fail("unsupported", format, owner, common.shapeText(found.shape))
      end
      found.counted[#found.counted + 1] = buffer
    end
  end
  return found
end

---The first three of the shader's LENGTH_ARGUMENTS.
---@param found gpu.reduction.Views
---@return gpu.Buffer|0 counter
---@return integer skip
---@return integer step
function views.counting(found)
  local counted = found.counted
  if #counted == 0 then
    return 0, 0, 1
  elseif #counted == 1 then
    local counter, skip, step = core.counting(counted[1])
    return assert(counter), skip, step
  end
  local least = common.scratch(found.context, "u32", 1)
  core.measure(common.scratch(found.context, "u32", 4), 1, least, unpack(counted))
  return least, 0, 1
end

---A launch would copy a strided view, so the shader gets its first element instead, and steps from
---there. Work is ordered by allocation, so that element stands for all.
---@param buffer gpu.Buffer
---@param rank integer
---@return gpu.Buffer|0
local function reach(buffer, rank)
  if buffer.count == 0 then
    return 0
  elseif buffer:isDense() then
    return buffer
  end
  local origin, one = {}, {}
  for axis = 1, rank do
    origin[axis], one[axis] = 0, 1
  end
  return call.hold(core.uncounted(buffer)):subview(origin, one)
end

---Puts in `arguments` what the shader takes for each buffer, and gives the walk over them.
---@param found gpu.reduction.Views
---@param arguments any[]
---@param along integer? the axis to reduce, from 1
---@param ordered boolean
---@return gpu.reduction.Walk
function views.walk(found, arguments, along, ordered)
  local axes, sizes, alignments = {}, {}, {}
  for place, length in ipairs(found.shape) do
    axes[place] = { length = length, strides = {} }
  end
  for view, buffer in ipairs(found.buffers) do
    local size, own = buffer.type.size, found.shapes[view]
    -- A wrapped KeyValue, which is loaded as one number, need only be aligned to its members.
    if core.alignment(buffer) < size then
      buffer = call.hold(buffer:clone())
    end
    local strides, missing = buffer:strides(), #axes - #own
    for place, axis in ipairs(axes) do
      local steps = (own[place - missing] or 1) > 1
      axis.strides[view] = steps and strides[place - missing] * size or 0
    end
    sizes[view], alignments[view] = size, core.alignment(buffer)
    arguments[found.places[view]] = reach(buffer, #own)
  end
  return walks.new(axes, along, ordered or #found.counted > 0, sizes, alignments)
end

return views
