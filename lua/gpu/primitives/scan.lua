-- Prefix scans.
local combining = require "gpu.primitives.combining"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local glsl = require "gpu.types.glsl"
local lengths = require "gpu.op.lengths"
local promotion = require "gpu.types.promotion"
local tiles = require "gpu.primitives.tiles"
local types = require "gpu.types"

---@type table<string, gpu.primitives.TileSizes>
local SIZES = {
  nvidia = { lookBack = { 512, 32 }, shares = { 256, 16 } },
  gpu = { lookBack = { 256, 16 }, shares = { 256, 16 } },
  cpu = { lookBack = { 128, 4 }, shares = { 128, 4 } },
}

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

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param options gpu.ScanOptions
---@return gpu.Buffer
local function scan(ctx, x, options)
  local op, out, input = options.op or "sum", options.out, x.type
  local t = combining.resultType(op, input, out, "out")
  local result, counter = frame.output(ctx, out, "out", t, x.count), nil
  if core.counting(x) then
    result, counter = lengths.counted(result, out)
  end
  local plan = tiles.plan(ctx, describe, input, t, op)
  tiles.run(plan, x, options.exclusive or false, counter, x, result)
  return result
end

return { scan = scan }
