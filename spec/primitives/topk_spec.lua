local gpu = require "gpu"
local drivers = require "spec.support.drivers"
local helper = require "spec.support.helper"
local network = require "gpu.primitives.sort.network"
local numpy = require "spec.support.numpy"
local rows = require "spec.support.rows"
local sorting = require "spec.support.sorting"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

local NAN = 0 / 0

describe("topk", function()
  local ctx = helper.context()
  local longest = math.floor(network.longest(ctx, gpu.type "f32"))

  local function check(x, k, options)
    local expect = rows.sorted(x, { axis = options.axis, descending = not options.smallest }, k)
    local values, positions = x:topk(k, options)
    expect(positions)
    expect(values, select(2, rows.contents(x)))
  end

  it("gives the best first, with their positions, and NaN as the greatest", function()
    local x = ctx:buffer("f32", { -1, NAN, 2, 1 })
    local values, positions = x:topk(2)
    helper.same({ { NAN, 2 }, { 1, 2 } }, { values:toTable(), positions:toTable() })
    assert.same({ 0, 3, 2 }, select(2, x:topk(3, { smallest = true })):toTable())
    assert.same({ { 7, 7 }, { 1, 3 } }, { gpu.topk({ 5, 7, 1, 7 }, 2, { type = "f32" }) })
  end)

  it("settles ties as a stable sort does, whatever the order of the keys", function()
    for place, pattern in ipairs(sorting.PATTERNS) do
      local x = rows.keys("f32", { 9 * longest + place }, pattern)
      check(x, ({ 1, 10, 100 })[place % 3 + 1], {})
      check(x, 37, { smallest = true })
    end
  end)

  it("keeps the bits of each zero and each NaN, which tie all the same", function()
    local patterns = { 0, 2 ^ 31, 0x7fc00000, 0xffffffff, 0x7f800001, 0xff800001, 0xff800000 }
    local random = helper.random(7)
    for _, kinds in ipairs { 2, #patterns } do
      local bits = helper.sequence(5 * longest, function()
        return random(50) == 1 and patterns[random(kinds)] or 0
      end)
      local x = ctx:buffer("u32", bits):reinterpret "f32"
      check(x, 100, {})
      check(x, 100, { smallest = true })
    end
  end)

  it("takes any k, through any number of rounds", function()
    local length = 12 * longest + 1
    local x = rows.keys("f32", { length }, "uniform")
    for _, k in ipairs { 0, longest / 4, longest / 4 + 1, longest + 1, length } do
      check(x, k, {})
    end
    check(rows.keys("f32", { 70, 1100 }, "few"), 2, { smallest = true })
  end)

  it("keeps the worst keys of a ragged row before the blocks past its end", function()
    for _, worst in ipairs { { -math.huge, false }, { NAN, true } } do
      local x = ctx:empty("f32", { 2, 4 * longest + 1 }):fill(worst[1])
      x:slice(1, -1):fill(0)
      check(x, 5, { smallest = worst[2] })
    end
  end)

  it("works along any axis of any view, and writes to any", function()
    local random = helper.random(6)
    check(rows.keys("f32", { 300, 40 }, "uniform"), 3, { axis = 0 })
    check(rows.keys("f32", { 5 * longest, 3 }, "few"), 20, { axis = 0 })
    for _, length in ipairs { 9, 2000 } do
      local out, root = rows.scattered(random, "f32", { 3, 4, 5 })
      local options =
        { axis = 1, out = out, outPositions = rows.scattered(random, "u32", out.shape) }
      check(rows.keys("f32", { 3, length, 5 }, "uniform", random), 4, options)
      out:fill(0)
      assert.equal(("\0"):rep(root.bytes), root:toBytes())
    end
  end)

  it("agrees with NumPy on every type", function()
    local cases = {}
    for place, name in ipairs(tiles.types(ctx, { "i8", "f64" })) do
      local x = rows.keys(name, { 40, 1001 }, "uniform")
      cases[place] = { "smallest(x, k)", x = x, k = 6 }
      check(x:slice(0, 0, 20), 6, {})
    end
    cases[#cases + 1] = { "smallest(x, k)", x = ctx:empty("f32", { 0, 3 }), k = 2 }
    local python = [[
def smallest(x, k):
    order = np.argsort(x, -1, "stable")[:, :k]
    return np.take_along_axis(x, order, -1), order.astype("u4")]]
    for place, answer in ipairs(numpy.answers(cases, python)) do
      local values, positions = cases[place].x:topk(cases[place].k, { smallest = true })
      numpy.same(answer[1], values, "the values of " .. values.type.name)
      numpy.same(answer[2], positions, "the positions in " .. values.type.name)
    end
  end)

  it("is right with the sizes of a GPU", function()
    local size = { threads = 256, loads = 4, laneBytes = 64, fan = 8, radixBlocks = 2 ^ 12 }
    tuning.with(ctx, { topSize = size }, function()
      check(rows.keys("f32", { 16, 4099 }, "uniform"), 3, {})
      check(rows.keys("f32", { 4099, 16 }, "uniform"), 3, { axis = 0 })
    end)
  end)

  it("needs scratch for its result, and not for its input", function()
    local x = ctx:arange("f32", 2 ^ 22)
    for _, view in ipairs { x, x:reshape { 64, -1 }, x:reshape({ -1, 64 }):transpose() } do
      ctx:synchronize()
      ctx:resetPeak()
      local before = ctx:memory().active
      local values, positions = view:topk(10)
      assert.is_true(ctx:memory().peak - before <= 2 ^ 16 + 20 * (values.bytes + positions.bytes))
      assert.equal(2 ^ 22 - 1, values:max():item())
    end
  end)

  it("replays in a graph", function()
    local x = rows.keys("f32", { 5 * longest }, "uniform")
    local graph, _, positions = ctx:record(function()
      return x:topk(4)
    end)
    x:write(rows.keys("f32", x.shape, "few"))
    graph:replay()
    rows.sorted(x, { descending = true }, 4)(positions)
  end)

  it("fits the least device, as do the sort and the scan of rows", function()
    drivers.run(
      { lavapipes = 1, changes = "small-limits,no-subgroup-size" },
      [[
      local ctx = gpu.open()
      local x = ctx:arange("i64", 2 * 3 * 4000):reshape({ 2, 3, 4000 }):transpose { 1, 0, 2 }
      local values, positions = x:topk(2)
      helper.same({ 23999, 23998 }, values:toTable()[3][2])
      helper.same({ 3999, 3998 }, positions:toTable()[1][1])
      assert(x:cumsum(-1):item(0, 0, -1) == 3999 * 2000)
    ]]
    )
  end)

  it("refuses what it cannot do, and makes nothing", function()
    local m, x = ctx:zeros("f32", { 2, 3 }), ctx:zeros("u32", 3)
    for _, k in ipairs { -1, 4, 1.5, "2" } do
      tiles.refuses(ctx, "argument", { gpu.topk, m, k }, "k")
    end
    tiles.refuses(ctx, "argument", { gpu.topk, m, 3, 0 }, "k")
    tiles.refuses(ctx, "argument", { gpu.topk, m, 1, 2 }, "axis")
    tiles.refuses(
      ctx,
      "argument",
      { gpu.topk, m, 1, { outPositions = x } },
      "outPositions",
      "{2, 1}"
    )
    tiles.refuses(ctx, "overlap", { gpu.topk, x, 3, { out = x } }, "out")
    tiles.refuses(ctx, "unsupported", { gpu.topk, x:counted(ctx:zeros("u32", 1)), 1 }, "trim")
  end)
end)
