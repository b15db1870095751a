-- Lays a step of a Fourier transform over its source and target: the order in which its lines are
-- numbered, the shape of its workgroups, and the arguments of shaders/primitives/fft/points.glsl.
local core = require "gpu.core"
local rows = require "gpu.op.rows"
local tiles = require "gpu.primitives.fft.tiles"

local launches = {}

---How a step's source or target lies.
---@class gpu.fft.Side
---@field type gpu.Type
---@field shape integer[]
---@field strides integer[]
---@field alignment integer
---@field holder integer which of the call's buffers it is in

---@class gpu.fft.Launch
---@field step gpu.fft.Step
---@field source gpu.fft.Side
---@field target gpu.fft.Side
---@field layout gpu.primitives.RowLayout
---@field tile gpu.fft.Tile? of a pass
---@field threads integer in a workgroup
---@field groups integer
---@field arguments any[] those after the buffers
---@field kernel gpu.Kernel? which gpu.primitives.fft.kernels adds

local UNTANGLING_THREADS = 128

---The rows of a step, in the order of memory as far as both sides agree on it.
---@param axis integer
---@param source gpu.fft.Side
---@param target gpu.fft.Side
---@return gpu.op.Rows
---@return integer neighbours how many rows lie closer together than the points of one
local function rowsOf(axis, source, target)
  local strides, sizes = { source.strides, target.strides }, { source.type.size, target.type.size }
  local others, neighbours = {}, 1
  for other, length in ipairs(target.shape) do
    if other ~= axis then
      others[#others + 1] = other
      local isCloser = rows.distance(strides, sizes, other) < rows.distance(strides, sizes, axis)
      neighbours = isCloser and neighbours * length or neighbours
    end
  end
  table.sort(others, function(a, b)
    local difference = rows.distance(strides, sizes, a) - rows.distance(strides, sizes, b)
    return difference > 0 or difference == 0 and a < b
  end)
  local outer = { count = 1 }
  outer.shape, outer.strides = core.mergeAxes(target.shape, strides, others)
  if not outer.shape[1] then
    outer.shape, outer.strides = { 1 }, { { 0 }, { 0 } }
  end
  for _, length in ipairs(outer.shape) do
    outer.count = outer.count * length
  end
  local inner = { shape = { 1 }, strides = { { source.strides[axis] }, { target.strides[axis] } } }
  return { outer = outer, inner = inner, sizes = sizes }, neighbours
end

---@param ctx gpu.Context
---@param step gpu.fft.Step a pass
---@param of gpu.op.Rows
---@param neighbours integer
---@param t gpu.Type
---@return gpu.fft.Tile
local function tileOf(ctx, step, of, neighbours, t)
  local across = {}
  -- A line's points lie `span` elements apart. The next line is the next part of the same row, or
  -- the same part of the next row.
  for view, span in ipairs { step.parts, step.before } do
    local rowStrides = of.outer.strides[view]
    if step.parts > 1 and neighbours == 1 then
      across[view] = span > 1
    else
      across[view] = of.outer.count > 1
        and rowStrides[#rowStrides] < span * of.inner.strides[view][1]
    end
  end
  local tile = tiles.fit(ctx, step.points, t, across[1] or across[2])
  tile.sourceAcross, tile.targetAcross = across[1], across[2]
  tile.follows, tile.convolves = step.before > 1, step.convolves
  tile.untangles = step.untangles
  return tile
end

---@param ctx gpu.Context
---@param step gpu.fft.Step
---@param source gpu.fft.Side
---@param target gpu.fft.Side
---@param t gpu.Type complex
---@return gpu.fft.Launch launch without its kernel
function launches.of(ctx, step, source, target, t)
  local of, neighbours = rowsOf(step.axis, source, target)
  local shape, strides = rows.arguments(of)
  local layout = { shape = shape, strides = strides, views = 2, outerRank = #of.outer.shape }
  local tile = step.points and tileOf(ctx, step, of, neighbours, t)
  local lines, scale = of.outer.count * step.parts, step.scale or 1
  local rootOrder = tile and step.before * step.points or step.period
  return {
    step = step,
    source = source,
    target = target,
    layout = layout,
    tile = tile,
    threads = tile and tile.lines * tile.lineThreads or UNTANGLING_THREADS,
    groups = math.ceil(lines / (tile and tile.lines or UNTANGLING_THREADS)),
    -- stylua: ignore
    arguments = {
      { scale, step.conjugatesTarget and -scale or scale },
      step.conjugatesSource and -1 or 1, math.pi / (2 * rootOrder),
      lines, step.parts, neighbours, step.before, step.period,
      source.shape[step.axis], step.length, shape, strides,
    },
  }
end

return launches
