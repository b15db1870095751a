-- Householder QR, and least squares by it. Every view is a batch of rank 3.
local blocks = require "gpu.primitives.linalg.blocks"
local cache = require "gpu.op.cache"
local kernels = require "gpu.primitives.linalg.kernels"
local matmul = require "gpu.primitives.matmul"
local operands = require "gpu.primitives.matmul.operands"

local qr = {}

local part, transpose = blocks.part, blocks.transpose

-- Rounds magnitudes down to powers of two, by which a division is exact. Zero becomes a tiny one.
local powerKernel = cache.body(function(_, t)
  local header = (t.size == 8 and "#define GPU_DOUBLE\n" or "") .. '#include "array/math/real.glsl"'
  local body = "x = gpu_fromBits(max(gpu_magnitude(x) & ~(GPU_HIDDEN_BIT - 1), GPU_HIDDEN_BIT));"
  return ("inout %s x"):format(t.name), body, { header = header, name = "qr" }
end)

---A = Q R S, where Q is the product of the reflections I - v v'.
---@class gpu.linalg.Factors
---@field r gpu.Buffer R is its upper triangle
---@field vectors gpu.Buffer a column for each v
---@field scales gpu.Buffer a row, which is the diagonal of S

---Applies some reflections at once, as I - V T V'. The inverse of T is the triangle of V' V with
---ones on its diagonal (Joffrain et al., "Accumulating Householder transformations,
---revisited", 2006).
---@param plan gpu.linalg.Plan
---@param vectors gpu.Buffer
---@param first integer
---@param last integer
---@param x gpu.Buffer
---@param side "lower"|"upper" the lower triangle takes them in order, and the upper in reverse
local function reflect(plan, vectors, first, last, x, side)
  local _, rows, columns = blocks.sizes(x)
  local v, rest = part(vectors, first, rows, first, last), part(x, first, rows, 0, columns)
  local across = transpose(v)
  local gram, weights = across:matmul(v), across:matmul(rest)
  blocks.substitute(plan, gram, weights, side, "unit")
  matmul.subtract(plan.context, rest, v, weights)
  gram:close()
  weights:close()
end

---@param plan gpu.linalg.Plan
---@param panel gpu.Buffer
---@param vectors gpu.Buffer
local function factorPanel(plan, panel, vectors)
  local ctx, kernel = plan.context, kernels.get(plan, "reflect", "triangle").reflect
  local matrices, height, width = blocks.sizes(panel)
  local parts = math.min(math.ceil(height / plan.threads / plan.partRows), plan.mostParts)
  local shape = { matrices, parts + 1, plan.reflections }
  local earlier, later = ctx:empty(plan.type, shape), ctx:empty(plan.type, shape)
  local steps, vectorsSteps = panel:strides(), vectors:strides()
  for round = 0, parts > 1 and width or 0 do
    -- stylua: ignore
    kernel:dispatch(matrices * parts, panel, vectors, earlier, later, steps, vectorsSteps, matrices,
      height, width, parts, round, parts > 1 and round or width)
    earlier, later = later, earlier
  end
  earlier:close()
  later:close()
end

---Stores Q' x in x.
---@param plan gpu.linalg.Plan
---@param vectors gpu.Buffer
---@param x gpu.Buffer
local function applyTranspose(plan, vectors, x)
  local count = vectors.shape[3]
  for first = 0, count - 1, plan.widest do
    reflect(plan, vectors, first, math.min(first + plan.widest, count), x, "lower")
  end
end

---Stores Q x in x.
---@param plan gpu.linalg.Plan
---@param vectors gpu.Buffer
---@param x gpu.Buffer
---@param isIdentity boolean? if so, a reflection changes no column before its own
local function apply(plan, vectors, x, isIdentity)
  local count = vectors.shape[3]
  for first = (count - 1) - (count - 1) % plan.widest, 0, -plan.widest do
    local changed = isIdentity and x:slice(2, first, count - first) or x
    reflect(plan, vectors, first, math.min(first + plan.widest, count), changed, "upper")
  end
end

---@param plan gpu.linalg.Plan
---@param a gpu.Buffer
---@return gpu.linalg.Factors
local function factor(plan, a)
  local matrices, rows, columns = blocks.sizes(a)
  local count, work =
    math.min(rows, columns), blocks.byColumns(plan, matrices, rows, columns):write(a)
  local lines = transpose(work)
  local scales = powerKernel(plan.context, plan.type)(lines:abs():max { axis = 2, keep = true })
  lines:divide(scales, { out = lines })
  local vectors = blocks.byColumns(plan, matrices, rows, count):fill(0)
  blocks.recurse(count, plan.reflections, plan.widest, function(first, last)
    factorPanel(plan, part(work, first, rows, first, last), part(vectors, first, rows, first, last))
  end, function(first, middle, last)
    reflect(plan, vectors, first, middle, work:slice(2, middle, last - middle), "lower")
  end)
  if columns > count then
    applyTranspose(plan, vectors, work:slice(2, count, columns - count))
  end
  return { r = work:slice(1, 0, count), vectors = vectors, scales = transpose(scales) }
end

---@param plan gpu.linalg.Plan
---@param a gpu.Buffer
---@param q gpu.Buffer
---@param r gpu.Buffer
function qr.factor(plan, a, q, r)
  local factors = factor(plan, a)
  local work = blocks.fillIdentity(blocks.byColumns(plan, blocks.sizes(q)))
  apply(plan, factors.vectors, work, true)
  q:write(work)
  factors.r:multiply(factors.scales):triu { out = r }
end

---Makes the wait raise `singular` if the columns are dependent to within their rounding errors,
---which grow with the root of the terms that are added in a row.
---@param plan gpu.linalg.Plan
---@param factors gpu.linalg.Factors
local function checkRank(plan, factors)
  local matrices, rows, order = blocks.sizes(factors.vectors)
  local r, inverse = factors.r, blocks.fillIdentity(blocks.byColumns(plan, matrices, order, order))
  blocks.substitute(plan, r, inverse, "upper")
  local tolerance = 4 * plan.type.epsilon * (2 + math.sqrt(math.min(rows, operands.MAX_TERMS)))
  -- stylua: ignore
  kernels.get(plan, "rank").rank:dispatch(math.ceil(matrices * order / plan.threads), r, inverse,
    r:strides(), inverse:strides(), matrices, order, tolerance)
end

---With fewer equations than unknowns, A' = Q R S, and the shortest solution is Q y for S R' y = b.
---@param plan gpu.linalg.Plan
---@param a gpu.Buffer
---@param b gpu.Buffer
---@param result gpu.Buffer
function qr.leastSquares(plan, a, b, result)
  local matrices, rows, columns = blocks.sizes(a)
  local factors = factor(plan, rows < columns and transpose(a) or a)
  checkRank(plan, factors)
  local work = blocks.byColumns(plan, matrices, math.max(rows, columns), b.shape[3])
  local top, scales = work:slice(1, 0, math.min(rows, columns)), transpose(factors.scales)
  if rows < columns then
    work:fill(0)
    blocks.substitute(plan, transpose(factors.r), b:divide(scales, { out = top }), "lower")
    apply(plan, factors.vectors, work)
    result:write(work)
  else
    applyTranspose(plan, factors.vectors, work:write(b))
    blocks.substitute(plan, factors.r, top, "upper")
    top:divide(scales, { out = result })
  end
end

return qr
