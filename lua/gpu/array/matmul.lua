-- NumPy's matmul: from two views to a batch of matrix products.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local products = require "gpu.array.products"
local promotion = require "gpu.array.promotion"

local matmul = {}

local MAX_COUNT = 2 ^ 32 - 1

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
  if core.counting(x) then
    check.fail("unsupported", "matmul does not take a counted view, and %s is one", name)
  end
  common.scalarType(x, name)
  local shape, strides = x.shape, x:strides()
  local rank = #shape
  for axis = 1, rank do
    strides[axis] = shape[axis] == 1 and 0 or strides[axis]
  end
  local inner = name == "a" and rank or math.max(rank - 1, 1)
  local outer = name == "a" and rank - 1 or inner + 1
  local matrices = {
    buffer = x,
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
    if last and leftStride == last.length * last.left and rightStride == last.length * last.right then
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
  if axis and axis.right == 0 and (left.outer == 1 or axis.left == left.outer * left.outerStride) then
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

---@param a gpu.Buffer
---@param b gpu.Buffer
---@return gpu.Buffer
local function multiply(a, b)
  local ctx, left, right = a.context, asMatrices(a, "a"), asMatrices(b, "b")
  if left.inner ~= right.inner then
    refuseShapes(a, b, ("the inner sizes %.0f and %.0f differ"):format(left.inner, right.inner))
  end
  local shape = promotion.broadcast(left.batchShape, right.batchShape)
  if not shape then
    return refuseShapes(a, b, "the axes before the last two do not broadcast") --[[@as any]]
  end
  local batch = mergeBatch(shape, left, right)
  shape[#shape + 1] = not left.isVector and left.outer or nil
  shape[#shape + 1] = not right.isVector and right.outer or nil
  shape[1] = shape[1] or 1

  local result = call.result(ctx:empty(promotion.common { a.type, b.type }, shape))
  if result.count == 0 or left.inner == 0 then
    return result:fill(result.type.name ~= "bool" and 0)
  end
  stackRows(batch, left)
  left.buffer, right.buffer = underlying(a), underlying(b)
  products.queue(ctx, { left = left, right = right, inner = left.inner, batch = batch }, result)
  return result
end

---@param a gpu.Buffer
---@param b gpu.Buffer
---@return gpu.Buffer
function matmul.matmul(a, b)
  check.buffer(b, "b", check.buffer(a, "a").context)
  return call.run(multiply, a, b)
end

return matmul
