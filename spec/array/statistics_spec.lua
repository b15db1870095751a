local arrays = require "spec.support.arrays"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

local NAN = 0 / 0

describe("the reductions of array math", function()
  local ctx, thorough = helper.context(), primitives.thorough()

  local function compare(cases, results)
    for place, answer in ipairs(numpy.answers(cases)) do
      local result, case = results[place], cases[place]
      local label = ("%s of %s"):format(case[1], tostring(case.x))
      numpy.same(answer, result, label, arrays.TOLERANCES[result.type.name])
    end
  end

  it("give NumPy's type, shape and values", function()
    local random, cases, results = helper.random(1), {}, {}
    local quick = { sum = "i8", min = "u64", max = "bool", mean = "f16", any = "f32", all = "u16" }
    for place, name in ipairs { "sum", "min", "max", "mean", "any", "all" } do
      for _, typeName in ipairs(primitives.sample(tiles.types(ctx, { quick[name] }), 6, place)) do
        local x = arrays.randomView(random, typeName, { random(2, 9), random(2, 9) })
        local axis, keep = random(-2, 2), random(2) == 1
        local python = ("np.%s(x, %s, keepdims=keep)"):format(name, axis < 2 and axis or "None")
        table.insert(cases, { python, x = x, keep = keep })
        table.insert(results, gpu[name](x, { axis = axis < 2 and axis or nil, keep = keep }))
      end
    end
    compare(cases, results)
  end)

  it("give NumPy's dot for pairs of types", function()
    local random, cases, results = helper.random(2), {}, {}
    local names = primitives.sample(tiles.types(ctx, { "bool", "i8" }), 5)
    for place, name in ipairs(names) do
      for _, other in ipairs { name, thorough and helper.pick(random, names) or nil } do
        local x = arrays.randomView(random, name, { 10 + place })
        local y = arrays.randomView(random, other, { 10 + place }):clone()
        table.insert(cases, { "np.dot(x, y)", x = x, y = y })
        table.insert(results, x:dot(y))
      end
    end
    compare(cases, results)
  end)

  it("add integers in 64 bits, exactly", function()
    assert.equal(2 ^ 33 - 2, ctx:buffer("u32", { 2 ^ 32 - 1, 2 ^ 32 - 1 }):sum():item())
    local halves = ctx:buffer("u32", { 1, 2 ^ 21, 2, 0 })
    assert.same({ 3, 2 ^ 21 }, halves:reinterpret("u64"):sum():reinterpret("u32"):toTable())
  end)

  it("take NaN as true, and nothing as neither any nor not all", function()
    local x, none = ctx:buffer("f32", { NAN, 0.25, 0 }), ctx:empty("f32", 0)
    assert.same({ true, false }, { x:slice(0, 0, 2):all():item(), x:all():item() })
    assert.same({ false, true }, { none:any():item(), none:all():item() })
    helper.same({ NAN, 0 }, { none:mean():item(), none:sum():item() })
  end)

  it("divide a mean by a counted view's length, in one pass or several", function()
    local counter = ctx:zeros("u32", 1)
    for _, capacity in ipairs { 9, 50000 } do
      local x = ctx:buffer("f32", helper.sequence(capacity)):counted(counter)
      counter:write { 7 }
      assert.equal(3, x:mean():item())
    end
  end)

  it("multiply in the type of a wider out of dot", function()
    local x, y = ctx:buffer("i32", { 2 ^ 30, -1 }), ctx:buffer("i32", { 8, 3 })
    assert.equal(2 ^ 33 - 3, x:dot(y, { out = ctx:empty("i64", 1) }):item())
    assert.equal(-3, x:dot(y):item())
  end)

  it("take the least length of the two sides of dot", function()
    local x = ctx:buffer("f32", { 1, 2, 3, 4 })
    local two, three = x:counted(ctx:buffer("u32", { 2 })), x:counted(ctx:buffer("u32", { 3 }))
    assert.same({ 14, 5, 5 }, { x:dot(three):item(), two:dot(three):item(), three:dot(two):item() })
  end)

  it("end a fused function of many views and narrow numbers", function()
    local random = helper.random(3)
    local chain = gpu.fuse(function(a, b, c, d, offset)
      return ((a + offset) * b + c * d):sum(1)
    end)
    local case = { "((a + offset) * b + x * d).sum(1)", offset = -3 }
    case.a, case.b =
      arrays.randomView(random, "i8", { 3, 4, 5 }), ctx:buffer("i16", { 1, 2, 3, 4, 5 })
    case.x, case.d =
      arrays.randomView(random, "u8", { 3, 1, 5 }), arrays.randomView(random, "i32", { 4, 1 })
    compare({ case }, { chain(case.a, case.b, case.x, case.d, -3) })
    tiles.refuses(ctx, "argument", { chain, case.a, case.b, case.x, case.d, -300 }, "-300", "i8")
    helper.raises("argument", function()
      chain(case.a, case.b:slice(0, 1), case.x, case.d, -3)
    end, "{3, 4, 5}", "{4}")
  end)

  it("end a fused function that loops for each element", function()
    local huge = ctx:buffer("f32", { 2 ^ 126 }):broadcast { 200000 }
    local chain = gpu.fuse(function(x, divisor)
      return (x % divisor):sum()
    end)
    assert.equal(200000, tuning.with(ctx, { processors = 1, threads = 2 }, chain, huge, 3):item())
  end)

  it("refuse bad arguments", function()
    local x = ctx:buffer("f32", { 1, 2, 3 })
    tiles.refuses(ctx, "argument", { gpu.sum, "1, 2" }, "x")
    tiles.refuses(ctx, "argument", { gpu.max, x, 1 }, "axis")
    tiles.refuses(ctx, "argument", { gpu.any, x, { out = ctx:zeros("f32", 1) } }, "bool", "f32")
    tiles.refuses(
      ctx,
      "argument",
      { gpu.mean, ctx:zeros("i32", 2), { out = ctx:zeros("i32", 1) } },
      "i32"
    )
    tiles.refuses(ctx, "argument", { gpu.dot, x, x:slice(0, 1) }, "{3}", "{2}")
    tiles.refuses(ctx, "argument", { gpu.dot, x:reshape { 1, 3 }, x }, "rank 1")
    tiles.refuses(ctx, "argument", { gpu.dot, x, 2 }, "y")
    tiles.refuses(ctx, "foreign", { gpu.dot, x, helper.freshContext():zeros("f32", 3) })
  end)
end)
