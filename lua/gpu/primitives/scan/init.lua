-- `scan`, `cumsum` and `cumprod`. A single row is scanned here, and several in rows.lua.
local combining = require "gpu.primitives.combining"
local composing = require "gpu.op.composing"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local glsl = require "gpu.types.glsl"
local lengths = require "gpu.op.lengths"
local promotion = require "gpu.types.promotion"
local rows = require "gpu.op.rows"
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
---@return gpu.Type vector in which a bool is a byte, as it is in a primitive's shader. Complex
---numbers are vectors already, so two of them are a matrix.
local function vectorOf(scalar, span)
  local part = types.info(scalar).part
  if part then
    return types.get(types.info(part).prefix .. "mat2")
  end
  return types.vector(scalar.name == "bool" and types.get "u8" or scalar, span)
end

---@param input gpu.Type
---@param result gpu.Type
---@param op string
---@return gpu.primitives.Algorithm
local function describe(input, result, op)
  local value = promotion.accumulator(input, result)
  local span, words = math.max(input.size, value.size) >= 8 and 2 or 4, math.ceil(value.size / 4)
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
    itemWords = math.max(words, span == 2 and 2 or 1),
    span = span,
  }
end

---@param ctx gpu.Context
---@param x gpu.Buffer of several axes
---@param op gpu.Operation
---@param options gpu.ScanOptions
---@param result gpu.Buffer
local function scanAlong(ctx, x, op, options, result)
  local _, input, count, rank = core.facts(x)
  local axis, exclusive = rows.axis(options.axis or -1, rank), options.exclusive or false
  if count > 0 and count == x.shape[axis + 1] then
    local line = x:reshape { count }
    local plan = tiles.plan(ctx, describe, input, result.type, op)
    tiles.run(plan, line, exclusive, nil, line, result:reshape { count })
  elseif count > 0 then
    local axisLast = core.require("gpu.primitives.rowtiles").axisLast
    local source, target = axisLast(x, axis, rank), axisLast(result, axis, rank)
    core.require("gpu.primitives.scan.rows").run(ctx, op, exclusive, source, target)
  end
end

---@param ctx gpu.Context
---@param name string of the function
---@param x gpu.Buffer
---@param op gpu.Operation
---@param t gpu.Type of the result
---@param options gpu.ScanOptions
---@return gpu.Buffer
local function scanAs(ctx, name, x, op, t, options)
  local _, input, count, rank, _, isCounted = core.facts(x)
  local out = options.out
  if rank > 1 and isCounted then
    frame.refuseCounted(name, "a counted view of several axes")
  end
  local result, counter = frame.output(ctx, out, "out", t, rank == 1 and count or x.shape), nil
  if rank > 1 then
    scanAlong(ctx, x, op, options, result)
    return result
  elseif options.axis then
    rows.axis(options.axis, rank)
  end
  if isCounted then
    result, counter = lengths.counted(result, out)
  end
  tiles.run(
    tiles.plan(ctx, describe, input, t, op),
    x,
    options.exclusive or false,
    counter,
    x,
    result
  )
  return result
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param options gpu.ScanOptions
---@return gpu.Buffer
local function scan(ctx, x, options)
  local op = options.op or "sum"
  return scanAs(ctx, "scan", x, op, combining.resultType(op, x.type, options.out, "out"), options)
end

---A scan with the types of `sum`. With no axis, all the elements are one row.
---@param name string
---@param op gpu.Operation
---@return function
local function cumulative(name, op)
  return function(ctx, x, options)
    local _, input, _, rank, _, isCounted = core.facts(x)
    local t = options.out and combining.resultType(op, input, options.out, "out")
      or types.get(types.info(input).sum)
    if rank > 1 and not options.axis and not isCounted then
      x = composing.flatten(x, name, "x")
    end
    return scanAs(ctx, name, x, op, t, options)
  end
end

return {
  scan = scan,
  cumsum = cumulative("cumsum", "sum"),
  cumprod = cumulative("cumprod", "product"),
}
