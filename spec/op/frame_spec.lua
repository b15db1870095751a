-- The rules that every operation gets from its row.
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local tiles = require "spec.support.tiles"

describe("an operation", function()
  local ctx = helper.context()

  it("reduces a list of axes as NumPy does", function()
    local x = ctx:random("i16", { 5, 4, 6, 3 }, { seed = 1 }):transpose { 2, 0, 3, 1 }
    local cases, results = {}, {}
    for place, axes in ipairs { { 0, 2 }, { -1, 1 }, { 3, 2, 1, 0 }, {} } do
      local keep, tuple = place % 2 == 0, table.concat(axes, ",") .. (axes[1] and "," or "")
      cases[place] = { ("x.sum((%s), keepdims=keep)"):format(tuple), x = x, keep = keep }
      results[place] = x:sum { axis = axes, keep = keep }
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      numpy.same(answer, results[place], cases[place][1])
    end
    assert.same(results[1]:toTable(), x:sum({ 2, 0 }):toTable())
  end)

  it("counts a position over several axes in row-major order", function()
    local x = ctx:buffer("i32", { { { 1, 2 }, { 9, 0 } }, { { 7, 3 }, { 4, 8 } } })
    assert.same({ 2, 0 }, x:argmax({ 2, 0 }):toTable())
  end)

  it("refuses a list of axes that is none, also after one that was right", function()
    local x = ctx:zeros("f32", { 2, 3 })
    x:sum { 0, 1 }
    tiles.refuses(ctx, "argument", { gpu.sum, x, { 1, -1 } }, "axis 1 twice")
    tiles.refuses(ctx, "argument", { gpu.sum, x, { 0, 2 } }, "-2 to 1")
    for _, axis in ipairs { "0 1", { "0", 1 }, { 0, 1, keep = true }, { [2] = 1 }, false } do
      tiles.refuses(ctx, "argument", { gpu.sum, x, { axis = axis } }, "axis", "list of numbers")
    end
  end)

  it("takes Lua tables, and returns Lua values", function()
    assert.same({ 3, 1.5, true }, { gpu.sum { 1, 2 }, gpu.mean { 1, 2 }, gpu.any { false, true } })
    assert.same({ 2, 4 }, gpu.max({ { 1, 2 }, { 3, 4 } }, -1))
    assert.equal(10, gpu.sum({ { 1, 2 }, { 3, 4 } }, { 0, 1 }))
    assert.equal(44, gpu.dot({ 100, 100 }, { 1, 2 }, { type = "u8" }))
    assert.same({ 5, 11 }, gpu.matmul({ { 1, 2 }, { 3, 4 } }, { 1, 2 }))
  end)

  it("writes any view as `out`, and nothing beside it", function()
    local a = ctx:buffer("f32", { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } })
    for _, case in ipairs {
      { gpu.matmul, a:transpose(), a },
      { gpu.matmul, a:slice(1, 0, 0), a:slice(0, 0, 0) },
      { ctx.arange, ctx, "f32", 5 },
      { ctx.random, ctx, "f32", { 3, 5 }, seed = 1 },
    } do
      local function call(out)
        case[#case + 1] = { out = out, seed = case.seed }
        local result = case[1](helper.unpack(case, 2))
        case[#case] = nil
        return result
      end
      local wanted = call()
      local shape, count = wanted.shape, wanted.count
      for step = 1, 3 do
        local whole = ctx:empty("f32", 3 * count + 2):fill(-1)
        local first = step == 3 and 0 or 1
        local out = whole:slice(0, first, count, step == 2 and 2 or 1):reshape(shape)
        assert.equal(out, call(out))
        assert.same(wanted:toTable(), out:toTable())
        assert.equal(2 * count + 2, #whole:filter("==", -1))
      end
      tiles.refuses(ctx, "argument", { call, ctx:zeros("i32", shape) }, "out", "f32", "i32")
      case[#case] = nil
      tiles.refuses(ctx, "argument", { call, ctx:zeros("f32", 99) }, "out", "{99}")
    end
    local square = ctx:zeros("f32", { 2, 2 })
    tiles.refuses(ctx, "overlap", { gpu.matmul, square, square:clone(), { out = square } }, "out")
  end)

  it("names `trim` where it cannot honour a counted view", function()
    local rows = ctx:zeros("f32", { 3, 2 }):take(ctx:zeros("u32", 2):filter("==", 0), 0)
    tiles.refuses(ctx, "unsupported", { gpu.sum, rows, 1 }, "trim")
    tiles.refuses(ctx, "unsupported", { gpu.matmul, rows, ctx:zeros("f32", 2) }, "trim")
  end)

  it("does not take the plan of a view that lies differently", function()
    local x = ctx:arange("u32", 40)
    for _, view in ipairs {
      x:slice(0, 0, 16),
      x:slice(0, 1, 16),
      x:slice(0, 0, 16, 2),
      x:slice(0, 0, 16):counted(ctx:buffer("u32", { 5 })),
      x:slice(0, 0, 16):reinterpret "i32",
    } do
      local sums = tiles.sums(view:toTable())
      assert.equal(sums[#sums], view:sum():item())
    end
  end)
end)
