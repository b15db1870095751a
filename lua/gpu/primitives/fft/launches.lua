-- Turns the steps of a Fourier transform into kernels and their arguments. Lengths of lines are
-- compiled in, but shapes and strides are arguments, so one kernel serves many calls.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local glsl = require "gpu.types.glsl"
local prelude = require "gpu.op.prelude"
local promotion = require "gpu.types.promotion"
local rowTiles = require "gpu.primitives.rowtiles"
local rows = require "gpu.op.rows"
local shader = require "gpu.kernel.shader"
local stages = require "gpu.primitives.fft.stages"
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
---@field source integer the holder of its source
---@field target integer
---@field groups integer
---@field arguments any[] those after the buffers
---@field tile gpu.fft.Tile? of a pass
---@field prelude string? until it has its kernel
---@field kernel gpu.Kernel?

-- At most this much of the shaders' Arguments comes before their arrays.
local OWN_BYTES = 92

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

---Whether each pair of real elements can move as one complex number.
---@param side gpu.fft.Side
---@param axis integer
---@param t gpu.Type
---@return boolean
local function isAligned(side, axis, t)
  local aligned = side.type == promotion.part(t) and side.alignment >= t.size
  for other, stride in ipairs(side.strides) do
    aligned = aligned
      and (
        other == axis and stride == 1
        or other ~= axis and (stride % 2 == 0 or side.shape[other] == 1)
      )
  end
  return aligned
end

---The macros of points.glsl that say what a row holds.
---@param macros table
---@param step gpu.fft.Step
---@param source gpu.fft.Side
---@param target gpu.fft.Side
---@param t gpu.Type
local function describeRows(macros, step, source, target, t)
  local axis, half = step.axis, math.floor(step.period / 2)
  local points = step.points and step.points * step.parts or half
  local read = step.reads == "pairs" and 2 * points
    or step.untangles == "source" and half + 1
    or points
  macros.SOURCE_IS_SHORT = source.shape[axis] < read
  macros.TARGET_IS_SHORT = step.length < (step.writes == "pairs" and 2 or 1) * points
  macros.SOURCE_IS_PAIRS, macros.TARGET_IS_PAIRS = step.reads == "pairs", step.writes == "pairs"
  macros.SOURCE_IS_HALF = step.reads == "half"
  macros.SOURCE_IS_ALIGNED = macros.SOURCE_IS_PAIRS
    and not macros.SOURCE_IS_SHORT
    and isAligned(source, axis, t)
  macros.TARGET_IS_ALIGNED = macros.TARGET_IS_PAIRS and isAligned(target, axis, t)
  macros.HAS_SOURCE_FACTORS = step.sourceFactors ~= nil
  macros.HAS_TARGET_FACTORS = step.targetFactors ~= nil
  macros.SOURCE_STRIDE = source.strides[axis] == 1 and "uint64_t(INPUT_BYTES)"
    or "strides[OUTER_RANK]"
  macros.TARGET_STRIDE = target.strides[axis] == 1 and "uint64_t(OUTPUT_BYTES)"
    or "strides[2 * OUTER_RANK + 1]"
  macros.TO_COMPLEX = glsl.convert("given", source.type, t)
  macros.Real = t.size == 16 and "double" or "float"
end

---@param ctx gpu.Context
---@param step gpu.fft.Step a pass
---@param of gpu.op.Rows
---@param neighbours integer
---@param t gpu.Type
---@return gpu.fft.Tile
local function tileOf(ctx, step, of, neighbours, t)
  local across = {}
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
  local macros, tile = rowTiles.rowMacros(ctx, layout, OWN_BYTES), nil
  describeRows(macros, step, source, target, t)
  if step.points then
    tile = tileOf(ctx, step, of, neighbours, t)
    macros.THREADS, macros.SLOT =
      tile.lines * tile.lineThreads, tile.byParts and "Real" or "Complex"
    macros.POINTS, macros.LINES, macros.LINE_THREADS = tile.points, tile.lines, tile.lineThreads
    macros.IS_SPLIT, macros.IS_FIRST = step.parts > 1, step.before == 1
  else
    macros.THREADS, macros.IS_SPLIT, macros.IS_INVERSE =
      UNTANGLING_THREADS, true, step.untangles == "source"
  end
  local lines, scale = of.outer.count * step.parts, step.scale or 1
  local turn = step.points and step.before * step.points or step.period
  return {
    step = step,
    source = source.holder,
    target = target.holder,
    groups = math.ceil(lines / (tile and tile.lines or UNTANGLING_THREADS)),
    tile = tile,
    prelude = prelude.new({ Input = source.type, Output = target.type, Complex = t }, macros),
    -- stylua: ignore
    arguments = {
      { scale, step.conjugatesTarget and -scale or scale }, step.conjugatesSource and -1 or 1,
      math.pi / (2 * turn), lines, step.parts, neighbours, step.before, step.period,
      source.shape[step.axis], step.length, shape, strides,
    },
  }
end

---A place for the kernel of a key, which plans share.
local entryOf = cache.tuned(function()
  return {}
end)

---Gives each launch its kernel. Those that are new are compiled side by side.
---@param ctx gpu.Context
---@param list gpu.fft.Launch[]
function launches.compile(ctx, list)
  local entries, specs, missing = {}, {}, {}
  for place, launch in ipairs(list) do
    local tile = launch.tile or {}
    local entry = entryOf(
      ctx,
      launch.prelude,
      tile.sourceAcross,
      tile.targetAcross,
      tile.convolves,
      tile.untangles
    )
    if not (entry.kernel or missing[entry]) then
      local spec = {
        file = "primitives/fft/untangle.comp",
        name = "fft untangle",
        prelude = launch.prelude,
        strided = "all",
      }
      if launch.tile then
        local text, slots = stages.write(tile)
        spec.file, spec.name = "primitives/fft/pass.comp", "fft " .. table.concat(tile.radices, "x")
        spec.prelude = prelude.defines { STAGES = text, SLOTS = slots } .. spec.prelude
      end
      specs[#specs + 1] = spec
      missing[entry] = #specs
    end
    entries[place] = entry
  end
  local kernels = shader.libraries(ctx, specs)
  for place, entry in ipairs(entries) do
    entry.kernel = entry.kernel or kernels[missing[entry]]
    list[place].kernel, list[place].prelude = entry.kernel, nil
  end
end

return launches
