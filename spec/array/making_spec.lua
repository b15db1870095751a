local arrays = require "spec.support.arrays"
local body = require "gpu.kernel.body"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

local WORD = 2 ^ 32

local function xor(a, b)
  local result, place = 0, 1
  for _ = 1, 32 do
    result = result + (a + b) % 2 * place
    a, b, place = math.floor(a / 2), math.floor(b / 2), place * 2
  end
  return result
end

-- The high and low words of a product, in halves that a double holds exactly.
local function multiply(a, b)
  local upper, lower = a * math.floor(b / 65536), a * (b % 65536)
  local low = upper % 65536 * 65536 + lower
  return math.floor(upper / 65536) + math.floor(low / WORD), low % WORD
end

local function philox(counter, key)
  local a, b, c, d = helper.unpack(counter)
  for round = 0, 9 do
    local firstHigh, firstLow = multiply(0xd2511f53, a)
    local secondHigh, secondLow = multiply(0xcd9e8d57, c)
    a, b = xor(xor(secondHigh, b), (key[1] + round * 0x9e3779b9) % WORD), secondLow
    c, d = xor(xor(firstHigh, d), (key[2] + round * 0xbb67ae85) % WORD), firstLow
  end
  return { a, b, c, d }
end

local function wordAt(seed, position)
  local key = { seed % WORD, math.floor(seed / WORD) }
  return philox({ math.floor(position / 4), 0, 0, 0 }, key)[position % 4 + 1]
end

describe("arange", function()
  it("counts from 0 in any scalar type", function()
    local ctx = helper.context()
    local counts = { i8 = 128, u8 = 256, u32 = 5001, i64 = 7, f16 = 2049, f32 = 5001 }
    for typeName, count in pairs(counts) do
      local x = ctx:arange(typeName, count)
      assert.equal(typeName, x.type.name)
      helper.same(helper.sequence(count), x:toTable(), typeName)
    end
    assert.same({ false, true }, ctx:arange("bool", 2):toTable())
    assert.same({ 0 }, ctx:arange("f32", 0).shape)
  end)

  it("rounds what a float cannot hold to the nearest", function()
    local tail = helper.context():arange("f16", 2053):slice(0, 2048)
    assert.same({ 2048, 2048, 2050, 2052, 2052 }, tail:toTable())
  end)

  it("refuses a count that is not whole, or that the type cannot reach", function()
    local ctx = helper.context()
    for _, case in ipairs {
      { "u8", 257, "0 to 256" },
      { "i8", 129, "0 to 128" },
      { "bool", 3, "0 to 2" },
      { "f32", 2 ^ 32, "4294967295" },
      { "f32", -1, "-1" },
      { "f32", 1.5, "1.5" },
      { "f32", { 2, 2 }, "count" },
      { "vec2", 2, "vec2" },
    } do
      helper.raises("argument", function()
        ctx:arange(case[1], case[2])
      end, case[3])
    end
  end)
end)

