-- The tiles and costs of products on tensor cores, by family of devices.
local check = require "gpu.check"

---A way to compute a tile: the rows and columns of its subgroups, and then those of the fragments
---of each subgroup. All sizes are powers of two.
---@class gpu.matmul.TensorTile
---@field [integer] integer
---@field steps integer the depth of a slab, in fragments; at least 2
---@field ahead integer? slabs that are on their way from memory, if not 1
---@field speed number in a large product, as a share of the best
---@field packs boolean? whether the operands are first rewritten as fragments

---Costs are in terms: the time in which one processor adds that many at the best speed.
---@class gpu.matmul.TensorSizes
---@field tiles gpu.matmul.TensorTile[]
local GPU = {
  tiles = {
    { 2, 2, 4, 4, steps = 2, speed = 0.7 },
    { 2, 2, 2, 2, steps = 4, speed = 0.5 },
    { 1, 4, 2, 1, steps = 8, speed = 0.25 },
    { 2, 1, 1, 1, steps = 2, speed = 0.1 },
  },
  -- A side of so few rows or columns is left to the kernels for vectors.
  mostVectors = 4,
  -- What a further launch costs, and each element that it moves.
  launch = 2e6,
  element = 100,
  -- The fewest terms that make a part worth its while.
  terms = 512,
  -- The invocations that keep one processor busy.
  busy = 384,
  -- The share of its speed that a tile keeps where elements are loaded one by one.
  ragged = 0.4,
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
    { 2, 2, 4, 4, steps = 4, speed = 1, packs = true },
    { 2, 2, 4, 4, steps = 4, speed = 0.95 },
    { 2, 2, 2, 2, steps = 4, speed = 0.6 },
    { 1, 4, 2, 1, steps = 8, speed = 0.25 },
  },
  -- A CPU takes seconds to compile a large tile.
  cpu = withTiles { { 2, 2, 1, 1, steps = 2, speed = 1 } },
}
