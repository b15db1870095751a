-- Plans for the three kernels that need no tensor cores: tiles.comp, dots.comp and vectors.comp.
local cache = require "gpu.op.cache"
local operands = require "gpu.primitives.matmul.operands"
local prelude = require "gpu.op.prelude"
local sizes = require "gpu.primitives.matmul.sizes"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local plain = {}

local MAX_TERMS, loadsRuns, runsAlongInner =
  operands.MAX_TERMS, operands.loadsRuns, operands.runsAlongInner
local DOT_THREADS, MOST_LANES = 128, 32

---@type fun(ctx: gpu.Context, file: string, macros: string, ...: gpu.Type): gpu.Kernel
local kernelOf = cache.shader(function(ctx, file, macros, left, right, result)
  local sum = operands.sumType(result)
  local text = macros
    .. prelude.new({ Left = left, Right = right, Result = result })
    .. prelude.defines {
      Sum = types.info(sum).seen,
      Pair = types.info(types.vector(sum, 2)).seen,
      Quad = types.info(types.vector(sum, 4)).seen,
      SUM_BYTES = sum.size,
    }
  return { file = "primitives/matmul/" .. file, prelude = text, name = "matmul", strided = "all" }
end)

---@param ctx gpu.Context
---@param product gpu.matmul.Product
---@param file string
---@param macros table<string, integer|boolean>
---@param span integer
---@param groups integer
---@return gpu.matmul.Grid
local function newGrid(ctx, product, file, macros, span, groups)
  macros.SUBTRACTS, macros.LEFT_IS_ONES = product.target and true, product.left.isOnes
  local left, right, stored = product.left, product.right, operands.storedType(product, span)
  local kernel = kernelOf(ctx, file, prelude.defines(macros), left.type, right.type, stored)
  local isThin = file ~= "tiles.comp"
  return { product = product, kernel = kernel, span = span, groups = groups, isThin = isThin }
end

---@param tile gpu.matmul.Tile
---@return number
local function threadsOf(tile)
  return tile[1] * tile[2] / (tile[4] * tile[5])
end

---@param device gpu.op.Tuning
---@param product gpu.matmul.Product
---@param tile gpu.matmul.Tile
---@return number cost in proportion to the time of the busiest processor
---@return integer span
---@return integer groups
local function weigh(device, product, tile)
  local size, rows, columns = sizes.of(device), tile[1], tile[2]
  local tiles = math.ceil(product.left.outer / rows) * math.ceil(product.right.outer / columns)
  tiles = tiles * operands.matrices(product)
  local wanted = device.processors * size.busyTiles / (threadsOf(tile) * tiles)
  local span, parts = operands.cut(product, wanted, size.tileTerms, MAX_TERMS, 4)
  local cost = math.ceil(tiles * parts / device.processors) * rows * columns * span / tile.speed
  return cost + (parts > 1 and size.secondPass or 0), span, tiles * parts
end

---Whether four results at a time can be loaded from the target and stored to it.
---@param product gpu.matmul.Product
---@return boolean
local function targetTakesQuads(product)
  local target = product.target --[[@as gpu.matmul.Target]]
  local strides = target.strides
  return product.type.size >= 4
    and target.alignment >= 16
    and strides[3] == 1
    and strides[1] % 4 + strides[2] % 4 + product.right.outer % 4 == 0
end

