-- Buffers made from a list of others, along new axes.
local check = require "gpu.check"
local composing = require "gpu.op.composing"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local indexing = require "gpu.array.indexing"
local views = require "gpu.array.views"

local stacking = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param list any
---@param owner string
---@return gpu.Buffer[]
local function checkList(list, owner)
  local parts = composing.buffers(list, owner)
  for place, part in ipairs(parts) do
    if core.counting(part) then
      frame.refuseCounted(owner, ("a counted view as list[%d]"):format(place))
    end
  end
  return parts
end

---@param ctx gpu.Context?
---@param list any
---@param options gpu.TakeOptions
---@return gpu.Buffer|table
function stacking.stack(ctx, list, options)
  local parts = checkList(list, "stack")
  local shape = parts[1].shape
  views.checkRank("stack", #shape + 1)
  for place, part in ipairs(parts) do
    frame.checkShape(part, ("list[%d]"):format(place), shape)
    parts[place] = views.expandDims(part.context, part, options)
  end
  return indexing.concat(ctx, parts, options)
end

---@param list any
---@param options { indexing: string? }
---@return gpu.Buffer ...
function stacking.meshgrid(_, list, options)
  local parts, order = checkList(list, "meshgrid"), options.indexing or "xy"
  if order ~= "xy" and order ~= "ij" then
    check.refuse("option 'indexing' of meshgrid", '"xy" or "ij"', order)
  end
  views.checkRank("meshgrid", #parts)
  local axes, shape = {}, {}
  for place, part in ipairs(parts) do
    axes[place] = order == "xy" and place <= 2 and #parts > 1 and 3 - place or place
    shape[axes[place]] = part.count
  end
  for place, part in ipairs(parts) do
    local line = {}
    for axis = 1, #parts do
      line[axis] = axis == axes[place] and part.count or 1
    end
    parts[place] =
      composing.flatten(part, "meshgrid", "list"):reshape(line):broadcast(shape):clone()
  end
  return unpack(parts)
end

return stacking
