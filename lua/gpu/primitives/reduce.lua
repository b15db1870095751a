-- reduce, argmin, argmax and argminByKey, as reducers for gpu.primitives.reduction.
local check = require "gpu.check"
local combining = require "gpu.primitives.combining"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local reduction = require "gpu.primitives.reduction"
local types = require "gpu.types"

local reduce = {}

local U32, U64 = types.get "u32", types.get "u64"

---@type table<string, gpu.reduction.Reducer>
local REDUCERS = {}
for op in pairs(combining.WIDENS) do
  local function method(_, t, out)
    local result = combining.resultType(op, t, out, "out")
    return { op = op, value = promotion.accumulator(t, result), result = result }
  end
  REDUCERS[op] = { name = "reduce", method = method }
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param op any
---@param options table
---@return gpu.Buffer
function reduce.reduce(ctx, x, op, options)
  return reduction.of(ctx, REDUCERS[op] or combining.refuse(op), x, options)
end

for name, op in pairs { argmin = "min", argmax = "max" } do
  local function method(_, t)
    return { op = op, value = t, result = t, output = U32, findsPosition = true }
  end
  local reducer = { name = name, method = method }
  reduce[name] = function(ctx, x, options)
    return reduction.of(ctx, reducer, x, options)
  end
end

-- With its halves swapped, a KeyValue is a number that orders by key and then by value.
---@type gpu.reduction.Source
local SWAPPED = {
  parameters = { { name = "pairs", type = U64, isBuffer = true } },
  value = "pairs << 32 | pairs >> 32",
  type = U64,
}

---@type gpu.reduction.Reducer
local LEAST_PAIR = {
  name = "argminByKey",
  method = function()
    local finish = "total << 32 | total >> 32"
    return { op = "min", value = U64, result = U64, output = types.KeyValue, finish = finish }
  end,
}

---@param ctx gpu.Context
---@param pairs gpu.Buffer
---@param options table
---@return gpu.Buffer
function reduce.argminByKey(ctx, pairs, options)
  if pairs.type ~= types.KeyValue then
    check.fail("argument", "pairs must hold KeyValue, got %s", pairs.type.name)
  end
  -- A pair is loaded as one number, but wrapped memory need only be aligned to its members.
  pairs = core.alignment(pairs) < U64.size and pairs:clone() or pairs
  return reduction.run(ctx, LEAST_PAIR, SWAPPED, { pairs }, options)
end

return reduce
