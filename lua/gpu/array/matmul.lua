-- NumPy's matmul: from two views to a batch of matrix products.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local products = require "gpu.array.products"
local promotion = require "gpu.types.promotion"
local tuning = require "gpu.primitives.tuning"

local matmul = {}

local MAX_COUNT = 2 ^ 32 - 1
local MAX_REMEMBERED = 256

---An argument as a batch of matrices. A vector is one row on the left, one column on the right.
---@class gpu.array.Matrices: gpu.array.Side
---@field isVector boolean
---@field inner integer
---@field batchShape integer[]
---@field batchStrides integer[]

---@param x gpu.Buffer
---@param name "a"|"b"
---@return gpu.array.Matrices
local function asMatrices(x, name)
  local shape, strides = x.shape, x:strides()
  local rank = #shape
  for axis = 1, rank do
    strides[axis] = shape[axis] == 1 and 0 or strides[axis]
  end
  local inner = name == "a" and rank or math.max(rank - 1, 1)
  local outer = name == "a" and rank - 1 or inner + 1
  local matrices = {
    type = common.scalarType(x, name),
    alignment = core.alignment(x),
    isVector = rank == 1,
    outer = shape[outer] or 1,
    outerStride = strides[outer] or 0,
    inner = shape[inner],
    innerStride = strides[inner],
    batchShape = shape,
    batchStrides = strides,
  }
  shape[inner], shape[outer], strides[inner], strides[outer] = nil, nil, nil, nil
  return matrices
end

---The batch's axes, the fastest first, merged where both sides step evenly through two of them.
---@param shape integer[]
---@param left gpu.array.Matrices
---@param right gpu.array.Matrices
---@return gpu.array.BatchAxis[]
local function mergeBatch(shape, left, right)
  local axes = {}
  for back = 0, #shape - 1 do
    local length, last = shape[#shape - back], axes[#axes]
    local leftStride = left.batchStrides[#left.batchStrides - back] or 0
    local rightStride = right.batchStrides[#right.batchStrides - back] or 0
    if
      last
      and leftStride == last.length * last.left
      and rightStride == last.length * last.right
    then
      last.length = last.length * length
    elseif length > 1 then
      axes[#axes + 1] = { length = length, left = leftStride, right = rightStride }
    end
  end
  return axes
end

---Matrices that lie one below another and share their right side are one tall matrix.
---@param batch gpu.array.BatchAxis[]
---@param left gpu.array.Side
local function stackRows(batch, left)
  local axis = batch[1]
  if
    axis
    and axis.right == 0
    and (left.outer == 1 or axis.left == left.outer * left.outerStride)
  then
    left.outerStride = left.outer == 1 and axis.left or left.outerStride
    left.outer = left.outer * axis.length
    table.remove(batch, 1)
  end
end

---A dense view from the first element on, since a launch would copy any other.
---@param x gpu.Buffer
---@return gpu.Buffer
local function underlying(x)
  if x:isDense() then
    return x
  end
  local layout = x:layout()
  local extent = math.min(layout:extent(), MAX_COUNT)
  return call.hold(x:view(core.layout.new({ extent }, { 1 }, layout:offset())))
end

---@param a gpu.Buffer
---@param b gpu.Buffer
---@param reason string
local function refuseShapes(a, b, reason)
  local first, second = common.shapeText(a.shape), common.shapeText(b.shape)
  check.fail("argument", "matmul cannot multiply the shapes %s and %s: %s", first, second, reason)
end

---What follows from how two arguments look.
---@class gpu.array.Multiplication: gpu.array.Product
---@field shape integer[] of the result
---@field plan gpu.array.Plan?

---@param a gpu.Buffer
---@param b gpu.Buffer
---@return gpu.array.Multiplication
local function analyse(a, b)
  local left, right = asMatrices(a, "a"), asMatrices(b, "b")
  if left.inner ~= right.inner then
    refuseShapes(a, b, ("the inner sizes %.0f and %.0f differ"):format(left.inner, right.inner))
  end
  local shape = promotion.broadcast(left.batchShape, right.batchShape)
    or refuseShapes(a, b, "the axes before the last two do not broadcast")
  ---@cast shape integer[]
  local batch = mergeBatch(shape, left, right)
  shape[#shape + 1] = not left.isVector and left.outer or nil
  shape[#shape + 1] = not right.isVector and right.outer or nil
  shape[1] = shape[1] or 1
  stackRows(batch, left)
  local t = promotion.common({ left.type, right.type }, a.context)
  return { left = left, right = right, inner = left.inner, batch = batch, type = t, shape = shape }
end

---Goes down a tree of tables by all that `analyse` sees of a view.
---@param node table
---@param x gpu.Buffer
---@param name string
---@return table
local function descend(node, x, name)
  if core.counting(x) then
    check.fail("unsupported", "matmul does not take a counted view, and %s is one", name)
  end
  local shape, strides = x.shape, x:strides()
  node = common.branch(common.branch(node, x.type), math.min(core.alignment(x), 16))
  for axis = 1, #shape do
    node = common.branch(common.branch(node, shape[axis]), strides[axis])
  end
  return node
end

---Planning takes longer than a small product does, so it is remembered.
---@param ctx gpu.Context
---@param a gpu.Buffer
---@param b gpu.Buffer
---@return gpu.array.Multiplication
local function recall(ctx, a, b)
  local memory = common.branch(tuning.of(ctx).kernels, matmul)
  if not memory.tree or memory.count == MAX_REMEMBERED then
    memory.tree, memory.count = {}, 0
  end
  local node = descend(descend(memory.tree, a, "a"), b, "b")
  if not node.found then
    memory.count = memory.count + 1
    node.found = analyse(a, b)
  end
  return node.found
end

---@param ctx gpu.Context
---@param a gpu.Buffer
---@param b gpu.Buffer
---@return gpu.Buffer
local function multiply(ctx, a, b)
  local product = recall(ctx, a, b)
  local result = call.result(ctx:empty(product.type, product.shape))
  if product.inner == 0 or result.count == 0 then
    return result:fill(product.type.name ~= "bool" and 0)
  end
  product.plan = product.plan or products.plan(ctx, product, result.count)
  products.queue(ctx, product.plan, underlying(a), underlying(b), result)
  return result
end

---@param a gpu.Buffer
---@param b gpu.Buffer
---@param extra nil
---@return gpu.Buffer
function matmul.matmul(a, b, extra)
  check.noFurther("matmul", extra)
  local ctx = check.buffer(a, "a").context
  return call.run(multiply, ctx, a, check.buffer(b, "b", ctx))
end

return matmul
