-- The statistics beyond sums and means, and the products along axes.
local arrays = require "spec.support.arrays"
local comparison = require "spec.support.comparison"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

local NAN, INF = 0 / 0, math.huge

describe("statistics", function()
  local ctx, counted = helper.context(), comparison.counted

  local function reals(...)
    return ctx:buffer("f32", { ... })
  end

  -- The function, its options, the types of a quick run, and NumPy's answer.
  -- stylua: ignore
  local REDUCTIONS = {
    { "prod", {}, { "i8" },
      "np.prod(floats(x) if x.dtype.kind == 'f' else x, ALONG).astype(x.prod().dtype)" },
    { "countNonzero", {}, { "f32" }, "np.count_nonzero(x, ALONG)" },
    { "var", {}, { "f32", "u8" }, "asMean(x, np.var(floats(x), ALONG))" },
    { "std", { correction = 1 }, { "f16" }, "asMean(x, np.std(floats(x), ddof=1, ALONG))" },
    { "median", {}, { "f32" }, "asMean(x, np.median(floats(x), ALONG))" },
    { "logsumexp", {}, { "f32" }, "asMean(x, np.log(np.exp(floats(x)).sum(ALONG)))" },
    { "norm", {}, { "f16" }, "asMean(x, np.linalg.vector_norm(floats(x), ALONG))" },
  }
  for seed, row in ipairs(REDUCTIONS) do
    it(row[1] .. " is NumPy's along any axes", function()
      local random, choices = helper.random(seed), { false, 0, -1, { 2, 0 } }
      comparison.run(function(expect)
        for place, name in ipairs(comparison.types(helper.unpack(row[3]))) do
          for turn = 0, 1 do
            local axis = choices[(seed + 2 * place + turn) % 4 + 1] or nil
            local x = arrays.randomView(random, name, { random(2, 4), random(1, 3), random(2, 4) })
            local options = { axis = axis, keep = turn == 1, correction = row[2].correction }
            local along = ("axis=%s, keepdims=keep"):format(axis and "axis" or "None")
            local case = { (row[4]:gsub("ALONG", along)), x = x, axis = axis, keep = options.keep }
            expect(case, gpu[row[1]](x, options))
          end
        end
      end)
    end)
  end

  it("follow a counted length, and have a value for no elements", function()
    local x = reals(4, 0, 3, NAN)
    for name, wanted in pairs {
      prod = { 0, 1 },
      countNonzero = { 2, 0 },
      var = { 26 / 9, NAN },
      median = { 3, NAN },
      logsumexp = { math.log(math.exp(4) + 1 + math.exp(3)), -INF },
      norm = { 5, 0 },
    } do
      helper.near(wanted[1], gpu[name](counted(x, 3)):item(), 1e-6, name)
      helper.same(wanted[2], gpu[name](counted(x, 0)):item(), name)
      helper.same(wanted[2], gpu[name](x:slice(0, 0, 0)):item(), name)
      local rows = x:reshape({ 2, 2 }):take(counted(ctx:zeros("u32", 2), 1), 0)
      if name ~= "prod" then
        tiles.refuses(ctx, "unsupported", { gpu[name], rows, 1 }, name, "trim")
      end
    end
    assert.same({ -4, 3 }, counted(x, 3):diff():toTable())
    assert.same({ 1 }, counted(x, 1):softmax():toTable())
  end)

  it("write any view as `out`, and refuse another type", function()
    local x = ctx:buffer("f32", { { 3, 4 }, { 0, 0 } })
    for name, wanted in pairs { var = { 0.25, 0 }, median = { 3.5, 0 }, norm = { 5, 0 } } do
      local grid = ctx:empty("f32", { 2, 2 }):fill(9)
      local out = grid:at(1, 1)
      assert.equal(out, gpu[name](x, { axis = 1, out = out }))
      assert.same({ { 9, wanted[1] }, { 9, wanted[2] } }, grid:toTable())
      local wrong = { axis = 1, out = ctx:zeros("i32", 2) }
      tiles.refuses(ctx, "argument", { gpu[name], x, wrong }, "out", "f32")
    end
  end)

  it("record into a graph", function()
    local x = reals(1, 2, 3)
    local graph, variance, median, shares = ctx:record(function()
      return x:var(), x:quantile { 0.5 }, x:softmax()
    end)
    x:write { 5, 5, 5 }
    graph:replay()
    helper.near({ 0, 5, 1 / 3 }, { variance:item(), median:item(), shares:item(2) }, 1e-6)
  end)

  it("take Lua tables", function()
    assert.equal(2.5, gpu.median { 4, 1, 2, 3 })
    assert.same({ 1, 4 }, gpu.quantile({ 4, 1, 2, 3 }, { 0, 1 }))
  end)

  describe("of spread", function()
    it("do not cancel", function()
      helper.near(2 / 3, reals(1e6, 1e6 + 1, 1e6 + 2):var():item(), 1e-6)
      assert.equal(0, ctx:empty("f32", 1001):fill(0.1):var():item())
      -- The start of these rows is as far from their mean as it can be, so four bits cancel.
      local steps = ctx:random("f32", { 3, 40000 }, { seed = 1 })
      steps:slice(1, 0, 2500):fill(-1000)
      local far = ctx:random("f32", { 40000, 4 }, { seed = 2 }) + 1e5
      local exact = numpy.answers { { "x.astype(float).var(1)", x = steps } }
      helper.near(exact[1]:toTable(), steps:var(1):toTable(), 2 ^ -17)
      comparison.run(function(expect)
        for _, family in ipairs { "cpu", "nvidia" } do
          tuning.with(ctx, { family = family }, function()
            expect({ "asMean(x, floats(x).var(0))", x = far }, far:var(0))
          end)
        end
      end)
    end)

    it("are NaN or infinite where NumPy's are", function()
      helper.same(NAN, reals(1, INF):var():item())
      helper.same(NAN, reals(NAN, 1):var():item())
      helper.same(INF, reals(3e30, -1e30):var():item())
      helper.same(NAN, reals(1):var({ correction = 1 }):item())
      tiles.refuses(ctx, "argument", { gpu.var, reals(1), { correction = NAN } }, "'correction'")
    end)
  end)

  it("of quantiles interpolate as NumPy's do", function()
    local random, q = helper.random(9), { 0, 0.1, 0.3, 0.5, 0.999, 1 }
    comparison.run(function(expect)
      for _, name in ipairs(comparison.types "f32") do
        local x = arrays.randomView(random, name, { 11, 3, 6 })
        local function python(along)
          return { ("asMean(x, np.quantile(floats(x), %s))"):format(along), x = x, q = q }
        end
        expect(python "q", x:quantile(q))
        expect(python "q, 0", x:quantile(q, 0))
        expect(
          python "q, (0, 1, 2), keepdims=True",
          x:quantile(q, { axis = { 0, 1, 2 }, keep = true })
        )
        expect(python "0.7, -1", x:quantile(0.7, -1))
      end
    end)
    helper.same({ NAN, 2 }, ctx:buffer("f32", { { 1, NAN, 0 }, { 1, 3, 2 } }):median(1):toTable())
    helper.same({ -INF, -INF, 1, INF }, reals(-INF, 1, INF):quantile({ 0, 0.25, 0.5, 1 }):toTable())
    assert.equal(0, reals(-3e38, 3e38):median():item())
    for _, bad in ipairs { 1.5, NAN, "half", { 0.5, -1 }, { axis = 0 } } do
      tiles.refuses(ctx, "argument", { gpu.quantile, reals(1), bad }, "q must")
    end
  end)

  it("of exponentials never overflow", function()
    assert.equal(INF, reals(INF, 2, 3):logsumexp():item())
    assert.equal(-INF, reals(-INF, -INF, -INF):logsumexp():item())
    helper.same(NAN, reals(NAN, 1):logsumexp():item())
    helper.near(1000 + math.log(2), reals(1000, 1000):logsumexp():item(), 1e-7)
    assert.same({ 0.5, 0, 0.5 }, reals(1000, -INF, 1000):softmax():toTable())
  end)

  it("give a softmax along any axis, in one launch where it is fused", function()
    local random = helper.random(10)
    comparison.run(function(expect)
      local python = "asMean(x, np.exp(floats(x)) / np.exp(floats(x)).sum(axis, keepdims=True))"
      for _, name in ipairs(comparison.types("f32", "f16")) do
        local x = arrays.randomView(random, name, { 5, 12 }):clone()
        for _, axis in ipairs { -1, name == "f32" and 0 or nil } do
          expect({ python, x = x, axis = axis }, x:softmax(axis))
        end
      end
    end)
    local x, fused = ctx:random("f32", { 6, 64 }), gpu.fuse(gpu.softmax)
    local profile, shares = ctx:profile(function()
      return fused(x, -1)
    end)
    assert.equal(1, #profile.spans)
    assert.equal(x:softmax(-1):toBytes(), shares:toBytes())
  end)

  it("give norms of any order", function()
    local x = reals(3, 0, -4)
    for order, wanted in pairs { [0] = 2, 7, 5, 91 ^ (1 / 3), [INF] = 4, [-INF] = 0 } do
      helper.near(wanted, x:norm({ order = order }):item(), 1e-6, "order " .. order)
    end
  end)

  it("give NumPy's differences", function()
    local random = helper.random(11)
    comparison.run(function(expect)
      for _, name in ipairs(comparison.types("u8", "bool")) do
        local x = arrays.randomView(random, name, { 3, 6 })
        expect({ "np.diff(x)", x = x }, x:diff())
        for _, n in ipairs { 0, 2, 5 } do
          expect({ "np.diff(x, n, 0)", x = x, n = n }, x:diff { n = n, axis = 0 })
        end
      end
    end)
  end)
end)

describe("products along axes", function()
  local ctx = helper.context()

  it("are NumPy's", function()
    local random = helper.random(12)
    comparison.run(function(expect)
      for _, name in ipairs(comparison.types "f32") do
        local x = arrays.randomView(random, name, { 2, 3, 4 })
        local y = arrays.randomView(random, name, { 3, 4, 2 }):clone()
        for _, axes in ipairs { 2, 0, { 0, -1 }, { { 2, 0, 1 }, { 1, 2, 0 } } } do
          expect({ "np.tensordot(x, y, axes)", x = x, y = y, axes = axes }, x:tensordot(y, axes))
        end
        local out = ctx:empty(name, { 2, 2 }):transpose()
        expect({ "np.tensordot(x, y)", x = x, y = y }, x:tensordot(y, nil, { out = out }))
        y = y:at(2, 0)
        expect({ "np.vecdot(x, y)", x = x, y = y }, x:vecdot(y))
        expect({ "np.vecdot(x, y, axis=-2)", x = x, y = y }, x:vecdot(y, -2))
      end
    end)
    assert.equal(11, gpu.vecdot({ 1, 2 }, { 3, 4 })[1])
  end)

  it("refuse axes that do not pair", function()
    local x = ctx:zeros("f32", { 2, 3 })
    tiles.refuses(ctx, "argument", { gpu.tensordot, x, x, 1 }, "axis 1", "axis 0", "{2, 3}")
    tiles.refuses(ctx, "argument", { gpu.tensordot, x, x, { { 0, 0 }, { 0, 1 } } }, "twice")
    tiles.refuses(ctx, "argument", { gpu.tensordot, x, x, { { 0 }, { 0, 1 } } }, "axes")
    tiles.refuses(ctx, "argument", { gpu.vecdot, x, x:slice(1, 0, 1) }, "equally long")
    tiles.refuses(ctx, "argument", { gpu.vecdot, x, x:at(1, 0), 0 }, "negative")
  end)
end)
