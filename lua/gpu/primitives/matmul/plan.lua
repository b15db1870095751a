-- Chooses and queues the kernels of a batch of matrix products. shaders/primitives/matmul has them.
local cache = require "gpu.op.cache"
local prelude = require "gpu.op.prelude"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local products = {}

---One operand. Strides are in elements, and 0 on an axis of length 1.
---@class gpu.matmul.Side
---@field type gpu.Type
---@field alignment integer of its first element, in bytes
---@field outer integer the left's rows, or the right's columns
---@field outerStride integer
---@field innerStride integer

---@class gpu.matmul.BatchAxis
---@field length integer
---@field left integer that side's stride
---@field right integer

---@class gpu.matmul.Product
---@field left gpu.matmul.Side
---@field right gpu.matmul.Side
---@field inner integer
---@field batch gpu.matmul.BatchAxis[] the fastest first
---@field type gpu.Type of the result

---@class gpu.matmul.Tile
---@field macros table<string, integer> as tiles.comp explains them
---@field threads integer
---@field sharedSums integer
---@field speed number in a large product, as a share of the best
---@field needsVectors boolean? whether it is slow where elements load one by one

---@type fun(size: integer[], own: integer[], speed: number): gpu.matmul.Tile
local function newTile(size, own, speed)
  local rows, columns, depth = size[1], size[2], size[3]
  return {
    macros = {
      ROWS = rows,
      COLUMNS = columns,
      DEPTH = depth,
      OWN_ROWS = own[1],
      OWN_COLUMNS = own[2],
    },
    threads = rows * columns / (own[1] * own[2]),
    sharedSums = 2 * depth * (rows + columns + 4),
    speed = speed,
  }
end

-- The speeds are those of `f32` on an H100. The small tile fits every device.
local SMALL = newTile({ 32, 32, 8 }, { 4, 4 }, 0.65)
local MEDIUM = newTile({ 64, 64, 8 }, { 8, 4 }, 0.81)
local LARGE = newTile({ 128, 64, 8 }, { 8, 8 }, 0.91)
local DEEP_SMALL = newTile({ 32, 32, 16 }, { 4, 4 }, 0.66)
local DEEP_LARGE = newTile({ 64, 128, 16 }, { 8, 8 }, 1)
DEEP_LARGE.needsVectors = true

-- By family, and then by the bytes of a sum. A CPU takes seconds to compile a large tile.
local TILES = {
  nvidia = { [4] = { DEEP_LARGE, LARGE, MEDIUM, DEEP_SMALL }, [8] = { MEDIUM, DEEP_SMALL } },
  gpu = { [4] = { LARGE, MEDIUM, SMALL }, [8] = { MEDIUM, SMALL } },
  cpu = { [4] = { SMALL }, [8] = { SMALL } },
}

-- The most terms that one invocation adds in a row. This bounds both the rounding error and the
-- rounds of a loop, which some drivers cut short.
local MAX_TERMS = 2 ^ 15
-- What adding up the parts of a cut inner axis costs, in products on one processor.
local SECOND_PASS = 1.5e6
-- The fewest terms that make a part worth an invocation's while.
local MIN_TILE_TERMS, MIN_DOT_TERMS = 256, 32
-- The invocations that keep one processor busy.
local BUSY_TILES, BUSY_DOTS = 256, 2048
local DOT_THREADS = 128

-- The most terms in one launch, so that it ends long before a driver's watchdog would reset the
-- device. Only NVIDIA's size is known, and a multiprocessor of theirs takes 50 to 100 ms over its
-- share. For others, a GPU of 100 GFLOP/s takes 0.7 s.
local LAUNCH_TERMS, PROCESSOR_LAUNCH_TERMS = 2 ^ 35, 2 ^ 33
-- How much dearer a term may be if it is 64 bits wide, or is loaded from memory for one use.
local DEAR_TERM = 16
-- A launch's number lies above the span in one word, as in operands.glsl.
local SPAN_LIMIT, MAX_LAUNCHES = 2 ^ 21, 2 ^ 11

---Integers wrap, so unsigned ones serve for all, and for `bool` they count the true terms.
---@param result gpu.Type
---@return gpu.Type
local function sumType(result)
  local sum = types.get(types.info(result).accumulator)
  return types.info(sum).class == "float" and sum or types.get(("u%d"):format(8 * sum.size))
end

