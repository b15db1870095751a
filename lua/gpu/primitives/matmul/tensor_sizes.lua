-- The tiles and costs of products on tensor cores, by family of devices. The figures are an H200's,
-- and stand in for those of other GPUs.
local check = require "gpu.check"

---A way to compute a tile: the rows and columns of its subgroups, and then those of the fragments
---of each subgroup. All sizes are powers of two.
---@class gpu.matmul.TensorTile
---@field [integer] integer
---@field steps integer the depth of a slab, in fragments; at least 2
---@field packs boolean? whether the operands are first rewritten as fragments
---@field speed number in a large product, as a share of the best
---@field alone number how many a processor finishes in the time that it takes over only one

---Costs are in terms: the time in which one processor adds that many at the best speed.
---@class gpu.matmul.TensorSizes
---@field tiles gpu.matmul.TensorTile[]
local GPU = {
  -- Other vendors' GPUs have fewer registers for a subgroup. They get no tile that packs, since
  -- AMD's may hold an element in two lanes.
  tiles = {
    { 2, 4, 4, 2, steps = 2, speed = 0.6, alone = 1.2 },
    { 2, 2, 2, 2, steps = 4, speed = 0.46, alone = 1.9 },
    { 2, 2, 1, 1, steps = 4, speed = 0.24, alone = 2 },
  },
  -- A side of so few rows or columns is left to the kernels for vectors.
  mostVectors = 4,
  -- What a further launch costs, and each element that is packed or partial sum that is added.
  launch = 5.5e6,
  packedElement = 190,
  partialSum = 500,
  -- The fewest terms that make a part worth its while.
  terms = 256,
  -- The share of its speed that a tile keeps where elements are loaded one by one, and where they
  -- are packed integers.
  ragged = 0.3,
  packedIntegers = 0.4,
  mostPackedBytes = 2 ^ 30,
}

---@param tiles gpu.matmul.TensorTile[]
---@return gpu.matmul.TensorSizes
local function withTiles(tiles)
  local sizes = check.copy(GPU)
  sizes.tiles = tiles
  return sizes
end

return {
  gpu = GPU,
  nvidia = withTiles {
    { 2, 2, 4, 4, steps = 4, speed = 1, alone = 1.5, packs = true },
    { 2, 2, 4, 4, steps = 4, speed = 0.76, alone = 1.15 },
    { 2, 2, 2, 2, steps = 4, speed = 0.46, alone = 1.9 },
    -- A few rows or columns wait for memory, so these two keep much of it on its way.
    { 1, 4, 2, 1, steps = 8, speed = 0.32, alone = 1.6 },
    { 4, 1, 1, 2, steps = 8, speed = 0.31, alone = 1.6 },
  },
  -- A CPU takes seconds to compile a large tile.
  cpu = withTiles { { 2, 2, 1, 1, steps = 2, speed = 1, alone = 1 } },
}
