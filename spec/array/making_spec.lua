local body = require "gpu.kernel.body"
local helper = require "spec.support.helper"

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
      { "vec2", 4, {}, "vec2" },
      { "f32", -1, {}, "-1" },
    } do
      helper.raises("argument", function()
        ctx:random(case[1], case[2], case[3])
      end, case[4])
    end
  end)
end)
