local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local tuning = require "gpu.op.tuning"

local NEGATIVE_ZERO, INF = -1 / math.huge, math.huge

describe("numbers", function()
  local ctx = helper.context()

  -- 64-bit integers from the halves of their bits, as this Lua reads them back.
  local function exact(name, ...)
    if not (helper.ffi or rawget(math, "type")) then
      helper.skip "this Lua has no 64-bit integers"
    end
    local x = ctx:buffer("u32", { ... }):reinterpret(name)
    return x, helper.unpack(x:toTable())
  end

  describe("of a Lua table", function()
    it("keep every digit", function()
      local _, low, high, negative = exact("i64", 1, 2 ^ 28, 2, 2 ^ 28, 1, 2 ^ 31)
      local sorted = gpu.sort { high, low, negative, 7 }
      assert(sorted[1] == negative and sorted[2] == 7 and sorted[3] == low and sorted[4] == high)
      assert(gpu.reduce({ { 1, low }, { high, 2 } }, "max") == high)
      local _, moved = gpu.sort({ 2, 1 }, { values = { low, high } })
      assert(moved[1] == high and moved[2] == low)
      helper.raises("argument", function()
        gpu.sort { low, 0.5 }
      end, "name a type")
    end)

    it("are u64 where only that holds them", function()
      helper.needFfi()
      local _, first, second = exact("u64", 1, 2 ^ 31, 2, 2 ^ 31)
      local sorted = gpu.sort { second, 3, first }
      assert(sorted[1] == 3 and sorted[2] == first and sorted[3] == second)
    end)

    it("stay f64 while that is exact", function()
      helper.needFeature "f64"
      local _, large = exact("i64", 0, 2 ^ 30)
      assert.equal(2 ^ 64, gpu.reduce({ large, large, large, large }, "sum"))
    end)
  end)

  describe("that a u64 past 2^63 was read back as", function()
    local function values()
      return exact("u64", 5, 0, 5, 2 ^ 31, 2 ^ 32 - 1, 2 ^ 32 - 1)
    end

    it("mean that u64 in tests, bounds and arguments", function()
      local x, small, large, greatest = values()
      assert.same({ false, true, false }, x:mask("==", large):toTable())
      assert.same({ true, true, false }, x:mask("<", greatest):toTable())
      assert.same({ true, true, true }, x:mask(">", -1.0):toTable())
      assert.same({ false, false, false }, x:mask(">", greatest):toTable())
      assert.equal(2, #x:filter("between", small, large))
      assert(x:clone():fill(large):item(0) == large)
      assert(x:clamp(large, greatest):item(0) == large)
      assert((x - large):item(1) == 0)
      assert.same({ false, false, true }, x:eq(x:max():item()):toTable())
      assert.same({ true, false, false }, x:lt(large):toTable())
      assert.same({ true, true, true }, x:gt(-1.0):toTable())
      assert.equal(1, (x / large):item(1))
      assert.is_true(gpu.atan2(large, x):item(1) > 0)
      local equals = ctx:kernel("in u64 x, u64 wanted, out bool y", "y = x == wanted;")
      assert.same({ false, false, true }, equals(x, greatest):toTable())
    end)

    it("mean that u64 as the ends of a histogram", function()
      local x, _, large, greatest = values()
      helper.needFeature "f64"
      assert.same({ 1, 1 }, x:histogram(2, { min = large, max = greatest }):toTable())
    end)
  end)

  it("beyond an integer type do not limit a clamp", function()
    local bytes = ctx:buffer("i8", { -128, -3, 127 })
    assert.same({ -128, -3, 127 }, bytes:clamp(-1000, 1000):toTable())
    assert.same({ 0, 0, 127 }, bytes:clamp(0, 2 ^ 63):toTable())
    assert.same({ -128, -3, 5 }, bytes:clamp(-1000, ctx:buffer("i8", { 5 })):toTable())
    assert.same({ 200, 200, 200 }, bytes:clamp(200, ctx:buffer("i16", { 300 })):toTable())
    assert.same({ 0, 9 }, ctx:buffer("u32", { 0, 10 }):clamp(-1, 9):toTable())
    assert.equal("i8", bytes:clamp(-1000, 1000).type.name)
    helper.raises("argument", function()
      bytes:clamp(1000, 2000)
    end)
  end)

  it("go from f64 to f16 with one rounding", function()
    helper.needFeature "f64"
    -- By way of f32 the last term is lost, and what is left is a tie that goes down to 0x3c00.
    local parts = ctx:buffer("f64", { 1, 2 ^ -11, 2 ^ -40 })
    local whole = ctx:buffer("f64", { 1 + 2 ^ -11 + 2 ^ -40 })
    local long = gpu.concat { ctx:zeros("f64", 20001), parts }
    local function half(count)
      return ctx:empty("f16", count or 1)
    end
    local function assertRounded(result)
      assert.equal(1 + 2 ^ -10, result:item(#result - 1))
    end
    for _, x in ipairs { whole, parts, long } do
      local keys, ones = ctx:zeros("u8", x.count), ctx:empty("f32", x.count):fill(1)
      assertRounded(x:sum { out = half() })
      assertRounded(x:reduce("sum", { out = half() }))
      assertRounded(x:dot(ones, { out = half() }))
      assertRounded(x:scan { out = half(x.count) })
      assertRounded(select(2, keys:reduceByKey(x, "sum", { outValues = half(x.count) })))
    end
    assertRounded(whole:mean { out = half() })
    assertRounded(whole:reduce("product", { out = half() }))
    assertRounded(whole:astype "f16")
    assertRounded(half():assign(whole))
    assertRounded(half():put({ 0 }, whole))
  end)

  it("keep a zero's sign and a NaN through padding, as in NumPy", function()
    local cases, results = {}, {}
    local function add(result, expression, x)
      cases[#cases + 1], results[#results + 1] = { expression, x = x }, result
    end
    local names = ctx:info().features.f64 and { "f32", "f64" } or { "f32" }
    for _, name in ipairs(names) do
      for _, count in ipairs { 1, 37, 20001 } do
        for _, last in ipairs { NEGATIVE_ZERO, INF, 0 / 0 } do
          local x = ctx:empty(name, count):fill(NEGATIVE_ZERO)
          x:slice(0, count - 1):fill(last)
          local ones, keys = ctx:empty(name, { count, 3 }):fill(1), ctx:zeros("u8", count)
          add(x:sum(), "x.sum()", x)
          add(x:reduce "product", "x.prod()", x)
          add(x:min(), "x.min()", x)
          add(x:max(), "x.max()", x)
          add(x:dot(ones:at(1, 0)), "(x * 1).sum()", x)
          add(x:broadcast({ 3, count }):matmul(ones), "np.full((3, 3), (x * 1).sum())", x)
          add(x:scan { exclusive = true }, "np.append(x.dtype.type(0), x.cumsum()[:-1])", x)
          for _, progress in ipairs { false, tuning.of(ctx).progress or nil } do
            tuning.with(ctx, { progress = progress }, function()
              add(x:scan(), "x.cumsum()", x)
              add(select(2, keys:reduceByKey(x, "sum")), "np.add.reduceat(x, [0])", x)
            end)
          end
        end
      end
    end
    local function describeAll(buffer)
      local words = helper.flatten(buffer:toTable())
      for place, value in ipairs(words) do
        words[place] = value ~= value and "nan" or value == 0 and 1 / value < 0 and "-0" or value
      end
      return words
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      local label = ("%s of %d"):format(cases[place][1], cases[place].x.count)
      helper.same(describeAll(answer), describeAll(results[place]), label)
    end
  end)
end)
