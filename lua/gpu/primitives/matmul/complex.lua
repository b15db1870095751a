-- A product of complex matrices as one product of real ones, with as many multiplications. The
-- larger operand is read as pairs of reals, and the smaller is rewritten to suit that.
local cache = require "gpu.op.cache"
local promotion = require "gpu.types.promotion"

local BODIES = {
  -- An element's real part meets the first row, and its imaginary part the second.
  rotate = { "in $C z, out $C first, out $C second", "first = z; second = z.yx; second.x = -z.y;" },
  split = { "in $C z, out $R first, out $R second", "first = z.x; second = z.y;" },
  join = {
    "out $C z, in $C first, in $C second",
    "z.x = first.x - second.y; z.y = first.y + second.x;",
  },
}

---@type fun(ctx: gpu.Context, name: string, t: gpu.Type): gpu.Kernel
local kernelOf = cache.body(function(_, name, t)
  local names = { C = t.name, R = promotion.part(t).name }
  return BODIES[name][1]:gsub("%$(%u)", names), BODIES[name][2], { name = "matmul " .. name }
end)

---@param x gpu.Buffer
---@param rowFactor number
---@param columnFactor number
---@return integer[] shape that of `x`, with its last two axes scaled
local function scaled(x, rowFactor, columnFactor)
  local shape = x.shape
  shape[#shape - 1], shape[#shape] = shape[#shape - 1] * rowFactor, shape[#shape] * columnFactor
  return shape
end

---The same matrices with the two parts of each element side by side.
---@param x gpu.Buffer
---@return gpu.Buffer
local function asReals(x)
  local dense = x:isDense() and x or x:clone()
  return dense:reinterpret(promotion.part(x.type)):reshape(scaled(x, 1, 2))
end

---Runs a body over `z` and the two halves of each row of `rows`.
---@param name string
---@param z gpu.Buffer
---@param rows gpu.Buffer
---@return gpu.Buffer rows
local function withHalves(name, z, rows)
  local shape = z.shape
  local columns = shape[#shape]
  kernelOf(z.context, name, z.type)(z, rows:slice(-1, 0, columns), rows:slice(-1, columns, columns))
  return rows
end

---@param a gpu.Buffer
---@param b gpu.Buffer
---@param result gpu.Buffer dense, complex and not empty
---@return gpu.Buffer result
return function(a, b, result)
  local ctx, t, shape = result.context, result.type, result.shape
  a, b = a.type == t and a or a:astype(t), b.type == t and b or b:astype(t)
  local batchRank = math.max(#a.shape, #b.shape, 2) - 2
  a = #a.shape == 1 and a:expandDims(0) or a
  b = #b.shape == 1 and b:expandDims(1) or b
  shape[batchRank + 1], shape[batchRank + 2] = a.shape[#a.shape - 1], b.shape[#b.shape]
  local matrices = result:reshape(shape)
  if b.count <= a.count + result.count then
    local rows = withHalves("rotate", b, ctx:empty(t, scaled(b, 1, 2)))
    asReals(a):matmul(asReals(rows):reshape(scaled(b, 2, 2)), { out = asReals(matrices) })
  else
    local parts = withHalves("split", a, ctx:empty(promotion.part(t), scaled(a, 1, 2)))
    local halves = parts:reshape(scaled(a, 2, 1)):matmul(asReals(b))
    withHalves("join", matrices, halves:reinterpret(t):reshape(scaled(matrices, 1, 2)))
  end
  return result
end
