-- Prefix scans.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local glsl = require "gpu.types.glsl"
local promotion = require "gpu.types.promotion"
local tiles = require "gpu.primitives.tiles"
local types = require "gpu.types"

---@type table<string, gpu.primitives.TileSizes>
local SIZES = {
  nvidia = { lookBack = { 512, 32 }, shares = { 256, 16 } },
  gpu = { lookBack = { 256, 16 }, shares = { 256, 16 } },
  cpu = { lookBack = { 128, 4 }, shares = { 128, 4 } },
}

local OPTIONS = { op = "string", exclusive = "boolean", out = "any" }

---@param scalar gpu.Type
---@param span integer
---@return gpu.Type vector in which a bool is a byte, as it is in a primitive's shader
local function vectorOf(scalar, span)
  return types.vector(scalar.name == "bool" and types.get "u8" or scalar, span)
end

---@param input gpu.Type
---@param result gpu.Type
---@param op string
---@return gpu.primitives.Algorithm
local function describe(input, result, op)
  local value = promotion.accumulator(input, result)
  local span, words = math.max(input.size, value.size) == 8 and 2 or 4, math.ceil(value.size / 4)
  local inputSpan, resultSpan = vectorOf(input, span), vectorOf(result, span)
  return {
    name = "scan",
    sizes = SIZES,
    elements = { Input = input, Value = value, Result = result },
    macros = {
      SPAN = span,
      InputSpan = types.info(inputSpan).seen,
      ValueSpan = types.info(vectorOf(value, span)).seen,
      ResultSpan = types.info(resultSpan).seen,
      INPUT_SPAN_STORED = types.info(inputSpan).stored,
      RESULT_SPAN_STORED = types.info(resultSpan).stored,
      ["INPUT_SPAN_LOAD(given)"] = glsl.load("given", inputSpan),
      ["RESULT_SPAN_STORE(given)"] = glsl.store("given", resultSpan),
    },
    op = op,
    totalWords = words,
    itemWords = span == 2 and 2 or 1,
    span = span,
  }
end

---@param x gpu.Buffer
---@param options gpu.ScanOptions?
---@return gpu.Buffer
local function scan(x, options)
  options = check.options(options, OPTIONS, "scan")
  common.checkRank1(x, "x")
  local ctx, op, out, input = x.context, options.op or "sum", options.out, common.scalarType(x, "x")
  local value = common.combinedType(op, input, out, "out")
  local output = common.output(ctx, out, "out", value, x.count)
  common.checkApart(out, "out", x, "x", input.size == value.size)

  local result, counter = output, nil
  if common.isCounted(x) then
    result, counter = common.counted(output, out)
  end
  local source, sourceStride = tiles.strided(x)
  local target, targetStride = tiles.strided(output)
  local plan, exclusive = tiles.plan(ctx, describe, input, value, op), options.exclusive or false
  tiles.run(plan, x, nil, exclusive, counter or 0, source, target, sourceStride, targetStride)
  return result
end

return { scan = call.define({ name = "scan", inputs = { "x" }, optionsAt = 2 }, scan) }
