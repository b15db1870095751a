local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"
local tiles = require "spec.support.tiles"

local NAN, INFINITY = 0 / 0, math.huge

-- stylua: ignore
local TESTS = {
  ["=="] = function(x, a) return x == a end,
  ["~="] = function(x, a) return x ~= a end,
  ["<"] = function(x, a) return x < a end,
  ["<="] = function(x, a) return x <= a end,
  [">"] = function(x, a) return x > a end,
  [">="] = function(x, a) return x >= a end,
  between = function(x, a, b) return a <= x and x <= b end,
}

-- The ends of every type and their neighbours, and numbers that fall between a type's values.
local NUMBERS = { NAN }
-- stylua: ignore
for _, magnitude in ipairs {
  0, 5e-324, 1e-60, 2 ^ -149, 2 ^ -24, 2 ^ -14, 0.1, 0.5, 1, 1.5, 2, 127, 128, 129, 255, 256, 2049,
  32767, 32768, 65504, 65520, 65535, 65536, 2 ^ 24 + 1, 2 ^ 31 - 1, 2 ^ 31, 2 ^ 32 - 1, 2 ^ 32,
  2 ^ 32 + 0.5, 2 ^ 53, 2 ^ 63, 2 ^ 64, 2 ^ 128 - 2 ^ 104, 2 ^ 128, 1e300, INFINITY,
} do
  NUMBERS[#NUMBERS + 1], NUMBERS[#NUMBERS + 2] = magnitude, -(magnitude + 0.0)
end

-- Those of the numbers that a type takes, and that come back as plain numbers on every Lua.
local function elementsOf(ctx, name)
  local list = tiles.filter(NUMBERS, function(number)
    return (name:find "^f" or math.abs(number) <= 2 ^ 53)
      and pcall(ctx.buffer, ctx, name, { number })
  end)
  return ctx:buffer(name, list)
end

local Particle = gpu.struct("SelectedParticle", "vec3 position; f32 mass; i16 charge; u8 tag[6]")

local function particles(count)
  return helper.sequence(count, function(place)
    local tag = { place % 256, 1, 2, 3, 4, 5 }
    return { position = { place, 1, 2 }, mass = place % 7, charge = place % 5 - 2, tag = tag }
  end)
end

describe("selection:", function()
  local ctx

  before_each(function()
    ctx = helper.context()
  end)

  describe("a test", function()
    it("compares any number with every type as Lua does", function()
      local random = helper.random(2)
      for _, name in ipairs(tiles.types(ctx, { "i8", "i64", "f16", "f32" })) do
        local x = name ~= "bool" and elementsOf(ctx, name)
        local list, flags = x and x:toTable(), x and ctx:empty("bool", x.count)
        for test, passes in pairs(x and TESTS or {}) do
          for _, a in ipairs(NUMBERS) do
            local b = test == "between" and helper.pick(random, NUMBERS) or nil
            local label = ("%s %s %.17g %s"):format(name, test, a, tostring(b))
            local expected = helper.sequence(#list, function(place)
              return passes(list[place + 1], a, b)
            end)
            helper.same(expected, x:mask(test, a, b, { out = flags }):toTable(), label)
            local kept = tiles.filter(list, function(_, place)
              return expected[place]
            end)
            helper.same(kept, x:filter(test, a, b):toTable(), label)
          end
        end
      end
    end)

    it("takes a 64-bit integer exactly", function()
      local odd =
        helper.load(helper.ffi and "return 9007199254740993LL" or "return 9007199254740993")()
      if odd - 2 ^ 53 == 0 and not rawget(math, "type") then
        helper.skip "this Lua has no 64-bit integers"
      end
      local x = ctx:buffer("i64", { odd - 1, odd, odd + 1, -odd })
      assert.same({ false, true, false, false }, x:mask("==", odd):toTable())
      assert.same({ false, false, false, true }, x:mask("<=", -odd):toTable())
      assert.equal(1, #x:filter(">", odd))
      local floats = ctx:buffer("f32", { 2 ^ 53, -2 ^ 53 })
      assert.same({ false, false }, floats:mask(">=", odd):toTable())
      assert.same({ false, false }, floats:mask("<=", -odd):toTable())
      assert.same({ true, true }, floats:mask("between", -odd, odd):toTable())
    end)

    it("reaches the ends of 64 bits", function()
      local x = ctx:buffer("u32", { 0, 0, 0, 2 ^ 31, 2 ^ 32 - 1, 2 ^ 32 - 1 }):reinterpret "u64"
      assert.equal(3, #x:filter("<", 2 ^ 64))
      assert.equal(2, #x:filter(">=", 2 ^ 63))
      assert.equal(1, #x:reinterpret("i64"):filter("<=", -2 ^ 63))
    end)

    it("takes booleans for bool, in which any byte but 0 is true", function()
      local x = ctx:buffer("u8", { 0, 1, 2 }):reinterpret "bool"
      assert.same({ false, true, true }, x:mask("==", true):toTable())
      assert.same({ true, true }, x:filter(">", false):toTable())
    end)
  end)

  describe("mask", function()
    it("keeps the shape of any view, and writes 0 and 1 to integers", function()
      local x = ctx:buffer("f32", { { 1, 5, 3 }, { 4, 2, 6 } })
      local expected = { { false, true }, { true, false }, { false, true } }
      assert.same(expected, x:transpose():mask(">", 3):toTable())
      local out = ctx:empty("i32", { 2, 3 })
      assert.equal(out, x:mask("between", 2, 4, { out = out }))
      assert.same({ { 0, 0, 1 }, { 1, 1, 0 } }, out:toTable())
      assert.same({ 5, 0, 5 }, ctx:zeros("f32", { 5, 0, 5 }):mask("<", 1).shape)
    end)

    it("tests a struct's field, and honours a length on the device", function()
      local x = ctx:buffer(Particle, particles(9)):counted(ctx:buffer("u32", { 4 }))
      assert.same({ false, false, true, true }, x:mask(">=", 2, { field = "mass" }):toTable())
    end)
  end)

  describe("filter and compact", function()
    it("give a counted view of the input's capacity", function()
      local x, out = ctx:buffer("i8", { 5, -1, 7, 0 }), ctx:zeros("i8", 4)
      local kept = x:filter(">", 0, { out = out })
      assert.same({ 4, 2, 2 }, { kept.count, #kept, kept.counter:item() })
      assert.same({ 5, 7, 0, 0 }, out:toTable())
      assert.same({ 5, -1, 7 }, x:compact(x):toTable())
    end)

    it("take and return Lua tables", function()
      helper.needFeature "f64"
      assert.same({ 2.5, 3 }, gpu.filter({ 1, 2.5, 3, 4 }, "between", 2, 3))
      assert.same({ 1 }, gpu.filter({ 1, 2 }, "<", 2, { type = "u32" }))
      assert.same({ true, false }, gpu.mask({ 1, 2 }, "<", 2, { type = "f32" }))
      assert.same({ 1, 3 }, gpu.compact({ 1, 2, 3 }, { true, false, true }, { type = "u32" }))
      assert.same({}, gpu.filter({}, ">", 0))
    end)

    it("agree with NumPy on masks of every integer type", function()
      local random, cases = helper.random(3), {}
      for _, name in ipairs(tiles.types(ctx, { "bool" })) do
        local flags = not name:find "^f" and tiles.random(ctx, name, 1500, "sum", random)
        local x = tiles.random(ctx, "u32", 1500, "sum", random)
        cases[#cases + 1] = flags and { "x[flags != 0]", x = x, flags = flags } or nil
      end
      for place, answer in ipairs(numpy.answers(cases)) do
        local case = cases[place]
        helper.same(answer:toTable(), case.x:compact(case.flags):toTable(), case.flags.type.name)
      end
    end)

    it("move elements of any size", function()
      local sizes = primitives.thorough() and { 1, 2, 3, 4, 6, 8, 12, 16, 20, 33, 64, 80, 65535 }
      for _, size in ipairs(sizes or { 12, 33, 65535 }) do
        local count, elements, flags =
          size > 100 and 5 or primitives.thorough() and 20000 or 300, {}, {}
        for place = 1, count do
          elements[place] = (tostring(place) .. "-"):rep(size):sub(1, size)
          flags[place] = place % 3 ~= 2
        end
        local kept = tiles.filter(elements, function(_, place)
          return flags[place]
        end)
        local x = ctx:buffer(gpu.opaque(size), table.concat(elements))
        local bytes = x:compact(ctx:buffer("bool", flags)):toBytes()
        assert(bytes == table.concat(kept), ("elements of %d bytes differ"):format(size))
      end
    end)

    it("filter structs by a field", function()
      local list = particles(1000)
      local expected = tiles.filter(list, function(particle, place)
        return place % 2 == 1 and particle.charge < 0
      end)
      local everyOther = ctx:buffer(Particle, list):slice(0, 0, 500, 2)
      helper.same(expected, everyOther:filter("<", 0, { field = "charge" }):toTable())
    end)

    it("read and write any view, and leave the neighbours alone", function()
      local x = ctx:buffer("u32", helper.sequence(4000))
      for _, view in ipairs { { 1, 1 }, { 3, 2 }, { 17, 3 } } do
        local first, step = view[1], view[2]
        local whole, expected = ctx:zeros("u32", 4000), ctx:zeros("u32", 4000):toTable()
        for place = 0, 1099 do
          expected[first + place * step + 1] = first + (place + 100) * step
        end
        local out = whole:slice(0, first, 1200, step)
        x:slice(0, first, 1200, step):filter(">=", first + 100 * step, { out = out })
        helper.same(expected, whole:toTable())
      end
      assert.equal(4000, #x:slice(0, 7, 1):broadcast({ 4000 }):filter("==", 7))
    end)

    it("take the least of the lengths on the device", function()
      local x, flags = ctx:buffer("u32", helper.sequence(3000)), ctx:empty("bool", 3000):fill(true)
      local three, five = ctx:buffer("u32", { 3 }), ctx:buffer("u32", { 5 })
      assert.same({ 0, 1, 2 }, x:compact(flags:counted(three)):toTable())
      assert.same({ 0, 1, 2 }, x:counted(three):compact(flags:counted(five)):toTable())
      assert.same({ 0, 1, 2 }, x:counted(five):compact(flags:counted(three)):toTable())
      assert.same({ 2, 3 }, x:filter("<", 4):filter(">", 1):toTable())
    end)
  end)

  it("refuses what it cannot do, and makes nothing", function()
    local x, structs = ctx:buffer("i32", { 1, 2, 3, 4 }), ctx:buffer(Particle, particles(2))
    local flags = ctx:zeros("i32", 4)
    for _, run in ipairs { gpu.mask, gpu.filter } do
      tiles.refuses(ctx, "argument", { run, x, "!=", 1 }, "test", "!=", "~=")
      tiles.refuses(ctx, "argument", { run, x, "<" }, "a must be a number")
      tiles.refuses(ctx, "argument", { run, x, "<", "1" }, "a must be a number")
      tiles.refuses(ctx, "argument", { run, x, "<", true }, "a must be a number")
      tiles.refuses(ctx, "argument", { run, x, "between", 1 }, "b must be a number")
      tiles.refuses(ctx, "argument", { run, x, "<", 1, 2 }, "between")
      tiles.refuses(ctx, "argument", { run, x, "<", 1, { key = "a" } }, "key")
      tiles.refuses(ctx, "argument", { run, x, "<", 1, { field = "mass" } }, "mass")
      tiles.refuses(ctx, "argument", { run, structs, "<", 1 }, "field")
      tiles.refuses(ctx, "argument", { run, structs, "<", 1, { field = "position" } }, "vec3")
      tiles.refuses(
        ctx,
        "argument",
        { run, x, "<", 1, { out = ctx:zeros("f32", 4) } },
        "out",
        "f32"
      )
      tiles.refuses(ctx, "argument", { run, x, "<", 1, { out = ctx:zeros("i32", 3) } }, "{3}")
      tiles.refuses(ctx, "overlap", { run, x, "<", 1, { out = x } }, "out")
    end
    tiles.refuses(ctx, "argument", { gpu.filter, x:reshape { 2, 2 }, "<", 1 }, "rank 1")
    tiles.refuses(ctx, "argument", { gpu.compact, x }, "mask")
    tiles.refuses(ctx, "argument", { gpu.compact, x, ctx:zeros("bool", { 4, 2 }) }, "reshape")
    tiles.refuses(ctx, "argument", { gpu.compact, x, ctx:zeros("f32", 4) }, "mask", "f32")
    tiles.refuses(ctx, "argument", { gpu.compact, x, ctx:zeros("bool", 3) }, "mask", "{4}", "{3}")
    tiles.refuses(ctx, "overlap", { gpu.compact, x, flags, { out = flags } }, "mask")
  end)
end)
