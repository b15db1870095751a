-- The tile sizes and thresholds of the matrix products, by family of devices.
local check = require "gpu.check"

local sizes = {}

---A tile of tiles.comp: its rows, columns and depth, and an invocation's own rows and columns.
---@class gpu.matmul.Tile
---@field [integer] integer
---@field speed number in a large product, as a share of the best
---@field needsVectors boolean? whether it is slow where elements load one by one
---@field mostRows integer? of a product that it serves

-- The speeds are those of `f32` on an H100, but the last two are estimates.
local SMALL = { 32, 32, 8, 4, 4, speed = 0.65 }
local MEDIUM = { 64, 64, 8, 8, 4, speed = 0.81 }
local LARGE = { 128, 64, 8, 8, 8, speed = 0.91 }
local DEEP_SMALL = { 32, 32, 16, 4, 4, speed = 0.66 }
local DEEP_LARGE = { 64, 128, 16, 8, 8, speed = 1, needsVectors = true }
local WIDE = { 32, 128, 16, 8, 8, speed = 0.9, needsVectors = true, mostRows = 32 }
local DOUBLE_LARGE = { 128, 64, 8, 8, 8, speed = 1, needsVectors = true }

---A way to run vectors.comp. The first that a matrix is large enough for is taken.
---@class gpu.matmul.Walk
---@field inner integer the least length of the matrix along that axis
---@field outer integer
---@field threads integer
---@field lanes integer that share a sum
---@field unroll integer
---@field columns integer? of an invocation, where runs lie along the inner axis

---A tile for tensor cores: the rows and columns of its subgroups, and then those of each subgroup's
---fragments, which are at most 4.
---@class gpu.matmul.TensorTile
---@field [integer] integer
---@field steps integer the depth of a slab, in fragments; an even number
---@field speed number

---@class gpu.matmul.Sizes
---@field tiles table<string, gpu.matmul.Tile[]> by the type of a sum, or "narrow" for 4 bytes
---@field tensorTiles gpu.matmul.TensorTile[]
---@field packedTile gpu.matmul.TensorTile? where packing is known to pay
local COMMON = {
  -- What adding up the parts of a cut inner axis costs, in products on one processor.
  secondPass = 1.5e6,
  tensorSecondPass = 5e6,
  -- The fewest terms that make a part worth its while: for a tile, and for each lane of a dot.
  tileTerms = 256,
  dotTerms = 32,
  vectorTerms = 1024,
  tensorTerms = 512,
  -- The invocations that keep one processor busy.
  busyTiles = 256,
  busyDots = 2048,
  busyVectors = 512,
  busyTensors = 384,
  -- The most vectors that vectors.comp takes, without tensor cores and with them.
  mostVectors = 8,
  mostVectorsBesideTensors = 4,
  -- From so many results a processor, dots.comp reads 4-byte rows as fast as memory gives them.
  fullDots = 32,
  ---@type gpu.matmul.Walk[]
  along = {
    { inner = 1536, outer = 16, threads = 128, lanes = 128, unroll = 2, columns = 4 },
    { inner = 256, outer = 16, threads = 128, lanes = 32, unroll = 2, columns = 4 },
    { inner = 32, outer = 16, threads = 128, lanes = 8, unroll = 1, columns = 4 },
  },
  ---@type gpu.matmul.Walk[]
  across = {
    { inner = 1, outer = 2 ^ 19, threads = 128, lanes = 1, unroll = 4 },
    { inner = 64, outer = 16, threads = 256, lanes = 32, unroll = 8 },
    { inner = 1, outer = 512, threads = 128, lanes = 1, unroll = 4 },
  },
  -- Packing pays once rows * columns / (rows + columns) reaches this, and sooner if the operands
  -- cannot be loaded 16 bytes at a time. Its scratch has a limit.
  packsFrom = 640,
  packsRaggedFrom = 128,
  mostPackedBytes = 2 ^ 30,
  tensorTiles = {
    { 2, 2, 4, 4, steps = 4, speed = 1 },
    { 2, 2, 2, 4, steps = 4, speed = 0.8 },
    { 2, 2, 2, 2, steps = 4, speed = 0.6 },
    { 1, 4, 2, 1, steps = 8, speed = 0.4 },
    { 4, 1, 1, 2, steps = 8, speed = 0.4 },
    { 2, 2, 1, 1, steps = 4, speed = 0.25 },
  },
}

---@param base table
---@param changes table
---@return gpu.matmul.Sizes
local function changed(base, changes)
  local all = check.copy(base)
  for name, value in pairs(changes) do
    all[name] = value
  end
  return all
end

local FAMILIES = {
  nvidia = changed(COMMON, {
    tiles = {
      narrow = { DEEP_LARGE, LARGE, MEDIUM, WIDE, DEEP_SMALL },
      f64 = { DOUBLE_LARGE, MEDIUM, DEEP_SMALL },
      u64 = { MEDIUM, DEEP_SMALL },
    },
    packedTile = { 2, 2, 4, 4, steps = 4, speed = 1 },
  }),
  gpu = changed(COMMON, {
    tiles = { narrow = { LARGE, MEDIUM, SMALL }, f64 = { MEDIUM, SMALL }, u64 = { MEDIUM, SMALL } },
  }),
  -- A CPU takes seconds to compile a large tile.
  cpu = changed(COMMON, {
    tiles = { narrow = { SMALL }, f64 = { SMALL }, u64 = { SMALL } },
    tensorTiles = { { 2, 2, 1, 2, steps = 2, speed = 1 } },
    packedTile = { 2, 2, 1, 2, steps = 2, speed = 1 },
  }),
}

---A tuning's field `matmulSizes` replaces some of them.
---@param device gpu.op.Tuning
---@return gpu.matmul.Sizes
function sizes.of(device)
  local own = FAMILIES[device.family]
  return device.matmulSizes and changed(own, device.matmulSizes) or own
end

return sizes
