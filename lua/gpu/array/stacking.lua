-- Buffers made from a list of others, along new axes.
local check = require "gpu.check"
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
  local parts, ctx = {}, nil
  for _ in pairs(type(list) == "table" and list or {}) do
    local place = #parts + 1
    local part, name = rawget(list, place), ("list[%d]"):format(place)
    ctx, parts[place] = core.facts(part, name, ctx), part
    if core.counting(part) then
      frame.refuseCounted(owner, "a counted view as " .. name)
    end
  end
  if not ctx then
    check.refuse("the list of " .. owner, "a table of at least one buffer", list)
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
    parts[place] = (#part.shape == 1 and part or part:clone())
      :reshape(line)
      :broadcast(shape)
      :clone()
  end
  return unpack(parts)
end

return stacking
