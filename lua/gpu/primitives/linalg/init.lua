-- NumPy's solvers: their rules for shapes and types, from any views to batches of rank 3.
local check = require "gpu.check"
local cholesky = require "gpu.primitives.linalg.cholesky"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local kernels = require "gpu.primitives.linalg.kernels"
local lu = require "gpu.primitives.linalg.lu"
local promotion = require "gpu.types.promotion"
local qr = require "gpu.primitives.linalg.qr"
local types = require "gpu.types"

local linalg = {}

local F32 = types.get "f32"

---As in NumPy, an integer of any width asks for the default float.
---@param ctx gpu.Context
---@param ... gpu.Buffer
---@return gpu.linalg.Plan
local function planOf(ctx, ...)
  for _, x in ipairs { ... } do
    if not promotion.isFloat(x.type) or x.type.size == 8 then
      return kernels.plan(ctx, promotion.defaultFloat(ctx))
    end
  end
  return kernels.plan(ctx, F32)
end

---@param owner string
---@param a gpu.Buffer
---@param form "square"?
---@return integer[] batch the lengths of the axes before the last two
---@return integer rows
---@return integer columns
local function split(owner, a, form)
  local batch = a.shape
  local columns, rows = table.remove(batch), table.remove(batch)
  if not rows or form and rows ~= columns then
    local message = "a of %s must be a %smatrix or a batch of them, got the shape %s"
    check.fail("argument", message, owner, form and "square " or "", frame.shapeText(a.shape))
  end
  return batch, rows, columns
end

---@param batch integer[]
---@param rows integer?
---@param columns integer?
---@return integer[]
local function shapeOf(batch, rows, columns)
  local shape = check.copy(batch)
  shape[#shape + 1] = rows
  shape[#shape + 1] = columns
  return shape
end

---An operand in the plan's type, with one axis for the batch. It is a copy only if it must be.
---@param plan gpu.linalg.Plan
---@param x gpu.Buffer
---@param batch integer[] to which it is broadcast
---@param rows integer
---@param columns integer
---@return gpu.Buffer
local function stack(plan, x, batch, rows, columns)
  local shape, axes = shapeOf(batch, rows, columns), {}
  for axis = 1, #batch do
    axes[axis] = axis
  end
  x = (x.type == plan.type and x or x:astype(plan.type)):broadcast(shape)
  local isEven = #core.mergeAxes(shape, { x:strides() }, axes) <= 1
  return (isEven and x or x:clone()):reshape { x.count / rows / columns, rows, columns }
end

---Where to compute a result that is not empty: a dense batch of rank 3.
---@param result gpu.Buffer
---@param rows integer
---@param columns integer
---@return gpu.Buffer
local function target(result, rows, columns)
  local shape = { result.count / rows / columns, rows, columns }
  return result:isDense() and result:reshape(shape) or result.context:empty(result.type, shape)
end

---@param result gpu.Buffer
---@param computed gpu.Buffer its `target`
local function deliver(result, computed)
  if not result:isDense() then
    result:write(computed:reshape(result.shape))
  end
end

---A function of `a` and right sides `b`, which are one vector only if they have rank 1.
---@param owner string
---@param form "square"?
---@param run fun(plan: gpu.linalg.Plan, a: gpu.Buffer, b: gpu.Buffer, result: gpu.Buffer)
---@return fun(ctx: gpu.Context, a: gpu.Buffer, b: gpu.Buffer, options: gpu.OutOptions): gpu.Buffer
local function ofSystems(owner, form, run)
  return function(ctx, a, b, options)
    local _, rows, columns = split(owner, a, form)
    local isVector = #b.shape == 1
    local sides = isVector and b:reshape { b.count, 1 } or b
    local _, height, count = split(owner, sides)
    local plan, batch = planOf(ctx, a, b), core.broadcast({ a, sides }, 2)
    if height ~= rows or not batch then
      local reason = batch and ("a has %.0f rows, but b has %.0f"):format(rows, height)
        or "the axes before the last two do not broadcast"
      frame.refuseShapes(owner, a, b, reason)
    end
    ---@cast batch integer[]
    local shape = shapeOf(batch, columns, not isVector and count or nil)
    local result = frame.output(ctx, options.out, "out", plan.type, shape)
    if result.count == 0 or rows == 0 then
      return result:fill(0)
    end
    local x = target(result, columns, count)
    run(plan, stack(plan, a, batch, rows, columns), stack(plan, sides, batch, rows, count), x)
    deliver(result, x)
    return result
  end
end

---A function from square matrices to others of their shape.
---@param owner string
---@param run fun(plan: gpu.linalg.Plan, a: gpu.Buffer, result: gpu.Buffer)
---@return fun(ctx: gpu.Context, a: gpu.Buffer, options: gpu.OutOptions): gpu.Buffer
local function ofSquares(owner, run)
  return function(ctx, a, options)
    local plan, batch, order = planOf(ctx, a), split(owner, a, "square")
    local result = frame.output(ctx, options.out, "out", plan.type, a.shape)
    if result.count > 0 then
      local x = target(result, order, order)
      run(plan, stack(plan, a, batch, order, order), x)
      deliver(result, x)
    end
    return result
  end
end

linalg.solve = ofSystems("solve", "square", lu.solve)
linalg.lstsq = ofSystems("lstsq", nil, qr.leastSquares)
linalg.cholesky = ofSquares("cholesky", cholesky)
linalg.inv = ofSquares("inv", function(plan, a, result)
  lu.solve(plan, a, nil, result)
end)

---@param ctx gpu.Context
---@param a gpu.Buffer
---@param options gpu.OutOptions
---@return gpu.Buffer
function linalg.det(ctx, a, options)
  local plan, batch, order = planOf(ctx, a), split("det", a, "square")
  local result = frame.output(ctx, options.out, "out", plan.type, batch[1] and batch or { 1 })
  if a.count == 0 then
    return result:fill(1)
  end
  local x = target(result, 1, 1)
  lu.determinant(plan, stack(plan, a, batch, order, order), x)
  deliver(result, x)
  return result
end

---@param ctx gpu.Context
---@param a gpu.Buffer
---@param options gpu.QrOptions
---@return gpu.Buffer q
---@return gpu.Buffer r
function linalg.qr(ctx, a, options)
  local plan, batch, rows, columns = planOf(ctx, a), split("qr", a)
  local count = math.min(rows, columns)
  local q = frame.output(ctx, options.out, "out", plan.type, shapeOf(batch, rows, count))
  local r = frame.output(ctx, options.outR, "outR", plan.type, shapeOf(batch, count, columns))
  if a.count > 0 then
    local left, right = target(q, rows, count), target(r, count, columns)
    qr.factor(plan, stack(plan, a, batch, rows, columns), left, right)
    deliver(q, left)
    deliver(r, right)
  end
  return q, r
end

return linalg
