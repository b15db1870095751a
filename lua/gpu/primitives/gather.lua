-- Moves elements of any type by their positions.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local lengths = require "gpu.op.lengths"
local prelude = require "gpu.op.prelude"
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

---@type fun(ctx: gpu.Context, unit: integer): gpu.Kernel
local kernelOf = cache.shader(function(ctx, unit)
  local text = prelude.new(ctx, { Position = types.get "u32" }, { THREADS = THREADS, UNIT = unit })
  return { file = "primitives/gather.comp", prelude = text }
end)

---Queues `target[k] = source[positions[k]]` over rank-1 views, for the length of `positions`, which
---must be dense `u32` within the source.
---@param source gpu.Buffer
---@param positions gpu.Buffer
---@param target gpu.Buffer
function gather.run(source, positions, target)
  local ctx, unit = source.context, gather.unit(source, target)
  local units = source.type.size / unit
  local span = math.ceil(UNITS_PER_GROUP / units)
  local groups = math.ceil(positions.count / span)
  local isPlanned = groups > tuning.of(ctx).idleGroups and core.counting(positions)
  local grid = isPlanned and lengths.grid(ctx, span, nil, positions) or groups
  kernelOf(ctx, unit):dispatch(grid, positions, units, positions, source, target, span)
end

return gather
