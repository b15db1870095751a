-- sum, min, max, mean, any, all and dot, with NumPy's types, of a buffer or of a fused source.
local cache = require "gpu.op.cache"
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local reduction = require "gpu.primitives.reduction"
local tracing = require "gpu.array.tracing"
local types = require "gpu.types"

local reductions = {}

local BOOL, F64 = types.get "bool", types.get "f64"

local OPERATIONS =
  { sum = "sum", mean = "sum", dot = "sum", min = "min", max = "max", any = "max", all = "min" }

local DIVIDE = '#include "array/math/divide.glsl"\n'

---@param name string a reduction's
---@param t gpu.Type of its elements
---@param ctx gpu.Context? see `promotion.common`
---@return gpu.Type
function reductions.resultType(name, t, ctx)
  if name == "sum" then
    return types.get(types.info(t).sum)
  elseif name == "mean" then
    return promotion.isFloat(t) and t or promotion.defaultFloat(ctx)
  end
  return (name == "any" or name == "all") and BOOL or t
end

---Methods, by their name and the types of their result and their accumulator.
local methods = {}

---A sum or a mean is taken in the type of `out`, if there is one.
---@param ctx gpu.Context
---@param name string
---@param t gpu.Type
---@param out any
---@return gpu.reduction.Method
local function methodOf(ctx, name, t, out)
  local op, result = OPERATIONS[name], reductions.resultType(name, t, ctx)
  if out ~= nil and op == "sum" then
    result = common.combinedType(op, name == "mean" and result or t, out, "out")
  end
  local value = promotion.accumulator(t, result)
  local byValue = common.branch(common.branch(methods, name), result)
  if not byValue[value] then
    local method = { name = name, op = op, value = value, result = result, output = result }
    if name == "mean" then
      method.finish = "gpu_divide(total, Value(count))"
      method.header = value == F64 and "#define GPU_DOUBLE\n" .. DIVIDE or DIVIDE
    end
    byValue[value] = method
  end
  return byValue[value]
end

local function runSource(name, source, arguments, options)
  options = reduction.options(options, name)
  local place = 1
  while not source.parameters[place].isBuffer do
    place = place + 1
  end
  local method = methodOf(arguments[place].context, name, source.type, options.out)
  return reduction.run(method, source, arguments, options)
end

---Reduces what a source computes, in one pass over its buffers.
---@param name "sum"|"min"|"max"|"mean"|"any"|"all"|"dot"
---@param source gpu.reduction.Source
---@param arguments any[] one for each of its parameters; the list is taken over
---@param options any the user's
---@return gpu.Buffer
function reductions.ofSource(name, source, arguments, options)
  return call.run(runSource, name, source, arguments, options)
end

local function runBuffer(name, x, options)
  options = reduction.options(options, name)
  local ctx, t = check.buffer(x, "x").context, common.scalarType(x, "x")
  return reduction.run(methodOf(ctx, name, t, options.out), reduction.plain(t), { x }, options)
end

for name in ("sum min max mean any all"):gmatch "%S+" do
  reductions[name] = function(x, options, extra)
    check.noFurther(name, extra)
    if type(x) == "table" and tracing.isTraced(x) then
      return tracing.methods[name](x, options)
    end
    return call.run(runBuffer, name, x, options)
  end
end

---@param ctx gpu.Context
---@param a gpu.Type
---@param b gpu.Type
---@param sum gpu.Type? that of `out`
---@return gpu.reduction.Source
local function describeProduct(ctx, a, b, sum)
  local t = promotion.common({ a, b }, ctx)
  -- It multiplies in the type in which it adds, unless that is a narrower float than the operands'.
  t = sum and not (promotion.isFloat(t) and sum.size < t.size) and sum or t
  local seen = types.info(t).seen
  return {
    parameters = {
      { name = "x", type = a, isBuffer = true },
      { name = "y", type = b, isBuffer = true },
    },
    value = t == BOOL and "x && y" or ("%s(x) * %s(y)"):format(seen, seen),
    type = t,
  }
end

local productOf = cache.of(describeProduct)

local DOT_OPTIONS = { out = "any" }

---@param x gpu.Buffer
---@param y gpu.Buffer
---@param options table?
---@param extra nil
---@return gpu.Buffer
function reductions.dot(x, y, options, extra)
  check.noFurther("dot", extra)
  if tracing.isTraced(x) or tracing.isTraced(y) then
    return tracing.methods.dot(x, y, options)
  end
  core.check(x, "Buffer", "x")
  common.checkRank1(x, "x")
  common.checkShape(x.context, y, "y", x.count)
  options = check.options(options, DOT_OPTIONS, "dot")
  local ctx, a, b = x.context, common.scalarType(x, "x"), common.scalarType(y, "y")
  local out = options.out
  local sum = out ~= nil and common.combinedType("sum", promotion.common { a, b }, out, "out")
  local source = productOf(ctx, a, b, sum or nil)
  return reductions.ofSource("dot", source, { x, y }, options)
end

return reductions