---@type fun(ctx: gpu.Context, file: string, macros: string, ...: gpu.Type): gpu.Kernel
local kernelOf = cache.shader(function(_, file, macros, left, right, result)
  local sum = sumType(result)
  local quad = types.info(types.vector(sum, 4)).seen
  local text = macros
    .. prelude.new({ Left = left, Right = right, Result = result })
    .. prelude.defines { Sum = types.info(sum).seen, Quad = quad, SUM_BYTES = sum.size }
  return { file = "primitives/matmul/" .. file, prelude = text, name = "matmul", strided = true }
end)

---Whether neighbours along the inner axis lie nearer in memory than those along the outer.
---@param side gpu.matmul.Side
---@return boolean
local function runsAlongInner(side)
  return side.outerStride == 0 or side.innerStride ~= 0 and side.innerStride <= side.outerStride
end

---Whether every four elements along one axis can be loaded together.
---@param product gpu.matmul.Product
---@param name "left"|"right"
---@param alongInner boolean
---@return boolean
local function loadsQuads(product, name, alongInner)
  local side = product[name]
  for _, axis in ipairs(product.batch) do
    if axis[name] % 4 ~= 0 then
      return false
    end
  end
  if side.alignment < math.min(16, 4 * side.type.size) then
    return false
  elseif alongInner then
    return side.innerStride == 1 and product.inner % 4 == 0 and side.outerStride % 4 == 0
  end
  return side.outerStride == 1 and side.outer % 4 == 0 and side.innerStride % 4 == 0
end

---Cuts the inner axis into parts, as many as are wanted where each still has enough terms.
---@param inner integer
---@param wanted number
---@param least integer terms in a part
---@param most integer
---@return integer span a multiple of four
---@return integer parts
local function cut(inner, wanted, least, most)
  local parts = math.max(1, math.floor(math.min(wanted, inner / least)))
  local span = math.min(most, math.ceil(inner / parts / 4) * 4)
  return span, math.ceil(inner / span)
end

---@param device gpu.op.Tuning
---@param product gpu.matmul.Product
---@param tile gpu.matmul.Tile
---@param matrices number
---@return number cost in proportion to the time of the busiest processor
---@return integer span
---@return integer groups
local function weigh(device, product, tile, matrices)
  local rows, columns = tile.macros.ROWS, tile.macros.COLUMNS
  local tiles = math.ceil(product.left.outer / rows) * math.ceil(product.right.outer / columns)
  local wanted = device.processors * BUSY_TILES / (tile.threads * tiles * matrices)
  local span, parts = cut(product.inner, wanted, MIN_TILE_TERMS, MAX_TERMS)
  local groups = tiles * matrices * parts
  local cost = math.ceil(groups / device.processors) * rows * columns * span / tile.speed
  return cost + (parts > 1 and SECOND_PASS or 0), span, groups
end

---@param device gpu.op.Tuning
---@param product gpu.matmul.Product
---@param count integer
---@return string macros
---@return integer span
---@return integer groups
local function planTiles(device, product, count)
  local left, right = runsAlongInner(product.left), runsAlongInner(product.right)
  local vectors = product.right.outer % 4 == 0
    and loadsQuads(product, "left", left)
    and loadsQuads(product, "right", right)
  local bytes = product.type.size == 8 and 8 or 4
  local matrices = count / (product.left.outer * product.right.outer)
  local best, least = SMALL, math.huge
  for _, tile in ipairs(TILES[device.family][bytes]) do
    local cost = weigh(device, product, tile, matrices)
    local fits = tile.threads <= device.threads and tile.sharedSums * bytes <= device.sharedBytes
    if fits and (vectors or not tile.needsVectors) and cost < least then
      best, least = tile, cost
    end
  end
  local macros = { LEFT_ALONG_INNER = left, RIGHT_ALONG_INNER = right, VECTORS = vectors }
  local _, span, groups = weigh(device, product, best, matrices)
  return prelude.defines(macros) .. prelude.defines(best.macros), span, groups
end

