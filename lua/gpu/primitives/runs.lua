-- Runs of equal adjacent keys: their lengths, or their values combined.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local promotion = require "gpu.types.promotion"
local tiles = require "gpu.primitives.tiles"
local types = require "gpu.types"

---@type table<string, gpu.primitives.TileSizes>
local SIZES = {
  nvidia = { lookBack = { 384, 32 }, shares = { 256, 16 } },
  gpu = { lookBack = { 256, 16 }, shares = { 256, 12 } },
  cpu = { lookBack = { 128, 4 }, shares = { 128, 4 } },
}

local U32 = types.get "u32"

---@param key gpu.Type
---@param input gpu.Type? nil counts the keys
---@param result gpu.Type
---@param op string
---@param strided boolean
---@return gpu.primitives.Algorithm
local function describe(key, input, result, op, strided)
  local value = promotion.accumulator(input or result, result)
  local fractionBits = promotion.isFloat(key) and types.info(key).digits - 1 or nil
  local valueWords = math.ceil(value.size / 4)
  return {
    name = "runs",
    sizes = SIZES,
    elements = { Key = tiles.bitsOf(key), Input = input or value, Value = value, Result = result },
    macros = { COUNTS = not input, IS_STRIDED = strided, FRACTION_BITS = fractionBits },
    op = op,
    totalWords = valueWords + 1,
    itemWords = math.ceil(key.size / 4) + (input and valueWords or 0),
  }
end

---@param keys gpu.Buffer
---@param keysName string
---@param values gpu.Buffer?
---@param op string
---@param value gpu.Type
---@param outKeys any
---@param outValues any
---@param outName string
---@return gpu.Buffer keys
---@return gpu.Buffer values
local function combineRuns(keys, keysName, values, op, value, outKeys, outValues, outName)
  local ctx, _, count = common.checkRank1(keys, keysName)
  local key = common.scalarType(keys, keysName)
  if values then
    common.checkShape(ctx, values, "values", count)
  end
  local runKeys = common.output(ctx, outKeys, "out", key, count)
  local runValues = common.output(ctx, outValues, outName, value, count)
  common.checkApart(outKeys, "out", keys, keysName)
  common.checkApart(outKeys, "out", values, "values")
  common.checkApart(outValues, outName, keys, keysName)
  common.checkApart(outValues, outName, values, "values")
  common.checkApart(outValues, outName, outKeys, "out")

  local countedKeys, keyCounter = common.counted(runKeys, outKeys)
  local countedValues, valueCounter = common.counted(runValues, outValues)
  local keysAt, keyStride = tiles.strided(keys)
  local valuesAt, valueStride = tiles.strided(values)
  local runKeysAt, runKeyStride = tiles.strided(runKeys)
  local runValuesAt, runValueStride = tiles.strided(runValues)
  local strided = keyStride ~= 1 or valueStride ~= 1 or runKeyStride ~= 1 or runValueStride ~= 1
  local plan = tiles.plan(ctx, describe, key, values and values.type, value, op, strided)
  -- stylua: ignore
  tiles.run(plan, keys, values, keyCounter, valueCounter,
    keysAt, valuesAt, runKeysAt, runValuesAt, keyStride, valueStride, runKeyStride, runValueStride)
  return countedKeys, countedValues
end

local LENGTH_OPTIONS = { out = "any", outLengths = "any" }

---@param x gpu.Buffer
---@param options gpu.RunLengthOptions?
---@return gpu.Buffer values
---@return gpu.Buffer lengths
local function runLengthEncode(x, options)
  options = check.options(options, LENGTH_OPTIONS, "runLengthEncode")
  return combineRuns(x, "x", nil, "sum", U32, options.out, options.outLengths, "outLengths")
end

local VALUE_OPTIONS = { out = "any", outValues = "any" }

---@param keys gpu.Buffer
---@param values gpu.Buffer
---@param op string
---@param options gpu.ReduceByKeyOptions?
---@return gpu.Buffer keys
---@return gpu.Buffer values
local function reduceByKey(keys, values, op, options)
  options = check.options(options, VALUE_OPTIONS, "reduceByKey")
  local input = common.scalarType(check.buffer(values, "values", keys.context), "values")
  local value = common.combinedType(op, input, options.outValues, "outValues")
  return combineRuns(keys, "keys", values, op, value, options.out, options.outValues, "outValues")
end

return {
  runLengthEncode = call.define(
    { name = "runLengthEncode", inputs = { "x" }, optionsAt = 2 },
    runLengthEncode
  ),
  reduceByKey = call.define(
    { name = "reduceByKey", inputs = { "keys", "values" }, optionsAt = 4 },
    reduceByKey
  ),
}
