-- sum, min, max, mean, any, all and dot, with NumPy's types, of a buffer or of a fused source.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local reduction = require "gpu.primitives.reduction"
local tracing = require "gpu.array.tracing"
local types = require "gpu.types"

local reductions = {}

local BOOL, F16, F32, F64 = types.get "bool", types.get "f16", types.get "f32", types.get "f64"
local I64, U64 = types.get "i64", types.get "u64"

---Each reduction's operation, and its result's type for each class that does not keep its own.
---@type table<string, table<string, any>>
local RULES = {
  sum = { op = "sum", bool = I64, signed = I64, unsigned = U64 },
  mean = { op = "sum", bool = F64, signed = F64, unsigned = F64 },
  min = { op = "min" },
  max = { op = "max" },
  any = { op = "max", signed = BOOL, unsigned = BOOL, float = BOOL },
  all = { op = "min", signed = BOOL, unsigned = BOOL, float = BOOL },
  dot = { op = "sum" },
}

local DIVIDE = '#include "array/math/divide.glsl"\n'

---@param name string a reduction's
---@param t gpu.Type of its elements
---@return gpu.Type
function reductions.resultType(name, t)
  return RULES[name][types.info(t).class] or t
end

---@type table<string, table<gpu.Type, gpu.reduction.Method>>
local methods = {}

---A sum or a mean is taken in the type of `out`, if there is one.
---@param name string
---@param t gpu.Type
---@param out any
---@return gpu.reduction.Method
local function methodOf(name, t, out)
  local op, result = RULES[name].op, reductions.resultType(name, t)
  if out ~= nil and op == "sum" then
    result = common.combinedType(op, name == "mean" and result or t, out, "out")
  end
  local byType = common.branch(methods, name)
  if not byType[result] then
    local value = result == F16 and F32 or result
    local method = { name = name, op = op, value = value, result = result, output = result }
    if name == "mean" then
      method.finish = "gpu_divide(total, Value(count))"
      method.header = value == F64 and "#define GPU_DOUBLE\n" .. DIVIDE or DIVIDE
    end
    byType[result] = method
  end
  return byType[result]
end

local function runSource(name, source, arguments, options)
  options = reduction.options(options, name)
  return reduction.run(methodOf(name, source.type, options.out), source, arguments, options)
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
  local t = common.scalarType(check.buffer(x, "x"), "x")
  return reduction.run(methodOf(name, t, options.out), reduction.plain(t), { x }, options)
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

---The type in which `dot` multiplies: that of `out`, in which it adds, unless that is a narrower
---float than the operands' own.
---@param t gpu.Type the operands' common one
---@param out any
---@return gpu.Type
local function termType(t, out)
  local sum = out ~= nil and common.combinedType("sum", t, out, "out") or t
  return promotion.isFloat(t) and sum.size < t.size and t or sum
end

---Sources, by the types of both operands and of `out`.
local products = {}

---@param a gpu.Type
---@param b gpu.Type
---@param out any
---@return gpu.reduction.Source
local function productOf(a, b, out)
  local byOut = common.branch(common.branch(products, a), b)
  local key = out ~= nil and check.buffer(out, "out").type or "none"
  if not byOut[key] then
    local t = termType(promotion.common { a, b }, out)
    local seen = types.info(t).seen
    byOut[key] = {
      parameters = {
        { name = "x", type = a, isBuffer = true },
        { name = "y", type = b, isBuffer = true },
      },
      value = t == BOOL and "x && y" or ("%s(x) * %s(y)"):format(seen, seen),
      type = t,
    }
  end
  return byOut[key]
end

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
  local source = productOf(common.scalarType(x, "x"), common.scalarType(y, "y"), options.out)
  return reductions.ofSource("dot", source, { x, y }, options)
end

return reductions
