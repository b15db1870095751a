local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"
local tiles = require "spec.support.tiles"

local NAN, INFINITY = 0 / 0, math.huge

describe("scan", function()
  local ctx

  before_each(function()
    ctx = helper.context()
  end)

  it("gives running sums in a new buffer", function()
    local x = ctx:buffer("f32", { 3, -1, 4, 1 })
    assert.same({ 3, 2, 6, 7 }, x:scan():toTable())
    assert.same({ 0, 3, 2, 6 }, gpu.scan(x, { exclusive = true }):toTable())
    assert.same({ 3, -1, 4, 1 }, x:toTable())
  end)

  it("takes and returns Lua tables", function()
    helper.needFeature "f64"
    assert.same({ 0.5, 2, 5 }, gpu.scan { 0.5, 1.5, 3 })
    assert.same({ 0, 1, 3 }, gpu.scan({ 1, 2, 3 }, { type = "u32", exclusive = true }))
    assert.same({}, gpu.scan {})
  end)

  it("starts an exclusive scan with the identity", function()
    local function exclusive(name, op)
      return ctx:buffer(name, { 3, 5, 2 }):scan({ op = op, exclusive = true }):toTable()
    end
    assert.same({ 1, 3, 15 }, exclusive("i64", "product"))
    assert.same({ INFINITY, 3, 3 }, exclusive("f32", "min"))
    assert.same({ -128, 3, 5 }, exclusive("i8", "max"))
  end)

  it("agrees with NumPy on every type", function()
    local random, cases = helper.random(1), {}
    local LENGTH = primitives.thorough() and 40000 or 500
    for place, pair in ipairs(tiles.typesAndOperations(ctx)) do
      local x = tiles.random(ctx, pair[1], LENGTH, pair[2], random)
      cases[place] = { "UFUNCS[op].accumulate(x, dtype=combined(x, op))", x = x, op = pair[2] }
    end
    for place, answer in ipairs(numpy.answers(cases, tiles.PYTHON)) do
      local case = cases[place]
      numpy.same(answer, case.x:scan { op = case.op }, case.op .. " of " .. case.x.type.name)
    end
  end)

  it("sums in the type of `out`, and wraps", function()
    local x = ctx:buffer("u8", { 200, 100, 1 })
    assert.same({ 200, 44, 45 }, x:scan({ out = x }):toTable())
    local large, wide = ctx:buffer("u32", { 2 ^ 32 - 1, 2 }), ctx:empty("u64", 2)
    assert.same({ 2 ^ 32 - 1, 1 }, large:scan():toTable())
    assert.equal(wide, large:scan { out = wide })
    assert.same({ 2 ^ 32 - 1, 2 ^ 32 + 1 }, wide:toTable())
  end)

  it("keeps 64-bit integers exact", function()
    local sums = ctx:buffer("i64", { 2 ^ 53, 1, 1, -2 ^ 53 }):scan()
    assert.same({ 0, 2 ^ 21, 1, 2 ^ 21, 2, 2 ^ 21, 2, 0 }, sums:reinterpret("u32"):toTable())
  end)

  it("lets NaN win from where it stands", function()
    local x = ctx:buffer("f32", { 3, 1, NAN, 0, 5 })
    helper.same({ 3, 1, NAN, NAN, NAN }, x:scan({ op = "min" }):toTable())
    helper.same({ 0, 3, 4, NAN, NAN }, x:scan({ exclusive = true }):toTable())
  end)

  it("does not drift, and gives the same bits on every run", function()
    local count = primitives.thorough() and 2 ^ 25 or 2 ^ 18
    local tenth = ctx:buffer("f32", { 0.1 })
    local sums = tenth:broadcast({ count }):scan()
    for _, length in ipairs { 1000, count / 2 + 1, count } do
      helper.near(length * tenth:item(), sums:item(length - 1), 1e-6)
    end
    assert.equal(count, ctx:empty("f32", count):fill(1):scan():item(count - 1))

    local x = ctx:kernel("out f32 x", "x = sin(float(i % 9973u)) * float(i % 89u);"):launch(count)
    local first = x:scan({ out = sums }):toBytes()
    for _ = 1, 5 do
      assert.is_true(first == x:scan({ out = sums }):toBytes())
    end
  end)

  it("reads and writes any view, and leaves the neighbours alone", function()
    local COUNT, ROOM = 3000, 9020
    local list = helper.sequence(ROOM)
    for _, view in ipairs { { 0, 1 }, { 1, 1 }, { 3, 1 }, { 17, 1 }, { 2, 3 } } do
      local first, step = view[1], view[2]
      local expected, sum = helper.sequence(ROOM), 0
      for place = first + 1, first + COUNT * step, step do
        sum = sum + list[place]
        expected[place] = sum
      end
      local whole = ctx:buffer("u32", list)
      local part = whole:slice(0, first, COUNT, step)
      local apart = part:scan()
      part:scan { out = part }
      helper.same(expected, whole:toTable())
      helper.same(part:toTable(), apart:toTable())
    end
  end)

  it("honours a length on the device, and gives its result a copy of it", function()
    local counter = ctx:buffer("u32", { 5 })
    local x = ctx:buffer("u32", helper.sequence(9000)):counted(counter)
    local sums, stepped = x:scan(), x:slice(0, 1, 100, 2):scan()
    local inPlace = x:scan { out = x }
    counter:fill(2)
    assert.equal(9000, sums.count)
    assert.same({ 0, 1, 3, 6, 10 }, sums:toTable())
    assert.same({ 1, 4 }, stepped:toTable())
    assert.same({ 0, 1, 3, 6, 10 }, inPlace:toTable())
    counter:fill(2 ^ 32 - 1)
    assert.equal(9000, #x:scan())
  end)

  it("refuses what it cannot do, and makes nothing", function()
    local x, matrix = ctx:buffer("f32", { 1, 2, 3, 4 }), ctx:zeros("f32", { 2, 2 })
    local function refuses(code, input, options, ...)
      tiles.refuses(ctx, code, { gpu.scan, input, options }, ...)
    end
    refuses("argument", 5, nil, "x")
    refuses("argument", matrix, 2, "axis")
    refuses("argument", x, 1, "axis")
    refuses("argument", ctx:zeros("vec2", 2), nil, "scalar", "vec2")
    refuses("argument", x, { op = "mean" }, "op", "mean")
    refuses("argument", x, { inclusive = true }, "inclusive")
    refuses("argument", x, { out = ctx:zeros("f32", 3) }, "{4}", "{3}")
    refuses("argument", x, { out = ctx:zeros("i32", 4) }, "i32", "f32")
    refuses("argument", x, { op = "min", out = ctx:zeros("f16", 4) }, "f16", "f32")
    refuses("overlap", x:slice(0, 0, 3), { out = x:slice(0, 1, 3) }, "out")
    refuses("overlap", x, { out = ctx:zeros("f32", 1):broadcast { 4 } }, "out")
    refuses("foreign", x, { out = helper.freshContext():zeros("f32", 4) }, "out")
    assert.same({ 1, 2, 3, 4 }, x:toTable())
  end)
end)
