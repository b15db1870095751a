-- reduce, argmin, argmax and argminByKey, as methods for gpu.primitives.reduction.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local promotion = require "gpu.types.promotion"
local reduction = require "gpu.primitives.reduction"
local types = require "gpu.types"

local reduce = {}

local U32, U64 = types.get "u32", types.get "u64"

---@type table<string, table<gpu.Type, any>> by the types of the result and of the accumulator
local methods = { sum = {}, product = {}, min = {}, max = {}, argmin = {}, argmax = {} }

reduce.reduce = call.define(
  { name = "reduce", inputs = { "x" }, optionsAt = 3, reduces = true },
  function(x, op, options)
    options = reduction.options(options, "reduce")
    local t = common.scalarType(x, "x")
    local result = common.combinedType(op, t, options.out, "out")
    local value, byValue = promotion.accumulator(t, result), common.branch(methods[op], result)
    byValue[value] = byValue[value]
      or { name = "reduce", op = op, value = value, result = result, output = result }
    return reduction.run(byValue[value], reduction.plain(t), { x }, options)
  end
)

for name, op in pairs { argmin = "min", argmax = "max" } do
  local signature = { name = name, inputs = { "x" }, optionsAt = 2, reduces = true }
  reduce[name] = call.define(signature, function(x, options)
    options = reduction.options(options, name)
    local t = common.scalarType(x, "x")
    methods[name][t] = methods[name][t]
      or { name = name, op = op, value = t, result = t, output = U32, findsPosition = true }
    return reduction.run(methods[name][t], reduction.plain(t), { x }, options)
  end)
end

-- With its halves swapped, a KeyValue is a number that orders by key and then by value.
---@type gpu.reduction.Source
local SWAPPED = {
  parameters = { { name = "pairs", type = U64, isBuffer = true } },
  value = "pairs << 32 | pairs >> 32",
  type = U64,
}

---@type gpu.reduction.Method
local LEAST_PAIR = {
  name = "argminByKey",
  op = "min",
  value = U64,
  result = U64,
  output = types.KeyValue,
  finish = "total << 32 | total >> 32",
}

local PAIR_OPTIONS = { out = "any" }

reduce.argminByKey = call.define(
  { name = "argminByKey", inputs = { "pairs" }, optionsAt = 2, reduces = true, type = "KeyValue" },
  function(pairs, options)
    options = check.options(options, PAIR_OPTIONS, "argminByKey")
    common.checkRank1(pairs, "pairs")
    if pairs.type ~= types.KeyValue then
      check.fail("argument", "pairs must hold KeyValue, got %s", pairs.type.name)
    end
    return reduction.run(LEAST_PAIR, SWAPPED, { pairs }, options)
  end
)

return reduce
