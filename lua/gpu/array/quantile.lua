-- `quantile` and `median`: a sort of each row, and a line between the two nearest elements.
local cache = require "gpu.op.cache"
local check = require "gpu.check"
local composing = require "gpu.op.composing"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local glsl = require "gpu.types.glsl"
local prelude = require "gpu.op.prelude"
local promotion = require "gpu.types.promotion"
local types = require "gpu.types"

local F64 = types.get "f64"

-- An `f32` cannot name each place in a long row, so a device without `f64` gets q in fixed point.
local BODY = [[
  Real value = Real(uintBitsToFloat(0x7fc00000u));
  if (COUNT > 0 && !isnan(Real(AT(COUNT - 1)))) {
#if HAS_DOUBLES
    precise double place = q * double(COUNT - 1);
    uint below = uint(place);
    Real fraction = Real(place - double(below));
#else
    uint64_t place = q * uint64_t(COUNT - 1);
    uint below = uint(place >> 32);
    Real fraction = Real(uint(place)) / 4294967296.0;
#endif
    Real a = Real(AT(below)), b = Real(AT(below + uint(fraction > 0.0)));
    precise Real gap = b - a;
    precise Real near = fraction < 0.5 ? a + gap * fraction : b - gap * (1.0 - fraction);
    precise Real far = a * (1.0 - fraction) + b * fraction;
    value = a == b ? a : isinf(gap) ? far : near;
  }
  result = %s;
]]

---@type fun(ctx: gpu.Context, t: gpu.Type, result: gpu.Type, hasRows: boolean): gpu.Kernel
local kernelOf = cache.body(function(ctx, t, result, hasRows)
  local real, hasDoubles = promotion.accumulator(result, result), promotion.defaultFloat(ctx) == F64
  local value, header = glsl.convert("value", real, result)
  header = header
    .. prelude.defines {
      Real = types.info(real).seen,
      HAS_DOUBLES = hasDoubles,
      COUNT = hasRows and "sorted_shape[1]" or "sorted_shape[0]",
      ["AT(place)"] = hasRows and "sorted(coord[1], place)" or "sorted(place)",
    }
  local parameters = "in %s sorted[]%s, in %s q, out %s result"
  parameters =
    parameters:format(t.name, hasRows and "[]" or "", hasDoubles and "f64" or "u64", result.name)
  return parameters, BODY:format(value), { name = "quantile", header = header }
end)

---@param ctx gpu.Context
---@param q any
---@return number|gpu.Buffer fractions as the kernel takes them; a list becomes a column
local function checkFractions(ctx, q)
  local hasDoubles, list = promotion.defaultFloat(ctx) == F64, {}
  for key, fraction in pairs(type(q) == "table" and q or { q or false }) do
    local follows = key == 1 or type(key) == "number" and rawget(q, key - 1) ~= nil
    if not (follows and type(fraction) == "number" and fraction >= 0 and fraction <= 1) then
      check.refuse("q", "a number from 0 to 1, or a list of them", follows and fraction or q)
    end
    list[key] = hasDoubles and fraction or math.floor(fraction * 2 ^ 32 + 0.5)
  end
  return type(q) == "table" and ctx:buffer(hasDoubles and F64 or "u64", list):reshape { #list, 1 }
    or list[1]
end

---@param x gpu.Buffer
---@param of gpu.op.Rows
---@param owner string
---@return gpu.Buffer sorted a matrix of the rows, or a vector if there is one
local function sortRows(x, of, owner)
  if of.outer.count == 1 or core.counting(x) then
    return (composing.flatten(x, owner, "x"):sort())
  end
  local outer, inner = {}, {}
  for axis = 1, #of.shape do
    table.insert(of.along[axis] and inner or outer, axis)
  end
  return (composing.matrix(x, outer, inner):sort())
end

---@param owner string
---@param ctx gpu.Context
---@param x gpu.Buffer
---@param q any
---@param options table
---@return gpu.Buffer
local function quantile(owner, ctx, x, q, options)
  local fractions, of = checkFractions(ctx, q), composing.reduced(x, options.axis, owner)
  local isList = type(q) == "table"
  local shape = { isList and #q or nil }
  for axis, length in ipairs(of.shape) do
    shape[#shape + 1] = not of.along[axis] and length or options.keep and 1 or nil
  end
  shape[1] = shape[1] or 1
  local t, out = promotion.quotient({ x.type }, ctx), options.out
  local result = frame.output(ctx, out, "out", t, shape)
  local sorted = sortRows(x, of, owner)
  result = out and ctx:empty(t, shape) or result
  local grid = result:reshape { isList and #q or 1, of.outer.count }
  kernelOf(ctx, x.type, t, #sorted.shape > 1)(sorted, fractions, grid)
  return composing.deliver(result, out)
end

return {
  quantile = function(...)
    return quantile("quantile", ...)
  end,
  median = function(ctx, x, options)
    return quantile("median", ctx, x, 0.5, options)
  end,
}
