-- Scans every row along the last axis, with shaders/primitives/scan_rows.comp. Where there are
-- enough rows to fill the device, each element is read once, and otherwise twice.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local prelude = require "gpu.op.prelude"
local promotion = require "gpu.types.promotion"
local rowTiles = require "gpu.primitives.rowtiles"
local tuning = require "gpu.op.tuning"

local rowScan = {}

---@class gpu.primitives.RowScanSize: gpu.primitives.RowTileSize
---@field enough integer with this many workgroups for each processor, rows are not cut into parts
---@field wanted integer the workgroups for each processor, if they are

---A tuning's field `rowScanSize` overrides these.
---@type table<string, gpu.primitives.RowScanSize>
local SIZES = {
  nvidia = { threads = 256, items = 16, specializes = 2 ^ 22, enough = 3, wanted = 16 },
  gpu = { threads = 256, items = 8, specializes = 2 ^ 22, enough = 3, wanted = 16 },
  cpu = { threads = 64, items = 4, specializes = math.huge, enough = 1, wanted = 2 },
}

-- The members of the shader's Arguments that come before its arrays.
local OWN_BYTES = 48

-- One workgroup goes through this many tiles sooner than two further launches could start.
local FEW_TILES = 4

-- A workgroup's loop stays short whatever the length, since lavapipe cuts long loops off.
local MOST_TILES = 256

-- Where threads run across the rows, a tile still takes 2^5 elements of each.
local LEAST_WIDTH_BITS = 5

---@param layout gpu.primitives.RowLayout
---@param tile gpu.primitives.RowTile
---@return integer
local function chooseWidthBits(layout, tile)
  local rowBits = tuning.bitsFor(layout.neighbours or 1)
  return math.min(tuning.bitsFor(layout.length), math.max(LEAST_WIDTH_BITS, tile.bits - rowBits))
end

---@param ctx gpu.Context
---@param op gpu.Operation
---@param _ string the key of the views' layouts
---@param source gpu.Buffer
---@param target gpu.Buffer
---@return table plan
local function makePlan(ctx, op, _, source, target)
  local device, value = tuning.of(ctx), promotion.accumulator(source.type, target.type)
  local size, valueBytes = device.rowScanSize or SIZES[device.family], math.max(value.size, 4)
  local layout = rowTiles.layout { source, target }
  local tile = rowTiles.fit(ctx, size, valueBytes, 2 * valueBytes)
  local widthBits = chooseWidthBits(layout, tile)
  local groupsEach = math.ceil(layout.rowCount / 2 ^ (tile.bits - widthBits))
  local tileCount = math.ceil(layout.length / 2 ^ widthBits)
  local tilesEach = tileCount
  if tileCount > FEW_TILES and groupsEach < size.enough * device.processors then
    tilesEach = math.ceil(tileCount * groupsEach / (size.wanted * device.processors))
  end
  tilesEach = math.min(tilesEach, tileCount, MOST_TILES)
  local parts = math.ceil(tileCount / tilesEach)

  local elements = { Input = source.type, Value = value, Result = target.type }
  local text = prelude.new(elements, rowTiles.macros(ctx, layout, OWN_BYTES, tile, widthBits))
    .. prelude.operation("Value", op)
  return {
    kernel = rowTiles.kernelOf(ctx, "primitives/scan_rows.comp", "scan rows", text),
    groups = groupsEach * parts,
    layout = layout,
    value = value,
    widthBits = widthBits,
    parts = parts,
    tilesEach = tilesEach,
  }
end

local planOf = cache.tuned(makePlan, 2)

---@param plan table
---@param source gpu.Buffer
---@param target gpu.Buffer?
---@param totals gpu.Buffer?
---@param exclusive boolean
local function launch(plan, source, target, totals, exclusive)
  local layout = plan.layout
  -- stylua: ignore
  plan.kernel:dispatch(plan.groups, source, target, totals, layout.rowCount, plan.widthBits,
    layout.neighbours ~= nil, plan.parts, plan.tilesEach, exclusive, layout.shape, layout.strides)
end

---Queues the scan, within a frame.
---@param ctx gpu.Context
---@param op gpu.Operation
---@param exclusive boolean
---@param source gpu.Buffer neither counted nor empty
---@param target gpu.Buffer
function rowScan.run(ctx, op, exclusive, source, target)
  local plan, totals = planOf(ctx, op, core.layoutKey(source, target), source, target), nil
  if plan.parts > 1 then
    totals = ctx:empty(plan.value, { plan.layout.rowCount, plan.parts })
    launch(plan, source, nil, totals, false)
    rowScan.run(ctx, op, false, totals, totals)
  end
  launch(plan, source, target, totals, exclusive)
end

return rowScan
