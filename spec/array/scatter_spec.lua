-- `put` with `op` and `axis`, and the histograms that rest on it.
local arrays = require "spec.support.arrays"
local comparison = require "spec.support.comparison"
local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

local NAN, INF = 0 / 0, math.huge

local AT = [[
def at(op, x, i, v, axis=None):
    y = x.astype("f8" if x.dtype.kind == "f" else x.dtype, order="C")
    target, place = (y.reshape(-1), i) if axis is None else (y, (slice(None),) * axis + (i,))
    {"sum": np.add, "min": np.minimum, "max": np.maximum}[op].at(target, place, v)
    return y.astype(x.dtype)
]]

describe("put with an operation", function()
  local ctx = helper.context()

  local function expectPut(expect, op, x, indices, values, axis)
    local case = { axis and "at(op, x, i, v, axis)" or "at(op, x, i, v)", x = x:clone() }
    case.op, case.i, case.v, case.axis = op, indices, values, axis
    expect(case, x:put(indices, values, { op = op, axis = axis }))
  end

  it("combines equal indices with each other and with what is there", function()
    local x = ctx:zeros("f32", 3)
    assert.equal(x, x:put({ 0, 2, 0, 0 }, { 1, 2, 3, 4 }, { op = "sum" }))
    assert.same({ 8, 0, 2 }, x:toTable())
    assert.same({ 8, 5, 3 }, x:put({ 0, 1, 1, 2 }, { 1, 5, -4, 3 }, { op = "max" }):toTable())
    assert.same({ 10, 5, 3 }, x:put({ 0, 0 }, 1, { op = "sum" }):toTable())
    assert.same({ 10, 5, 3 }, x:put({}, 1, { op = "sum" }):toTable())
  end)

  it("is NumPy's `at` on views, along any axis", function()
    local random = helper.random(1)
    comparison.run(function(expect)
      for place, name in ipairs(comparison.types("f32", "u64")) do
        for _, axis in ipairs { false, place % 3 } do
          local shape = { 3, 4, 5 }
          local x = arrays.randomView(random, name, shape)
          local limit = axis and shape[axis + 1] or x.count
          local indices = comparison.indices(random, "i16", 90, limit):slice(0, 0, 45, 2)
          shape[(axis or 0) + 1] = 45
          local values = arrays.randomView(random, name, axis and shape or { 45 })
          for _, op in ipairs(axis and { "sum" } or { "sum", "min", "max" }) do
            expectPut(expect, op, axis and x or x:clone(), indices, values, axis or nil)
          end
        end
      end
    end, AT)
  end)

  it("meets each pair of a type's edges as NumPy does", function()
    comparison.run(function(expect)
      for _, name in ipairs(comparison.types("f32", "bool")) do
        local edges = comparison.edges(name)
        local count = edges.count
        local places = ctx:arange("u32", count * count)
        for _, op in ipairs { "sum", "min", "max" } do
          local x = edges:broadcast({ count, count }):transpose():clone():reshape { -1 }
          expectPut(expect, op, x, places, edges:broadcast({ count, count }):clone():reshape { -1 })
        end
      end
    end, AT)
  end)

  it("keeps a NaN of either sign", function()
    for _, op in ipairs { "min", "max" } do
      local nans = ctx:buffer("u32", { 0x7fc00000, 0xffc00000, 0, 0 }):reinterpret "f32"
      nans:put({ 2, 3 }, nans:slice(0, 0, 2), { op = op })
      nans:put({ 0, 1, 2, 3, 0, 1, 2, 3 }, { INF, INF, 1, 1, -1, -1, -INF, -INF }, { op = op })
      helper.same({ NAN, NAN, NAN, NAN }, nans:toTable())
    end
  end)

  local PATHS = {
    ["its own sizes"] = {},
    ["no atomics"] = { withoutAtomics = true },
    ["NVIDIA's sizes and small windows"] = {
      scatterSizes = { threads = 512, items = 8, groups = 2, rounds = 2 ^ 20, window = 2 ^ 13 },
    },
  }
  for title, overrides in pairs(PATHS) do
    it("sums into tables of any size, with " .. title, function()
      local random, count = helper.random(2), 70001
      local values = comparison.indices(random, "f32", count, 9)
      comparison.run(function(expect)
        for _, size in ipairs { 1, 37, 1025, 9001, 200003 } do
          local indices = comparison.indices(random, "u32", count, size)
          local whole = ctx:empty("f32", { size, size < 2000 and 2 or 1 }):fill(3)
          tuning.with(ctx, overrides, expectPut, expect, "sum", whole:at(1, 0), indices, values)
          assert(
            size > 2000 or whole:at(1, 1):toBytes() == ctx:empty("f32", size):fill(3):toBytes()
          )
        end
      end, AT)
    end)
  end

  it("takes a million equal indices, in every kind of type", function()
    local count = 2 ^ 20 + 3
    local indices = ctx:empty("u32", count):fill(1)
    for name, wanted in pairs { f32 = count, f64 = count, i8 = 3, u64 = count } do
      local x = ctx:zeros(name, 3):put(indices, ctx:empty(name, count):fill(1), { op = "sum" })
      assert.same({ 0, wanted, 0 }, x:toTable(), name)
    end
    local large = ctx:zeros("f32", count):put(indices, ctx:arange("f32", count), { op = "max" })
    assert.equal(count - 1, large:item(1))
  end)

  it("adds `f16` in `f32`", function()
    local x = ctx:zeros("f16", 1):put(ctx:zeros("u32", 6000), 1, { op = "sum" })
    assert.equal(6000, x:item())
  end)

  it("reports a bad index, and combines the others", function()
    for _, name in ipairs { "f32", "i8" } do
      local x = ctx:zeros(name, 2):put({ 1, -1, 1 }, { 3, 9, 4 }, { op = "sum" })
      helper.raises("bounds", function()
        ctx:synchronize()
      end, "put", "index -1", "2 positions")
      assert.same({ 0, 7 }, x:toTable())
      ctx:zeros(name, 0):put({ 0 }, { 1 }, { op = "sum" })
      helper.raises("bounds", function()
        ctx:synchronize()
      end, "0 positions")
    end
  end)

  it("follows counted indices and values in a graph", function()
    for _, name in ipairs { "f32", "i8" } do
      local counter, x = ctx:zeros("u32", 1), ctx:zeros(name, 2)
      local indices, values = ctx:buffer("u32", { 1, 0, 1, 99 }), ctx:buffer(name, { 1, 2, 4, 8 })
      local graph = ctx:record(function()
        x:fill(0):put(indices:counted(counter), values, { op = "sum" })
        x:put(indices, values:counted(counter), { op = "sum" })
      end)
      for length, wanted in pairs { [0] = { 0, 0 }, [1] = { 0, 2 }, [3] = { 4, 10 } } do
        counter:write { length }
        graph:replay()
        assert.same(wanted, x:toTable())
      end
    end
  end)

  it("reads indices and values that it overwrites as they were", function()
    local x = ctx:buffer("u32", { 1, 2, 0 })
    assert.same({ 1, 3, 2 }, x:put(x, x, { op = "sum" }):toTable())
  end)

  it("refuses what it cannot combine", function()
    local x = ctx:zeros("f32", { 2, 3 })
    tiles.refuses(ctx, "argument", { gpu.put, x, { 0 }, 1, { op = "product" } }, "'op'", "product")
    tiles.refuses(
      ctx,
      "argument",
      { gpu.put, ctx:zeros("vec2", 1), { 0 }, 1, { op = "sum" } },
      "vec2"
    )
    tiles.refuses(ctx, "argument", { gpu.put, x, { 0 }, 1, 2 }, "axis")
    tiles.refuses(ctx, "argument", { gpu.put, x, { 0 }, { 1, 2 }, 0 }, "values")
  end)

  it("works on a device without float atomics or doubles", function()
    local device = { lavapipes = 1, changes = "small-limits,no-float-atomics,no-f64,no-f16" }
    drivers.run(
      device,
      [[
      local ctx = gpu.open()
      local x = ctx:buffer("f32", { 0.5, 2, 0.75, 3 })
      local sums = ctx:zeros("f32", 3):put({ 0, 2, 0, 0 }, x, { op = "sum" })
      helper.same({ 4.25, 0, 2 }, sums:toTable())
      sums = x:histogram(2, { min = x:min(), max = x:max(), weights = x })
      helper.same({ 1.25, 5 }, sums:toTable())
      helper.same({ 0.5, 1.375, 3 }, x:quantile({ 0, 0.5, 1 }):toTable())
      helper.same(0.25, ctx:buffer("i32", { 1, 2 }):var():item())
    ]]
    )
  end)
end)

