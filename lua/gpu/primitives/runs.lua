-- Runs of equal adjacent keys: their lengths, or their values combined.
local combining = require "gpu.primitives.combining"
local frame = require "gpu.op.frame"
local lengths = require "gpu.op.lengths"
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

---@param ctx gpu.Context
---@param keys gpu.Buffer
---@param values gpu.Buffer?
---@param op string
---@param result gpu.Type
---@param options table
---@param outName string the option for the second output
---@return gpu.Buffer keys
---@return gpu.Buffer values
local function combineRuns(ctx, keys, values, op, result, options, outName)
  local key, count, outKeys, outValues = keys.type, keys.count, options.out, options[outName]
  local runKeys = frame.output(ctx, outKeys, "out", key, count)
  local runValues = frame.output(ctx, outValues, outName, result, count)
  local countedKeys, keyCounter = lengths.counted(runKeys, outKeys)
  local countedValues, valueCounter = lengths.counted(runValues, outValues)
  local strided = tiles.isStrided(keys, values, outKeys, outValues)
  local plan = tiles.plan(ctx, describe, key, values and values.type, result, op, strided)
  local length = lengths.least(keys, values)
  tiles.run(plan, length, keyCounter, valueCounter, keys, values, runKeys, runValues)
  return countedKeys, countedValues
end

local runs = {}

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param options gpu.RunLengthOptions
---@return gpu.Buffer values
---@return gpu.Buffer lengths
function runs.runLengthEncode(ctx, x, options)
  return combineRuns(ctx, x, nil, "sum", U32, options, "outLengths")
end

---@param ctx gpu.Context
---@param keys gpu.Buffer
---@param values gpu.Buffer
---@param op string
---@param options gpu.ReduceByKeyOptions
---@return gpu.Buffer keys
---@return gpu.Buffer values
function runs.reduceByKey(ctx, keys, values, op, options)
  local input = frame.checkShape(values, "values", keys.count)
  local result = combining.resultType(op, input, options.outValues, "outValues")
  return combineRuns(ctx, keys, values, op, result, options, "outValues")
end

return runs