---@param ctx gpu.Context
---@param product gpu.matmul.Product
---@return gpu.matmul.Grid
function plain.tiles(ctx, product)
  local device, sum = tuning.of(ctx), operands.sumType(product.type)
  local left, right = runsAlongInner(product.left), runsAlongInner(product.right)
  local vectors = product.right.outer % 4 == 0
    and loadsRuns(product, "left", left, 4)
    and loadsRuns(product, "right", right, 4)
  local tiles = sizes.of(device).tiles[sum.size == 8 and sum.name or "narrow"]
  local best, least = tiles[#tiles], math.huge
  for _, tile in ipairs(tiles) do
    local sharedSums = 2 * tile[3] * (tile[1] + tile[2] + 4) + 8
    local fits = threadsOf(tile) <= device.threads and sharedSums * sum.size <= device.sharedBytes
    local suits = (vectors or not tile.needsVectors)
      and product.left.outer <= (tile.mostRows or math.huge)
    local cost = weigh(device, product, tile)
    if fits and suits and cost < least then
      best, least = tile, cost
    end
  end
  return newGrid(ctx, product, "tiles.comp", {
    LEFT_ALONG_INNER = left,
    RIGHT_ALONG_INNER = right,
    VECTORS = vectors,
    RESULT_QUADS = product.target and targetTakesQuads(product),
    ROWS = best[1],
    COLUMNS = best[2],
    DEPTH = best[3],
    OWN_ROWS = best[4],
    OWN_COLUMNS = best[5],
  }, select(2, weigh(device, product, best)))
end

---@param ctx gpu.Context
---@param product gpu.matmul.Product
---@return gpu.matmul.Grid
function plain.dots(ctx, product)
  local device, left, right, inner = tuning.of(ctx), product.left, product.right, product.inner
  local size, count = sizes.of(device), product.count
  local alongInner = runsAlongInner(left.outer >= right.outer and left or right)
  -- Each number of lanes that share a sum is a kernel, so there are few.
  -- Across the inner axis, 32 neighbours must read together.
  local levels = inner < 32 and 0 or (inner < 512 or not alongInner) and 2 or 5
  local lanes = 2 ^ levels
  local wanted = device.processors * size.busyDots / (count * lanes)
  local span, parts = operands.cut(product, wanted, size.dotTerms * lanes, MAX_TERMS * lanes, 4)
  return newGrid(ctx, product, "dots.comp", {
    THREADS = DOT_THREADS,
    LEVELS = levels,
    ALONG_INNER = alongInner,
    VECTORS = loadsRuns(product, "left", true, 4) and loadsRuns(product, "right", true, 4),
  }, span, math.ceil(count * parts * lanes / DOT_THREADS))
end

---@param device gpu.op.Tuning
---@param product gpu.matmul.Product whose left side has the vectors
---@param alongInner boolean
---@param width integer
---@return gpu.matmul.Walk? walk unless another kernel serves better
local function chooseWalk(device, product, alongInner, width)
  local size, right = sizes.of(device), product.right
  local fillsDots = product.left.outer == 1
    and right.type.size >= 4
    and product.count >= size.fullDots * device.processors
  if not loadsRuns(product, "right", alongInner, width) then
    return nil
  elseif alongInner and (fillsDots or not loadsRuns(product, "left", true, width)) then
    return nil
  end
  for _, walk in ipairs(alongInner and size.along or size.across) do
    if product.inner >= walk.inner and right.outer >= walk.outer then
      return walk
    end
  end
end

---@param ctx gpu.Context
---@param product gpu.matmul.Product one of whose sides is a few vectors
---@return gpu.matmul.Grid? grid unless the other side is small, or cannot be loaded in wide runs
function plain.vectors(ctx, product)
  product = product.right.outer < product.left.outer and operands.swap(product) or product
  local device, left, right = tuning.of(ctx), product.left, product.right
  local alongInner, width = runsAlongInner(right), math.min(8, 16 / right.type.size)
  local walk = chooseWalk(device, product, alongInner, width)
  if not walk then
    return nil
  end
  local size, threads, lanes = sizes.of(device), walk.threads, walk.lanes
  local rows, columns = left.outer == 1 and 1 or 4, walk.columns or width
  local threadBytes = rows * columns * operands.sumType(product.type).size
  while threads > device.threads or lanes > 1 and threads * threadBytes > device.sharedBytes do
    threads, lanes = threads / 2, math.max(1, lanes / 2)
  end
  local tiles = math.ceil(left.outer / rows) * math.ceil(right.outer * lanes / threads / columns)
  tiles = tiles * operands.matrices(product)
  local wanted = device.processors * size.busyVectors / (threads * tiles)
  local most = MAX_TERMS * math.min(lanes, MOST_LANES)
  local span, parts = operands.cut(product, wanted, size.vectorTerms, most, width)
  return newGrid(ctx, product, "vectors.comp", {
    THREADS = threads,
    LEVELS = tuning.bitsFor(lanes),
    UNROLL = walk.unroll,
    ROWS = rows,
    OWN_COLUMNS = columns,
    WIDTH = width,
    ALONG_INNER = alongInner,
    SWAPPED = product.swapped or false,
  }, span, tiles * parts)
end

return plain