describe("put along an axis", function()
  local ctx = helper.context()

  it("stores rows, and broadcasts the values", function()
    local x = ctx:zeros("i32", { 3, 2 })
    x:put({ 2, 0 }, { { 1, 2 }, { 3, 4 } }, 0)
    assert.same({ { 3, 4 }, { 0, 0 }, { 1, 2 } }, x:toTable())
    x:put({ 1 }, { { 7 }, { 8 }, { 9 } }, { axis = -1 })
    assert.same({ { 3, 7 }, { 0, 8 }, { 1, 9 } }, x:toTable())
    x:put(comparison.counted(ctx:buffer("u8", { 1, 9 }), 1), { 5, 6 }, 0)
    assert.same({ { 3, 7 }, { 5, 6 }, { 1, 9 } }, x:toTable())
  end)

  it("stores one whole row among those of equal indices", function()
    local numbers = ctx:arange("u32", 600)
    local rows = numbers:reshape({ 600, 1 }):broadcast({ 600, 5003 }):clone()
    for place, row in ipairs(ctx:zeros("u32", { 3, 5003 }):put(numbers % 3, rows, 0):toTable()) do
      assert.equal(place - 1, row[1] % 3)
      assert.equal(row[1], math.min(helper.unpack(row)))
      assert.equal(row[1], math.max(helper.unpack(row)))
    end
  end)
end)

