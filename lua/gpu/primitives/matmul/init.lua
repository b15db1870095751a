-- NumPy's matmul: from two views to a batch of matrix products.
local cache = require "gpu.op.cache"
local check = require "gpu.check"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local products = require "gpu.primitives.matmul.plan"
local promotion = require "gpu.types.promotion"

local matmul = {}

---An argument's matrices. A vector is one row on the left, and one column on the right.
---@param x gpu.Buffer
---@param isLeft boolean
---@return gpu.matmul.Side
---@return integer inner
---@return boolean isVector
local function sideOf(x, isLeft)
  local shape, strides = core.broadcast({ x }, 0)
  ---@cast shape integer[]
  local inner = isLeft and #shape or math.max(#shape - 1, 1)
  local outer = isLeft and inner - 1 or inner + 1
  local side = { type = x.type, alignment = core.alignment(x), outer = shape[outer] or 1 }
  side.outerStride, side.innerStride = strides[1][outer] or 0, strides[1][inner]
  return side, shape[inner], #shape == 1
end

---Merges the batch's axes. Matrices that lie one below another and share their right side then
---become one tall matrix.
---@param shape integer[]
---@param strides integer[][]
---@param left gpu.matmul.Side
---@return gpu.matmul.BatchAxis[]
local function batchOf(shape, strides, left)
  local all, batch = {}, {}
  for axis = 1, #shape do
    all[axis] = axis
  end
  shape, strides = core.mergeAxes(shape, strides, all)
  for axis = #shape, 1, -1 do
    batch[#batch + 1] = { length = shape[axis], left = strides[1][axis], right = strides[2][axis] }
  end
  local axis = batch[1]
  local follows = axis and (left.outer == 1 or axis.left == left.outer * left.outerStride)
  if follows and axis.right == 0 then
    left.outerStride = left.outer == 1 and axis.left or left.outerStride
    left.outer = left.outer * axis.length
    table.remove(batch, 1)
  end
  return batch
end

---@param a gpu.Buffer
---@param b gpu.Buffer
---@param reason string
local function refuseShapes(a, b, reason)
  local first, second = frame.shapeText(a.shape), frame.shapeText(b.shape)
  check.fail("argument", "matmul cannot multiply the shapes %s and %s: %s", first, second, reason)
end

---@class gpu.matmul.Multiplication: gpu.matmul.Product
---@field shape integer[] of the result
---@field plan gpu.matmul.Plan?

---@type fun(ctx: gpu.Context, layouts: string, ...: gpu.Buffer): gpu.matmul.Multiplication
local analyse = cache.tuned(function(ctx, _, a, b)
  local left, inner, leftIsVector = sideOf(a, true)
  local right, rightInner, rightIsVector = sideOf(b, false)
  if inner ~= rightInner then
    refuseShapes(a, b, ("the inner sizes %.0f and %.0f differ"):format(inner, rightInner))
  end
  local shape, strides = core.broadcast({ a, b }, 2)
  if not shape then
    refuseShapes(a, b, "the axes before the last two do not broadcast")
  end
  ---@cast shape integer[]
  local rows, batch = left.outer, batchOf(shape, strides, left)
  shape[#shape + 1] = not leftIsVector and rows or nil
  shape[#shape + 1] = not rightIsVector and right.outer or nil
  shape[1] = shape[1] or 1
  local t = promotion.common({ left.type, right.type }, ctx)
  return { left = left, right = right, inner = inner, batch = batch, type = t, shape = shape }
end, 1)

---@param ctx gpu.Context
---@param a gpu.Buffer
---@param b gpu.Buffer
---@param options { out: gpu.Buffer? }
---@return gpu.Buffer
function matmul.matmul(ctx, a, b, options)
  local product, out = analyse(ctx, core.layoutKey(a, b), a, b), options.out
  local result = frame.output(ctx, out, "out", product.type, product.shape)
  local count = result.count
  if product.inner == 0 or count == 0 then
    return result:fill(product.type.name ~= "bool" and 0)
  end
  product.plan = product.plan or products.plan(ctx, product, count)
  -- The shaders store 16 bytes at a time.
  if out and not (out:isDense() and core.alignment(out) >= 16) then
    return out:write(products.queue(ctx, product.plan, a, b, ctx:empty(product.type, count)))
  end
  return products.queue(ctx, product.plan, a, b, result)
end

return matmul
