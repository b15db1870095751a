-- Moves elements of any type by their positions.
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local prelude = require "gpu.primitives.prelude"
local tiles = require "gpu.primitives.tiles"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local gather = {}

local THREADS, UNITS_PER_GROUP = 128, 1024

---The most bytes, up to 16, in which the elements of two views of one type can be moved.
---@param source gpu.Buffer
---@param target gpu.Buffer
---@return integer
function gather.unit(source, target)
  local unit, size = math.min(16, core.alignment(source), core.alignment(target)), source.type.size
  while size % unit ~= 0 do
    unit = math.floor(unit / 2)
  end
  return unit
end

---@param ctx gpu.Context
---@param unit integer
---@return gpu.kernel.LibraryShader
local function describe(ctx, unit)
  local text = prelude.new(ctx, { Position = types.get "u32" }, { THREADS = THREADS, UNIT = unit })
  return { file = "primitives/gather.comp", prelude = text }
end

---Queues `target[k] = source[positions[k]]` over rank-1 views, for the length of `positions`, which
---must be dense `u32` within the source.
---@param source gpu.Buffer
---@param positions gpu.Buffer
---@param target gpu.Buffer
function gather.run(source, positions, target)
  local ctx, unit = source.context, gather.unit(source, target)
  local units = source.type.size / unit
  local span = math.ceil(UNITS_PER_GROUP / units)
  local counter, skip, step, capacity = common.length(positions)
  local sourceAt, sourceStride = tiles.strided(source)
  local targetAt, targetStride = tiles.strided(target)
  local groups = math.ceil(capacity / span)
  local grid = counter ~= 0
      and groups > tuning.of(ctx).idleGroups
      and common.plannedGrid(ctx, span, positions)
    or common.fold(groups)
  -- stylua: ignore
  common.kernel(ctx, describe, unit):dispatch(grid,
    counter, skip, step, capacity,
    units, positions, sourceAt, targetAt, sourceStride, targetStride, span)
end

return gather
