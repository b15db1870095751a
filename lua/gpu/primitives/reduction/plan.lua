-- How one pass of shaders/primitives/reduce.comp lays its threads over a walk.
local common = require "gpu.primitives.common"
local walks = require "gpu.primitives.reduction.walk"

local plan = {}

---@class gpu.reduction.Tiles
---@field threads integer
---@field loads integer that a thread has in flight, of vectors; twice as many of single elements
---@field groups integer for each multiprocessor, which fill it
---@field lightGroups integer? the same for one plain view and one result, which need few registers
---@field rounds integer the most tiles that one thread takes
---@field pass integer how many tiles, one after another, cost as much as a further pass

-- lavapipe ends a thread's loops after 65,535 iterations in all.
---@type table<string, gpu.reduction.Tiles>
local TILES = {
  nvidia = { threads = 256, loads = 4, groups = 4, lightGroups = 6, rounds = 65536, pass = 4 },
  gpu = { threads = 256, loads = 4, groups = 4, rounds = 65536, pass = 4 },
  cpu = { threads = 32, loads = 1, groups = 2, rounds = 4096, pass = 32 },
}

-- A source that calls functions may loop in them, for each element.
local ROUNDS_A_CALL = 512
-- Neighbouring threads should read a whole cache line together.
local LINE_BYTES = 128
local VECTOR_BYTES = 16
-- Each result of a vector takes its own registers and its own turn in shared memory.
local MOST_ACROSS = 4

---What the shader is compiled for.
---@class gpu.reduction.Variant
---@field threads integer
---@field items integer
---@field vector integer
---@field across boolean whether neighbouring threads take neighbouring results
---@field folded boolean? whether its grid has several rows
---@field keptRank integer
---@field reducedRank integer
---@field repeats boolean[] for each view, whether one element serves a whole vector

---@class gpu.reduction.Layout
---@field variant gpu.reduction.Variant
---@field groups integer
---@field parts integer
---@field laneBits integer
---@field shape integer[]
---@field strides integer[]

---@param count number
---@return integer
local function powerAtLeast(count)
  local power = 1
  while power < count do
    power = power * 2
  end
  return power
end

---@param walk gpu.reduction.Walk
---@param axes gpu.reduction.Axis[] all of the walk's
---@param fastest gpu.reduction.Axis
---@param vector integer
---@return boolean
local function allowsVectors(walk, axes, fastest, vector)
  -- The shader drops what passes the end of a result's elements, and nothing else.
  local allows = fastest == walk.reduced[1] or fastest.length % vector == 0
  for view, size in ipairs(walk.sizes) do
    local bytes = size * vector
    if fastest.strides[view] ~= 0 then
      allows = allows and fastest.strides[view] == size and walk.alignments[view] >= bytes
      for _, axis in ipairs(axes) do
        allows = allows and (axis == fastest or axis.strides[view] % bytes == 0)
      end
    end
  end
  return allows
end

---@param walk gpu.reduction.Walk
---@param axes gpu.reduction.Axis[]
---@param tiles gpu.reduction.Tiles
---@param threads integer
---@return gpu.reduction.Variant
---@return integer bytes of the widest load
local function chooseVariant(walk, axes, tiles, threads)
  local kept, reduced, widest = walk.kept[#walk.kept], walk.reduced[#walk.reduced], 1
  local across = kept ~= nil
    and (walk.length == 1 or walks.distance(kept) < walks.distance(reduced))
  local fastest, repeats = across and kept or reduced, {}
  for _, size in ipairs(walk.sizes) do
    widest = math.max(widest, size)
  end
  local vector = math.floor(math.min(VECTOR_BYTES / widest, across and MOST_ACROSS or VECTOR_BYTES))
  vector = allowsVectors(walk, axes, fastest, vector) and vector or 1
  for view, stride in ipairs(fastest.strides) do
    repeats[view] = vector > 1 and stride == 0
  end
  local items = vector > 1 and tiles.loads or 2 * tiles.loads
  if kept then
    items = math.min(items, powerAtLeast(walk.length / (across and 1 or vector)))
  end
  local variant = { threads = threads, items = items, vector = vector, across = across }
  variant.keptRank, variant.reducedRank, variant.repeats = #walk.kept, #walk.reduced, repeats
  return variant, widest * vector
end

---Lanes must meet in shared memory, so a result gets only as many as keep the device busy and its
---reads whole.
---@param walk gpu.reduction.Walk
---@param variant gpu.reduction.Variant
---@param loadBytes integer
---@param wantedGroups integer
---@return integer lanes
---@return integer columns the workgroups that cover the results once
---@return integer tiles in each result's elements
local function chooseLanes(walk, variant, loadBytes, wantedGroups)
  local threads, across = variant.threads, variant.across
  local slots = math.ceil(walk.outputs / (across and variant.vector or 1))
  local steps = math.ceil(walk.length / (variant.items * (across and 1 or variant.vector)))
  local line = math.floor(LINE_BYTES / loadBytes)
  local most = across and threads / math.min(powerAtLeast(slots), line, threads) or threads
  local wanted = math.max(wantedGroups * threads / slots, across and 1 or line)
  local lanes = powerAtLeast(math.min(wanted, most, steps))
  return lanes, math.ceil(slots * lanes / threads), math.ceil(steps / lanes)
end

---@param tuning gpu.op.Tuning its field `reduce` may replace the tiles
---@param walk gpu.reduction.Walk with one result at least
---@param calls boolean whether the source calls functions
---@return gpu.reduction.Layout
function plan.pass(tuning, walk, calls)
  local tiles, axes, shape, strides = tuning.reduce or TILES[tuning.family], {}, {}, {}
  for place = 1, #walk.kept + #walk.reduced do
    axes[place] = walk.kept[place] or walk.reduced[place - #walk.kept]
    shape[place] = axes[place].length
  end
  for view = 1, #walk.sizes do
    for _, axis in ipairs(axes) do
      strides[#strides + 1] = axis.strides[view]
    end
  end

  local threads = math.min(tiles.threads, powerAtLeast((tuning.threads + 1) / 2))
  local isLight = #walk.sizes == 1 and #axes == 1 and not calls
  local wantedGroups = (isLight and tiles.lightGroups or tiles.groups) * tuning.processors
  local variant, loadBytes = chooseVariant(walk, axes, tiles, threads)
  local lanes, columns, rounds = chooseLanes(walk, variant, loadBytes, wantedGroups)
  local parts = rounds > tiles.pass and math.min(math.floor(wantedGroups / columns), rounds) or 1
  local mostRounds = math.ceil(tiles.rounds / (calls and ROUNDS_A_CALL or 1))
  parts = math.max(parts, math.ceil(rounds / mostRounds), 1)

  local layout = { variant = variant, groups = columns * parts, parts = parts }
  variant.folded = layout.groups > common.GRID_WIDTH
  layout.laneBits = math.floor(math.log(lanes) / math.log(2) + 0.5)
  layout.shape, layout.strides = shape, strides
  return layout
end

return plan