local RANGE = [[
def counts(x, bins):
    edges = np.histogram_bin_edges(floats(x), bins)
    return np.histogram(floats(x), floats(asMean(x, edges)))[0].astype("u4")
]]

describe("a histogram", function()
  local ctx = helper.context()

  it("sums weights as NumPy does, in the types of `reduce`", function()
    local random = helper.random(3)
    local x = arrays.randomView(random, "f32", { 61, 47 })
    comparison.run(function(expect)
      for _, name in ipairs(comparison.types("f32", "u8")) do
        local w = arrays.randomView(random, name, x.shape)
        local python = "np.histogram(x, 13, (-4, 3), weights=floats(w))[0].astype(t.dtype)"
        local case = { python, x = x, w = w, t = w:reduce "sum" }
        expect(case, x:histogram(13, { min = -4, max = 3, weights = w }))
      end
    end)
  end)

  it("weighs whole numbers, counted views and Lua tables", function()
    assert.same({ 0.5, 0, 6 }, gpu.histogram({ 2, 0, 7, 2 }, 3, { weights = { 2, 0.5, 1, 4 } }))
    local x, weights = ctx:buffer("i32", { 1, -1, 1, 0 }), ctx:buffer("f32", { 1, 2, 4, 8 })
    local out = ctx:empty("f64", { 2, 2 }):fill(9)
    x:histogram(2, { weights = comparison.counted(weights, 3), out = out:at(1, 1) })
    assert.same({ { 9, 0 }, { 9, 5 } }, out:toTable())
    assert.same(
      { 0 },
      x:slice(0, 0, 0):histogram(1, { weights = weights:slice(0, 0, 0) }):toTable()
    )
    tiles.refuses(ctx, "argument", { gpu.histogram, x, 2, { weights = out } }, "weights", "{4}")
  end)

  it("takes its range from buffers", function()
    comparison.run(function(expect)
      for _, name in ipairs(comparison.types "i16") do
        local x = ctx:random(name, 5003, { seed = 4 })
        -- NumPy has no range for `bool`, and cannot widen that of one large number.
        local one = x:slice(0, 0, 1):clone():fill(name == "bool" or 3)
        for _, part in ipairs(name == "bool" and {} or { x, one }) do
          local python = "counts(x, 7)"
          expect({ python, x = part }, part:histogram(7, { min = part:min(), max = part:max() }))
        end
      end
    end, RANGE)
    local x = ctx:buffer("f32", { 1, 2, 4 })
    assert.same({ 1, 2 }, x:histogram(2, { min = 0, max = x:max() }):toTable())
    tiles.refuses(
      ctx,
      "argument",
      { gpu.histogram, x, 2, { min = 0, max = x } },
      "'max'",
      "one element"
    )
  end)

  it("reports a wrong range in buffers, unless there are no samples", function()
    for _, name in ipairs { "f32", "i16" } do
      local x = ctx:buffer(name, { 1, 2 })
      for _, high in ipairs { NAN, INF, -1 } do
        local counts = x:histogram(2, { min = 0, max = ctx:buffer("f32", { high }) })
        helper.raises("argument", function()
          ctx:synchronize()
        end, "'min' and 'max'")
        assert.same({ 0, 0 }, counts:toTable())
      end
      x = x:slice(0, 0, 0)
      assert.same({ 0, 0 }, x:histogram(2, { min = x:min(), max = x:max() }):toTable())
    end
  end)
end)
