-- Testing elements, and keeping some of them.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local gather = require "gpu.primitives.gather"
local prelude = require "gpu.primitives.prelude"
local range = require "gpu.primitives.range"
local tiles = require "gpu.primitives.tiles"
local types = require "gpu.types"

---@type table<string, gpu.primitives.TileSizes>
local SIZES = {
  nvidia = { lookBack = { 256, 32 }, shares = { 256, 16 } },
  gpu = { lookBack = { 256, 16 }, shares = { 256, 16 } },
  cpu = { lookBack = { 128, 4 }, shares = { 128, 4 } },
}

-- An element of more loads than this is moved by its position.
local MOST_UNITS = 4

local BOOL, U32, F32 = types.get "bool", types.get "u32", types.get "f32"
local TEST_OPTIONS, COMPACT_OPTIONS = { field = "string", out = "any" }, { out = "any" }

---@param buffer gpu.Buffer
---@param name string
local function checkMask(buffer, name)
  local class = types.info(buffer.type).class
  if not class or class == "float" then
    check.fail("argument", "%s must hold bool or integers, got %s", name, buffer.type.name)
  end
end

---What a test looks at: the elements, or one member of each.
---@param x gpu.Buffer
---@param field string?
---@return gpu.Buffer keys
---@return gpu.Type key
local function keysOf(x, field)
  local t = core.typeOf(x) --[[@as gpu.Type]]
  local info = types.info(t)
  if not field then
    if info.kind == "struct" then
      check.fail("argument", "x holds the struct %s, so option 'field' must name a member", t.name)
    end
    return x, info.kind == "scalar" and t or common.scalarType(x, "x")
  end
  for _, member in ipairs(info.fields or {}) do
    if member.name == field and types.info(member.type).kind ~= "scalar" then
      check.fail("argument", "the field '%s' must be a scalar, got %s", field, member.type.name)
    end
  end
  local keys = call.hold(x:field(field))
  return keys, keys.type
end

---@param test any
---@param fifth any
---@return integer
local function placeOfOptions(_, test, _, _, fifth)
  return (test == "between" or fifth ~= nil) and 5 or 4
end

---The options follow `b` if the test has one, and else `a`.
---@param owner string
---@param test any
---@param b any
---@param options any
---@return gpu.TestOptions
local function testOptions(owner, test, b, options)
  if test ~= "between" and b ~= nil then
    if options ~= nil or type(b) ~= "table" then
      check.fail("argument", '%s takes b only with the test "between"', owner)
    end
    options = b
  end
  return check.options(options, TEST_OPTIONS, owner)
end

local MASK_PARAMETERS = "in %s x, out %s passes, bool outside, "
  .. "u32 lowTop, u32 lowBottom, u32 spanTop, u32 spanBottom"
local MASK_BODY = "passes = %s(IS_IN_RANGE(%s, ~Bits(0)) != outside);"
local FLOAT_BITS = { float = "floatBitsToUint(x)", double = "packUint2x32(unpackDouble2x32(x))" }

---@param ctx gpu.Context
---@param key gpu.Type
---@param result gpu.Type
---@return gpu.Kernel
local function maskKernel(ctx, key, result)
  local kernels = common.branch(common.branch(core.cache(ctx), maskKernel), key)
  if not kernels[result] then
    local info = types.info(key)
    local macros =
      { Bits = info.size == 8 and "uint64_t" or "uint", IS_FLOAT = info.class == "float" }
    local header = prelude.defines(macros) .. core.require("gpu.glsl")["primitives/range.glsl"]
    local body = MASK_BODY:format(types.info(result).seen, FLOAT_BITS[info.seen] or "Bits(x)")
    local parameters = MASK_PARAMETERS:format(key.name, result.name)
    kernels[result] = core.keep(ctx:kernel(parameters, body, { name = "mask", header = header }))
  end
  return kernels[result]
end

