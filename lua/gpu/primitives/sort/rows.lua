-- Sorts every row along the last axis: short rows with a network, and long ones by their digits.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local gather = require "gpu.primitives.gather"
local network = require "gpu.primitives.sort.network"
local types = require "gpu.types"

local rowSort = {}

local U32 = types.get "u32"

---No view is counted or empty. The outputs have one shape, and if their rows are shorter than those
---of the inputs, they get the start of each sorted row.
---@class gpu.primitives.RowSort
---@field elements gpu.Buffer which hold the keys
---@field values gpu.Buffer?
---@field outElements gpu.Buffer?
---@field outValues gpu.Buffer?
---@field outPositions gpu.Buffer?
---@field keyType gpu.Type
---@field keyOffset integer in an element, in bytes
---@field keyName string? of the member, if the elements are structs
---@field bits integer
---@field descending boolean

---Whether the shaders can move elements from one view to another, or there are none to move.
---@param source gpu.Buffer?
---@param target gpu.Buffer?
---@return boolean
local function travels(source, target)
  return not (source and target)
    or source.type.size <= 8 and gather.unit(source, target) == source.type.size
end

---@param source gpu.Buffer?
---@param target gpu.Buffer?
---@return boolean
local function overlaps(source, target)
  return source ~= nil and target ~= nil and core.overlap(target, source) ~= "none"
end

---The radix sort takes rows that lie one after another, so any others go through a dense copy.
---@param source gpu.Buffer? with none, the target gets positions
---@param target gpu.Buffer?
---@param shape integer[] of the sources
---@param count integer
---@return gpu.Buffer? source of rank 1
---@return gpu.Buffer? target of rank 1
---@return gpu.Buffer? copy which must then be written to the real target
local function flatten(source, target, shape, count)
  local sourceCopy = source and not source:isDense() and source:clone() or nil
  local copy = nil
  if target and not (target:isDense() and target.count == count) then
    copy = sourceCopy or target.context:empty(target.type, shape)
  end
  source, target = sourceCopy or source, copy or target
  return source and source:reshape { count }, target and target:reshape { count }, copy
end

---@param copy gpu.Buffer?
---@param target gpu.Buffer?
local function writeBack(copy, target)
  if copy and target then
    local shape = target.shape
    target:write(copy:slice(#shape - 1, 0, shape[#shape]))
  end
end

---@param job gpu.primitives.RowSort with values or positions, but not both
local function sortLongRows(job)
  local shape, count = job.elements.shape, job.elements.count
  local second = job.outValues or job.outPositions
  local elements, outElements, elementsCopy = flatten(job.elements, job.outElements, shape, count)
  local values, outValues, valuesCopy = flatten(job.values, second, shape, count)
  ---@cast elements -?
  core.require("gpu.primitives.sort.radix").run {
    elements = elements,
    values = values,
    outElements = outElements,
    outValues = outValues,
    inPlace = overlaps(elements, outElements) or overlaps(values, outValues),
    keyType = job.keyType,
    keyOffset = job.keyOffset,
    bits = job.bits,
    descending = job.descending,
    length = elements:slice(0, 0, shape[#shape]),
  }
  writeBack(elementsCopy, job.outElements)
  writeBack(valuesCopy, second)
end

local addRowStarts = cache.body(function()
  local parameters = "u32 rowLength, u32 kept, in u32 position, out u32 index"
  return parameters, "index = i / kept * rowLength + position;", { name = "sort row starts" }
end)

---A gather cannot run in place.
---@param source gpu.Buffer?
---@param target gpu.Buffer?
---@return gpu.Buffer?
local function apartFrom(source, target)
  return source and target and (overlaps(source, target) and source:clone() or source)
end

---Sorts only the keys' positions, and then fetches the elements and the values by them.
---@param ctx gpu.Context
---@param job gpu.primitives.RowSort
local function sortByPosition(ctx, job)
  local shape, outShape = job.elements.shape, (job.outElements or job.outValues).shape
  local elements = apartFrom(job.elements, job.outElements)
  local values, indices = apartFrom(job.values, job.outValues), ctx:empty(U32, outShape)
  local positions = job.outPositions or indices
  rowSort.run(ctx, {
    elements = job.elements,
    outPositions = positions,
    keyType = job.keyType,
    keyOffset = job.keyOffset,
    keyName = job.keyName,
    bits = job.bits,
    descending = job.descending,
  })
  addRowStarts(ctx)(shape[#shape], outShape[#shape], positions, indices)
  if elements then
    gather.move("fetch", elements, indices, job.outElements)
  end
  if values then
    gather.move("fetch", values, indices, job.outValues)
  end
end

---Queues the sort, within a frame. It may change the job.
---@param ctx gpu.Context
---@param job gpu.primitives.RowSort
function rowSort.run(ctx, job)
  if job.keyName and not job.outElements then
    job.elements, job.keyOffset, job.keyName = job.elements:field(job.keyName), 0, nil
  end
  local shape = job.elements.shape
  local isShort = shape[#shape] <= network.longest(ctx, job.keyType)
  local allTravel = travels(job.elements, job.outElements) and travels(job.values, job.outValues)
  if isShort and allTravel then
    network.run(ctx, job)
    return
  end
  -- There are several launches, and none may be refused once an output has been written.
  for _, name in ipairs { "values", "outElements", "outValues", "outPositions" } do
    if job[name] then
      core.admit(job[name], name ~= "values")
    end
  end
  if allTravel and not (job.values and job.outPositions) then
    sortLongRows(job)
  else
    sortByPosition(ctx, job)
  end
end

return rowSort
