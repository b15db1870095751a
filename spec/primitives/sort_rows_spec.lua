local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local network = require "gpu.primitives.sort.network"
local numpy = require "spec.support.numpy"
local radixPlan = require "gpu.primitives.sort.plan"
local rows = require "spec.support.rows"
local sorting = require "spec.support.sorting"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

describe("sort along an axis", function()
  local ctx, thorough = helper.context(), sorting.thorough

  local function check(keys, options, method)
    local expect, _, keysBefore = rows.sorted(keys, options), rows.contents(keys)
    local valuesBefore = options.values and select(2, rows.contents(options.values))
    local first, second = gpu[method or "sort"](keys, options)
    expect(first, method ~= "argsort" and keysBefore or nil)
    if valuesBefore then
      expect(second, valuesBefore)
    end
  end

  local function longest(name)
    return math.floor(network.longest(ctx, gpu.type(name)))
  end

  local function noise(t, shape)
    return sorting.noise(t, model.count(shape)):reshape(shape)
  end

  it("sorts the last axis by default, and takes a bare axis and Lua tables", function()
    local m = ctx:buffer("f32", { { 3, 1, 2 }, { 0, 5, -1 } })
    assert.same({ { 1, 2, 3 }, { -1, 0, 5 } }, m:sort():toTable())
    assert.same({ { 0, 1, -1 }, { 3, 5, 2 } }, m:sort(0):toTable())
    assert.same({ { 1, 2, 0 }, { 2, 0, 1 } }, m:argsort(-1):toTable())
    assert.same({ { 1, 2 }, { 3, 4 } }, gpu.sort({ { 2, 1 }, { 4, 3 } }, { type = "f32" }))
    assert.same({ 1, 2, 3 }, m:at(0, 0):sort(0):toTable())
  end)

  it("agrees with NumPy on random views, empty ones too", function()
    local random, cases = helper.random(3), {}
    for _, name in ipairs(tiles.types(ctx, { "f16", "i64" })) do
      for turn = 1, thorough and 6 or 2 do
        local shape = model.randomShape(random, turn % 3 + 2, 9)
        local x = rows.keys(name, shape, helper.pick(random, sorting.PATTERNS), random)
        local axis = random(-#shape, #shape - 1)
        cases[#cases + 1] = { "np.argsort(x, axis, 'stable').astype('u4')", x = x, axis = axis }
      end
    end
    for _, shape in ipairs { { 0, 3 }, { 3, 0 } } do
      cases[#cases + 1] = { cases[1][1], x = ctx:empty("i8", shape), axis = 1 }
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      numpy.same(answer, cases[place].x:argsort(cases[place].axis), "case " .. place)
    end
  end)

  it("is right for rows of every length, along either axis", function()
    local most = longest "f32"
    local lengths = { 1, 2, 3, 5, 16, 17, 33, 100, 257, most - 1, most, most + 1, 7 * most + 3 }
    for place, length in ipairs(lengths) do
      local count, pattern = math.ceil(most / length) + 1, sorting.PATTERNS[place % 5 + 1]
      for axis, shape in ipairs { { length, count }, { count, length } } do
        local keys = rows.keys("f32", shape, axis == 1 and "uniform" or pattern)
        local options = { axis = axis - 1, descending = place % 2 == 0 }
        options.values = noise("u32", shape)
        check(keys, options)
      end
    end
  end)

  it("keeps the bits of every type of key", function()
    for _, name in ipairs(tiles.types(ctx, { "bool", "f16", "f64" })) do
      for _, length in ipairs { 70, thorough and longest(name) + 9 or nil } do
        check(rows.keys(name, { 3, length }, "uniform"), {})
        check(rows.keys(name, { 3, length }, "few"), { descending = true })
      end
    end
    local truths = ctx:buffer("u8", { { 7, 0, 1, 200 }, { 2, 1, 0, 0 } }):reinterpret "bool"
    assert.equal("\0\7\1\200\0\0\2\1", truths:sort():toBytes())
  end)

  for _, length in ipairs { "short", "long" } do
    local shape = { 3, length == "short" and 21 or longest "u32" + 5 }

    it(("writes %s rows to any view, and in place"):format(length), function()
      local random = helper.random(4)
      local keys, values = rows.keys("f32", shape, "uniform", random), noise("u32", shape)
      local out, root = rows.scattered(random, "f32", shape)
      check(keys, { values = values, out = out, outValues = rows.scattered(random, "u32", shape) })
      out:fill(0)
      assert.equal(("\0"):rep(root.bytes), root:toBytes())
      check(keys, { values = values, out = keys, outValues = values, descending = true })
      check(rows.keys("f32", { shape[2] }, "few"):broadcast(shape), { values = values })
    end)

    it(("gives the positions in %s rows, with values or the keys"):format(length), function()
      local keys = rows.keys("u32", shape, "uniform")
      check(keys, { values = keys, descending = true }, "argsort")
      check(keys, { values = noise("u32", shape), bits = 20, out = keys })
      check(keys, { values = noise("u16", shape), bits = 3 }, "argsort")
      if thorough then
        check(keys, { bits = 0 }, "argsort")
      end
    end)

    it(("moves structs and values of any size in %s rows"):format(length), function()
      local wide = noise(gpu.struct("RowWide", "u32 a; u32 key; u32 b"), shape)
      local values = noise(gpu.opaque(5), shape)
      check(wide, { field = "key", values = values, out = wide, outValues = values })
      if thorough or length == "short" then
        local narrow = noise(gpu.struct("RowNarrow", "u16 a; i8 key; u8 b"), shape)
        check(narrow, { field = "key", out = narrow })
        check(noise(gpu.KeyValue, shape):transpose(), { field = "value", axis = 0 })
      end
    end)
  end

  it("is right with the tiles of a GPU, in a shader for one width", function()
    for _, items in ipairs { 16, thorough and 8 or nil, thorough and 32 or nil } do
      local size = { threads = thorough and 256 or 4, items = items, specializes = 0 }
      tuning.with(ctx, { networkSize = size }, function()
        check(rows.keys("i32", { 3, longest "i32" - 3 }, "uniform"), {}, "argsort")
        if thorough then
          check(rows.keys("f32", { 30, 300 }, "few"), { axis = 0 })
        end
      end)
    end
  end)

  it("sorts long rows with each family's tiles, and clears the status between passes", function()
    for _, family in ipairs(thorough and { "nvidia", "gpu", "cpu" } or { tuning.of(ctx).family }) do
      local shape = { halfCodesServe = 0 }
      for name, value in pairs(radixPlan.SHAPES[family]) do
        shape[name] = value
      end
      -- A CPU device starts its workgroups far apart.
      shape.patience = ctx:info().kind == "cpu" and 4 or shape.patience
      tuning.with(ctx, { sortShape = shape }, function()
        local keys = rows.keys("f32", { 3, 12001 }, "uniform")
        check(keys, { values = noise("u32", keys.shape) })
        if thorough then
          check(rows.keys("i32", { 3, 24001 }, "uniform"), {})
        end
      end)
    end
  end)

  it("replays in a graph", function()
    local keys = rows.keys("f32", { 2, longest "f32" + 1 }, "uniform")
    local values = noise("u32", keys.shape)
    local graph, sorted = ctx:record(function()
      return (keys:sort { values = values })
    end)
    for _, pattern in ipairs { "reversed", "few" } do
      keys:write(rows.keys("f32", keys.shape, pattern))
      graph:replay()
      rows.sorted(keys, {})(sorted, select(2, rows.contents(keys)))
    end
  end)

  it("refuses what it cannot do, and makes nothing", function()
    local m = ctx:zeros("f32", { 2, 3 })
    local counted = ctx:zeros(gpu.struct("RowPoint", "vec2 at"), 4):counted(ctx:zeros("u32", 1))
    tiles.refuses(ctx, "argument", { gpu.sort, m, 2 }, "axis")
    tiles.refuses(ctx, "argument", { gpu.sort, m:at(0, 0), 1 }, "axis")
    tiles.refuses(ctx, "argument", { gpu.argsort, m, { 0, 1 } }, "axis")
    tiles.refuses(ctx, "argument", { gpu.sort, m, { values = m:transpose() } }, "values", "{2, 3}")
    tiles.refuses(ctx, "argument", { gpu.sort, m, { out = ctx:zeros("f32", 6) } }, "out", "{2, 3}")
    tiles.refuses(ctx, "unsupported", { gpu.sort, counted:field "at" }, "trim")
  end)
end)