---@param x gpu.Buffer
---@param test gpu.Test
---@param a any
---@param b any
---@param options gpu.TestOptions?
---@return gpu.Buffer
local function mask(x, test, a, b, options)
  options = testOptions("mask", test, b, options)
  local ctx, out, keys, key = x.context, options.out, keysOf(x, options.field)
  -- A body sees a narrow float as an f32.
  local passes = range.of(types.info(key).seen == "float" and F32 or key, test, a, b)
  if out ~= nil then
    checkMask(check.buffer(out, "out", ctx), "out")
  end
  local output = common.output(ctx, out, "out", out and out.type or BOOL, x.shape)
  common.checkApart(out, "out", x, "x")
  local kernel = maskKernel(ctx, key, output.type)
  kernel(keys, output, passes[1], passes[2], passes[3], passes[4], passes[5])
  return common.countedLike(output, out, x)
end

---@param key gpu.Type
---@param kept "ITS_KEY"|"ITS_UNITS"|"ITS_POSITION"
---@param unit integer
---@param units integer
---@param strided boolean
---@return gpu.primitives.Algorithm
local function describe(key, kept, unit, units, strided)
  local macros = { KEPT = kept, UNIT = unit, UNITS = units, IS_STRIDED = strided }
  macros.IS_FLOAT = types.info(key).class == "float"
  return {
    name = "select",
    sizes = SIZES,
    elements = { Key = tiles.bitsOf(key) },
    macros = macros,
    totalWords = 1,
    itemWords = math.max(math.ceil(key.size / 4), math.ceil(unit / 4) * units),
  }
end

---Keeps the elements whose keys pass.
---@param x gpu.Buffer
---@param keys gpu.Buffer
---@param key gpu.Type theirs
---@param passes gpu.primitives.Range
---@param out any
---@return gpu.Buffer
local function keep(x, keys, key, passes, out)
  local ctx, t, count = common.checkRank1(x, "x")
  local output, apart = common.output(ctx, out, "out", t, count), keys ~= x and keys or nil
  common.checkApart(out, "out", x, "x")
  common.checkApart(out, "out", apart, "mask")
  local result, counter = common.counted(output, out)

  local kept, unit, units, source, target = "ITS_KEY", types.info(t).size, 1, nil, output
  if apart then
    unit = gather.unit(x, output)
    kept, units, source = "ITS_UNITS", math.floor(t.size / unit), x
  end
  if units > MOST_UNITS then
    kept, unit, units, source, target = "ITS_POSITION", 4, 1, nil, common.scratch(ctx, U32, count)
  end
  local keysAt, keyStride = tiles.strided(keys)
  local sourceAt, sourceStride = tiles.strided(source)
  local targetAt, targetStride = tiles.strided(target)
  local strided = keyStride ~= 1 or sourceStride ~= 1 or targetStride ~= 1
  -- stylua: ignore
  tiles.run(tiles.plan(ctx, describe, key, kept, unit, units, strided), x, apart,
    counter, keysAt, sourceAt, targetAt, keyStride, sourceStride, targetStride,
    passes[1], passes[2], passes[3], passes[4], passes[5])
  if kept == "ITS_POSITION" then
    gather.run(x, call.hold(target:counted(counter)), output)
  end
  return result
end

---@param x gpu.Buffer
---@param flags gpu.Buffer
---@param options gpu.CompactOptions?
---@return gpu.Buffer
local function compact(x, flags, options)
  options = check.options(options, COMPACT_OPTIONS, "compact")
  local ctx, _, count = common.checkRank1(x, "x")
  common.checkShape(ctx, flags, "mask", count)
  checkMask(flags, "mask")
  return keep(x, flags, flags.type, range.NOT_ZERO, options.out)
end

---@param x gpu.Buffer
---@param test gpu.Test
---@param a any
---@param b any
---@param options gpu.TestOptions?
---@return gpu.Buffer
local function filter(x, test, a, b, options)
  options = testOptions("filter", test, b, options)
  local keys, key = keysOf(x, options.field)
  return keep(x, keys, key, range.of(key, test, a, b), options.out)
end

return {
  mask = call.define({ name = "mask", inputs = { "x" }, optionsAt = placeOfOptions }, mask),
  filter = call.define({ name = "filter", inputs = { "x" }, optionsAt = placeOfOptions }, filter),
  compact = call.define(
    { name = "compact", inputs = { "x", "mask" }, optionsAt = 3, secondType = "i64" },
    compact
  ),
}