---@param device gpu.op.Tuning
---@param product gpu.matmul.Product
---@param count integer
---@return string macros
---@return integer span
---@return integer groups
local function planDots(device, product, count)
  local left, right, inner = product.left, product.right, product.inner
  local alongInner = runsAlongInner(left.outer >= right.outer and left or right)
  -- Each number of lanes that share a sum is a kernel, so there are few.
  -- Across the inner axis, 32 neighbours must read together.
  local levels = inner < 32 and 0 or (inner < 512 or not alongInner) and 2 or 5
  local lanes = 2 ^ levels
  local vectors = loadsQuads(product, "left", true) and loadsQuads(product, "right", true)
  local macros = prelude.defines {
    THREADS = DOT_THREADS,
    LEVELS = levels,
    ALONG_INNER = alongInner,
    VECTORS = vectors,
  }
  local wanted = device.processors * BUSY_DOTS / (count * lanes)
  local span, parts = cut(inner, wanted, MIN_DOT_TERMS * lanes, MAX_TERMS * lanes)
  return macros, span, math.ceil(count * parts * lanes / DOT_THREADS)
end

---@param batch gpu.matmul.BatchAxis[]
---@return integer[]
local function packBatch(batch)
  local words = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }
  for place, axis in ipairs(batch) do
    words[3 * place - 2], words[3 * place - 1], words[3 * place] =
      axis.length, axis.left, axis.right
  end
  return words
end

---@param device gpu.op.Tuning
---@param product gpu.matmul.Product
---@param count integer
---@param thin boolean
---@return integer
local function countLaunches(device, product, count, thin)
  local most = device.launchTerms
    or device.family == "nvidia" and device.processors * PROCESSOR_LAUNCH_TERMS
    or LAUNCH_TERMS
  local cost = (thin or product.type.size == 8) and DEAR_TERM or 1
  return math.min(math.ceil(count / most * product.inner * cost), MAX_LAUNCHES)
end

---The launches of one kernel, and what follows them.
---@class gpu.matmul.Plan
---@field product gpu.matmul.Product
---@field kernel gpu.Kernel
---@field launches integer
---@field groups integer in each
---@field span integer the length of a part of the inner axis
---@field batch integer[] as the shaders take it
---@field addition gpu.matmul.Plan? adds up the parts, if there are several

---Adding up parts is a product too: a row of ones by a matrix with a row for each part.
---@param t gpu.Type
---@param parts integer
---@param count integer
---@return gpu.matmul.Product
local function additionOf(t, parts, count)
  local ones = { type = sumType(t), alignment = 16, outer = 1, outerStride = 0, innerStride = 0 }
  local rows = { type = sumType(t), alignment = 16, outer = count, innerStride = count }
  rows.outerStride = count > 1 and 1 or 0
  return { left = ones, right = rows, inner = parts, batch = {}, type = t }
end

---@param ctx gpu.Context
---@param product gpu.matmul.Product none of whose sizes is 0
---@param count integer the elements of its result
---@return gpu.matmul.Plan
function products.plan(ctx, product, count)
  local device, left, right = tuning.of(ctx), product.left, product.right
  -- Such shapes would leave most of a tile empty.
  local thin = math.min(left.outer, right.outer) <= 2 or left.outer * right.outer <= 100
  local macros, span, groups = (thin and planDots or planTiles)(device, product, count)
  local parts = math.ceil(product.inner / span)
  local launches = math.min(countLaunches(device, product, count, thin), groups)
  local stored = parts > 1 and sumType(product.type) or product.type
  return {
    product = product,
    kernel = kernelOf(
      ctx,
      thin and "dots.comp" or "tiles.comp",
      macros,
      left.type,
      right.type,
      stored
    ),
    launches = launches,
    groups = math.ceil(groups / launches),
    span = span,
    batch = packBatch(product.batch),
    addition = parts > 1 and products.plan(ctx, additionOf(product.type, parts, count), count)
      or nil,
  }
end

---@param ctx gpu.Context
---@param plan gpu.matmul.Plan
---@param a gpu.Buffer
---@param b gpu.Buffer
---@param result gpu.Buffer dense, and aligned to 16 bytes
---@return gpu.Buffer result
function products.queue(ctx, plan, a, b, result)
  local left, right, addition = plan.product.left, plan.product.right, plan.addition
  local sums = result
  if addition then
    sums = ctx:empty(addition.product.right.type, addition.product.inner * result.count)
  end
  for launch = 0, plan.launches - 1 do
    -- stylua: ignore
    plan.kernel:dispatch(plan.groups, a, b, sums, left.outer, right.outer, plan.product.inner,
      plan.span + launch * SPAN_LIMIT, left.outerStride, right.outerStride, left.innerStride,
      right.innerStride, plan.batch)
  end
  if addition then
    products.queue(ctx, addition, ctx:empty(sums.type, 1):fill(1), sums, result)
  end
  return result
end

return products