describe("constants and ranges", function()
  local ctx
  setup(function()
    ctx = helper.context()
  end)

  it("are NumPy's, also in a strided out #shaders", function()
    local random, cases, results = helper.random(12), {}, {}
    local function add(python, name, t, ...)
      local arguments = { ... }
      local result = ctx[name](ctx, t, ...)
      cases[#cases + 1] = { python, t = t, a = { ... } }
      if random(4) == 1 and result.count > 0 then
        result = arrays.randomView(random, t, result.shape)
        arguments[#arguments + 1] = { out = result }
        assert.equal(result, ctx[name](ctx, t, helper.unpack(arguments)))
      end
      results[#cases] = result
    end
    local names = os.getenv "GPU_TEST_THOROUGH" and arrays.TYPES
      or { "bool", "i8", "u64", "f16", "f32", "f64" }
    for _, t in ipairs(names) do
      add("np.ones(*a, dtype(t))", "ones", t, { 2, random(0, 3) })
      add("np.full(*a, dtype(t))", "full", t, { 3, 2 }, t == "bool" or 7)
      add("np.eye(*a, dtype=dtype(t))", "eye", t, random(0, 4))
      add("np.eye(*a, dtype=dtype(t))", "eye", t, random(4), random(4))
      for _ = 1, t == "bool" and 0 or 8 do
        local unit, low = t:find "^f" and 0.25 or 1, t:find "^u" and 0 or -100
        local start, stop = random(low, 100) * unit, random(low, 100) * unit
        local step = random(9) * unit * ((start < stop) == (random(5) > 1) and 1 or -1)
        add("np.arange(*a).astype(dtype(t))", "arange", t, start, stop, step)
        add("np.linspace(*a, dtype=dtype(t))", "linspace", t, start, stop, random(0, 30))
      end
    end
    add("np.arange(*a, dtype=dtype(t))", "arange", "f64", 0, 1, 0.1)
    add("np.arange(*a, dtype=dtype(t))", "arange", "i8", -128, 128)
    add("np.arange(*a, dtype=dtype(t))", "arange", "f64", 0, 1e-300, 1e300)
    for place, answer in ipairs(numpy.answers(cases, arrays.DEFINITIONS)) do
      numpy.same(answer, results[place], ("case %d, %s"):format(place, cases[place][1]))
    end
  end)

  it("count exactly where a double cannot", function()
    local cases = {
      { "i64", -2 ^ 63, 2 ^ 63, 2 ^ 61 },
      { "i64", -1, 2 ^ 62, 2 ^ 60 },
      { "i64", 1, 2 ^ 62, 2 ^ 60 },
      { "i64", 2 ^ 62, 2 ^ 62 - 1024, -101 },
      { "u64", 2 ^ 64 - 2048, 2 ^ 64, 89 },
    }
    local questions = helper.sequence(#cases, function(place)
      local t, start, stop, step = helper.unpack(cases[place + 1])
      return { "np.array(range(a, int(b), c), dtype(t))", t = t, a = start, b = stop, c = step }
    end)
    for place, answer in ipairs(numpy.answers(questions, arrays.DEFINITIONS)) do
      numpy.same(answer, ctx:arange(helper.unpack(cases[place])), "case " .. place)
    end
  end)

  it("take the shape, type and length of another buffer", function()
    local x = ctx:buffer("i16", { { 1, 2, 3 }, { 4, 5, 6 } }):transpose()
    assert.same({ { 0, 0 }, { 0, 0 }, { 0, 0 } }, x:zerosLike():toTable())
    assert.same({ true, true }, x:onesLike({ type = "bool" }):at(0, 2):toTable())
    assert.equal("gpu.Buffer(i16, {3, 2})", tostring(x:emptyLike()))
    local counted = ctx:zeros("f32", 5):counted(ctx:buffer("u32", { 2 }))
    assert.same({ 0.5, 0.5 }, counted:fullLike(0.5):toTable())
  end)

  it("refuse what has no answer", function()
    for _, case in ipairs {
      { "must not be 0", "arange", "f32", 0, 1, 0 },
      { "must not be 0", "arange", "i32", 0, 1, 0 },
      { "step must be a whole number", "arange", "i32", 0, 5, 0.5 },
      { "reaches 256", "arange", "u8", 250, 257 },
      { "reaches -1", "arange", "u8", 3, -2, -1 },
      { "limit", "arange", "f32", 0, 1, 1e-10 },
      { "stop must be a finite", "arange", "f32", 0, math.huge },
      { "first must be a finite", "linspace", "f32", 0 / 0, 1, 3 },
      { "u8 cannot hold", "linspace", "u8", 0, 256, 3 },
      { "columns", "eye", "f32", 2, -1 },
      { "vec2", "ones", "vec2", 2 },
      { "300", "full", "u8", 2, 300 },
    } do
      helper.raises("argument", function()
        ctx[case[2]](ctx, helper.unpack(case, 3))
      end, case[1])
    end
  end)
end)

describe("random", function()
  local SEED = 2 ^ 40 + 12345
  local ctx

  before_each(function()
    ctx = helper.context()
  end)

  it("rests on Philox4x32-10, by the known answers of its authors' Random123", function()
    local options = { header = '#include "array/philox.glsl"' }
    local kernel = body.library(ctx, "uvec4 c, uvec2 k, out uvec4 x", "x = philox(c, k);", options)
    local ONES = 0xffffffff
    for _, case in ipairs {
      { { 0, 0, 0, 0 }, { 0, 0 }, { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 } },
      {
        { ONES, ONES, ONES, ONES },
        { ONES, ONES },
        { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd },
      },
      {
        { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 },
        { 0xa4093822, 0x299f31d0 },
        { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
      },
    } do
      assert.same(case[3], philox(case[1], case[2]))
      assert.same(case[3], kernel(case[1], case[2], ctx:empty("uvec4", 1)):item())
    end
  end)

  it("gives each position the word that the seed decides, whatever the shape", function()
    local words = ctx:random("u32", { 7, 1001 }, { seed = SEED })
    assert.same({ 7, 1001 }, words.shape)
    local flat = words:reshape({ -1 }):toTable()
    for _, position in ipairs { 0, 1, 2, 3, 4, 511, 512, 2047, 2048, 5000, 7003, 7004, 7006 } do
      assert.equal(wordAt(SEED, position), flat[position + 1])
    end
    assert.same({ flat[1], flat[2], flat[3] }, ctx:random("u32", 3, { seed = SEED }):toTable())
    assert.same({ 5, 0, 5 }, ctx:random("u32", { 5, 0, 5 }).shape)
  end)

  it("makes each type from those words as the docs say", function()
    local words = ctx:random("u32", 22, { seed = SEED }):toTable()
    local function expect(typeName, fromWords)
      local wanted = helper.sequence(11, function(position)
        return fromWords(words[position + 1], words[2 * position + 1], words[2 * position + 2])
      end)
      helper.same(wanted, ctx:random(typeName, 11, { seed = SEED }):toTable(), typeName)
    end
    expect("bool", function(word)
      return word % 2 == 1
    end)
    expect("i8", function(word)
      return (word + 128) % 256 - 128
    end)
    expect("f16", function(word)
      return math.floor(word / 2 ^ 21) / 2 ^ 11
    end)
    expect("f32", function(word)
      return math.floor(word / 2 ^ 8) / 2 ^ 24
    end)
    assert.same(words, ctx:random("i64", 11, { seed = SEED }):reinterpret("u32"):toTable())
    helper.needFeature "f64"
    expect("f64", function(_, low, high)
      return high / WORD + math.floor(low / 2 ^ 11) / 2 ^ 53
    end)
  end)

  for typeName, tolerance in pairs { f16 = 2e-3, f32 = 1e-5, f64 = 1e-5 } do
    it("makes normal " .. typeName .. " from pairs of words", function()
      if typeName == "f64" then
        helper.needFeature "f64"
      end
      local words, wide = ctx:random("u32", 400, { seed = SEED }):toTable(), typeName == "f64"
      local function fraction(place)
        return words[wide and 2 * place + 2 or place + 1] / WORD
      end
      local wanted = helper.sequence(199, function(position)
        local first = position - position % 2
        local wave = first == position and math.cos or math.sin
        return math.sqrt(-2 * math.log(fraction(first))) * wave(2 * math.pi * fraction(first + 1))
      end)
      helper.near(
        wanted,
        ctx:random(typeName, 199, { seed = SEED, normal = true }):toTable(),
        tolerance
      )
    end)
  end

  it("has the normal distribution's moments and tails", function()
    local count, sums = 100000, { 0, 0, 0, 0 }
    for _, x in ipairs(ctx:random("f32", count, { seed = 3, normal = true }):toTable()) do
      sums = { sums[1] + x, sums[2] + x * x, sums[3] + x ^ 4, sums[4] + (x > 2 and 1 or 0) }
    end
    -- Each tolerance is about five standard deviations.
    assert.near(0, sums[1] / count, 0.016)
    assert.near(1, sums[2] / count, 0.023)
    assert.near(3, sums[3] / count, 0.16)
    assert.near(0.02275, sums[4] / count, 0.0024)
  end)

  it(
    "takes integers from a range by Lemire's method, and draws again where that is unfair",
    function()
      -- A quarter of the words are rejected for this span.
      local span, key, retries = 3 * 2 ^ 30, { SEED % WORD, math.floor(SEED / WORD) }, 0
      local wanted = helper.sequence(101, function(position)
        for try = 0, 63 do
          local word = philox({ math.floor(position / 4), try, 0, 0 }, key)[position % 4 + 1]
          local high, low = multiply(word, span)
          if low >= WORD % span then
            return high - 2 ^ 31
          end
          retries = retries + 1
        end
      end)
      helper.same(wanted, ctx:random("i32", 101, { seed = SEED, max = 2 ^ 30 }):toTable())
      assert.is_true(retries > 10)
    end
  )

  it("stays within min and max, and is even between them #shaders", function()
    local COUNT = 60000
    local cases = {
      { "u8", 250, 256 },
      { "i16", -3, 3 },
      { "i64", -3, 3 },
      { "u64", 2 ^ 62, 2 ^ 64 },
      { "i64", -2 ^ 63, 2 ^ 63 },
      { "f16", 1000, 1003 },
      { "f32", -3e38, 3e38 },
      { "f64", -1, 5 },
    }
    local questions = helper.sequence(#cases, function(place)
      local t, min, max = helper.unpack(cases[place + 1])
      local x = ctx:random(t, COUNT, { seed = place, min = min, max = max })
      return { "census(x, min, max)", x = x, min = min, max = max }
    end)
    -- Without rejection, the wide span of u64 would favour one remainder by 3.
    local answers = numpy.answers(
      questions,
      [[
def census(x, low, high):
    values = x.tolist()
    sixths = np.bincount([int((v - low) * 6 // (high - low)) for v in values])
    thirds = np.bincount([v % 3 for v in values]) / 2 if x.dtype.kind != "f" else []
    return np.array(low <= min(values) and max(values) < high), np.concatenate([sixths, thirds])
]]
    )
    for place, answer in ipairs(answers) do
      assert.is_true(answer[1]:item(), cases[place][1])
      assert.equal(cases[place][1]:find "^f" and 6 or 9, answer[2].count)
      for _, count in ipairs(answer[2]:toTable()) do
        -- This is about five standard deviations.
        assert.near(COUNT / 6, count, 460, cases[place][1])
      end
    end
  end)

  it("gives each order of a permutation equally often", function()
    local order = ctx:permutation(5001, { seed = 1 })
    assert.equal("u32", order.type.name)
    helper.same(helper.sequence(5001), order:sort():toTable())
    helper.same(order:toTable(), ctx:permutation(5001, { seed = 1 }):toTable())
    assert.same({}, ctx:permutation(0):toTable())
    local seen = {}
    for seed = 1, 300 do
      local text = table.concat(ctx:permutation(3, { seed = seed }):toTable())
      seen[text] = (seen[text] or 0) + 1
    end
    for text in ("012 021 102 120 201 210"):gmatch "%S+" do
      assert.near(50, seen[text], 26)
    end
  end)

  it("differs with no seed, between calls, contexts and processes", function()
    local source = 'io.write(table.concat(require("gpu").open():random("u32", 4):toTable(), " "))'
    local seen = { [helper.output(source)] = true }
    local function expectNew(text)
      assert.is_nil(seen[text])
      seen[text] = true
    end
    expectNew(helper.output(source))
    for _, context in ipairs { ctx, ctx, helper.freshContext() } do
      expectNew(table.concat(context:random("u32", 4):toTable(), " "))
    end
  end)

  it("gives new numbers at each replay of a graph, unless it has a seed", function()
    local graph, first, second, seeded = ctx:record(function()
      return ctx:random("u32", 5), ctx:random("u32", 5), ctx:random("u32", 5, { seed = 7 })
    end)
    local outer = ctx:record(function()
      graph:replay()
    end)
    local seen, expected = {}, ctx:random("u32", 5, { seed = 7 }):toTable()
    for _, replayed in ipairs { graph, graph, outer, outer, graph } do
      replayed:replay()
      for _, numbers in ipairs { first, second } do
        local text = table.concat(numbers:toTable(), " ")
        assert.is_nil(seen[text])
        seen[text] = true
      end
      assert.same(expected, seeded:toTable())
    end
  end)

  it("refuses bad options, types and shapes", function()
    for _, case in ipairs {
      { "f32", 4, { seed = 2 ^ 64 }, "seed" },
      { "f32", 4, { seed = 0.5 }, "seed" },
      { "f32", 4, { seed = "1" }, "seed" },
      { "f32", 4, { sead = 1 }, "sead" },
      { "f32", 4, 7, "options" },
      { "i32", 4, { normal = true }, "i32" },
      { "i32", 4, { min = 3, max = 3 }, "must rise" },
      { "u8", 4, { max = 257 }, "257" },
      { "u8", 4, { min = 0.5 }, "whole" },
      { "f32", 4, { min = 1 }, "must rise" },
      { "f16", 4, { min = 1000, max = 1000.1 }, "f16" },
      { "f32", 4, { max = 2, normal = true }, "normal" },
      { "bool", 4, { max = 1 }, "bool" },
      { "vec2", 4, {}, "vec2" },
      { "f32", -1, {}, "-1" },
    } do
      helper.raises("argument", function()
        ctx:random(case[1], case[2], case[3])
      end, case[4])
    end
  end)
end)
