local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"

local NAN = 0 / 0

-- The counts that are not 0, by bin. A list of 2^24 would be slow to compare.
local function occupied(counts)
  local found = {}
  for place, count in ipairs(counts) do
    found[tostring(place - 1)] = count > 0 and count or nil
  end
  return found
end

local function countInLua(samples, bins)
  local found = {}
  for _, sample in ipairs(samples) do
    if sample >= 0 and sample < bins and sample % 1 == 0 then
      local bin = ("%d"):format(sample)
      found[bin] = (found[bin] or 0) + 1
    end
  end
  return found
end

describe("histogram", function()
  local ctx, thorough = helper.context(), primitives.thorough()

  local function check(x, bins, options)
    local counts = x:histogram(bins, options)
    assert.same({ "u32", { bins } }, { counts.type.name, counts.shape })
    local wanted = countInLua(helper.flatten(x:toTable()), bins)
    helper.same(wanted, occupied(counts:toTable()), ("%d of %s"):format(x.count, x.type.name))
  end

  local function draw(name, count, low, high)
    local random = helper.random(count)
    local function sample()
      return random(low, high)
    end
    return ctx:buffer(name, helper.sequence(count, sample))
  end

  it("counts each integer in its own bin, and ignores the rest", function()
    local all = { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64" }
    for _, name in ipairs(thorough and all or { "i8", "u16", "i64" }) do
      check(draw(name, 40000, name:find "^u" and 0 or -128, 127), 100)
    end
    assert.same({ 1, 2, 0 }, ctx:buffer("bool", "\1\0\7"):histogram(3):toTable())
    check(ctx:buffer("i64", { 2 ^ 32, 2 ^ 32 + 1, -2 ^ 32, 1 }), 2)
    check(ctx:buffer("f32", { 1, NAN, -1, math.huge, -math.huge, 2 ^ 32, 0, 2 }), 2)
  end)

  it("raises at the wait for a fraction, unless it has a range", function()
    for _, name in ipairs { "f16", "f32", ctx:info().features.f64 and "f64" or nil } do
      for position, fraction in pairs { [0] = 0.5, [5000] = -1.5, [9002] = 100.25 } do
        local x = ctx:zeros(name, 9003)
        x:slice(0, position, 1):fill(fraction)
        local counts = x:histogram(10)
        helper.raises("argument", function()
          counts:toTable()
        end, "'min'", "'max'")
        assert.same({ 9003 }, x:histogram(1, { min = -200, max = 200 }):toTable())
      end
    end
  end)

  it("is right at every length and offset around a vector and a workgroup's share", function()
    local samples = draw("u32", 70000, 0, 300)
    for _, length in ipairs { 0, 1, 3, 4, 5, 2047, 2048, 2049, 8191, 8192, 8193, 65541 } do
      for _, offset in ipairs { 0, 1, 3, 17 } do
        check(samples:slice(0, offset, length), 256, { out = ctx:empty("u32", 256):fill(77) })
      end
    end
    check(draw("i8", 100, 0, 9):slice(0, 1, 29), 10)
  end)

  it("takes more bins than shared memory holds", function()
    check(ctx:buffer("u32", { 36830 }), 65536)
    for _, bins in ipairs { 4096, 4097, 8192, 8193, 100000 } do
      check(draw("u32", 50000, 0, bins), bins)
      check(draw("u32", 50000, bins - 3, bins), bins)
    end
    local counts = ctx:buffer("u32", { 2 ^ 24 - 1, 2 ^ 24, 0, 2 ^ 24 - 1 }):histogram(2 ^ 24)
    assert.same({ 1, 0, 2 }, { counts:item(0), counts:item(2 ^ 24 - 2), counts:item(2 ^ 24 - 1) })
  end)

  it("takes any view", function()
    local matrix = draw("u32", 600, 0, 9):reshape { 20, 30 }
    check(matrix, 8)
    check(matrix:transpose():slice(0, 1, 9, 3), 8)
    check(matrix:at(0, 0):broadcast { 7, 30 }, 8)
    check(ctx:empty("u32", { 5, 0, 5 }), 8)
    local columns = ctx:empty("u32", { 8, 2 }):fill(77)
    check(matrix, 8, { out = columns:at(1, 1) })
    assert.equal(77, columns:item(3, 0))
  end)

  it("follows a counter, in a replayed graph too", function()
    local samples, counter = draw("u32", 70000, 0, 300), ctx:empty("u32", 1)
    local graph, counts = ctx:record(function()
      return samples:counted(counter):histogram(256)
    end)
    for _, length in ipairs { 70001, 0, 5, 30000, 30000 } do
      counter:fill(length)
      graph:replay()
      helper.same(countInLua(samples:counted(counter):toTable(), 256), occupied(counts:toTable()))
    end
  end)

  it("counts every scalar of a counted vector member", function()
    local Cell = gpu.struct("HistogramCell", "u32 corners[3]; u32 id")
    local cells = ctx:arange("u32", 16):reinterpret(Cell):counted(ctx:buffer("u32", { 3 }))
    local counts = cells:slice(0, 1):field("corners"):histogram(13)
    assert.same({ 0, 0, 0, 0, 1, 1, 1, 0, 1, 1, 1, 0, 0 }, counts:toTable())
  end)

  it("misses none of many samples", function()
    local count = ctx:info().kind == "cpu" and 2 ^ 23 + 5 or 2 ^ 32 - 1
    local samples = ctx:empty("i8", count):fill(3)
    assert.same({ 0, 0, 0, count }, samples:histogram(4):toTable())
    samples:close()
  end)

  it("ignores infinities where the range passes what the type holds", function()
    for name, far in pairs { f16 = 1e5, f32 = 1e300 } do
      local samples = ctx:buffer(name, { -math.huge, -1, 1, math.huge })
      assert.same({ 1, 1 }, samples:histogram(2, { min = -far, max = far }):toTable())
    end
  end)

  it("takes Lua tables", function()
    assert.same({ 0, 1, 2 }, gpu.histogram({ 1, 2, 2 }, 3))
    assert.same({ 1, 2 }, gpu.histogram({ 0.1, 0.5, 1, 1.1, NAN }, 2, { min = 0, max = 1 }))
  end)

  describe("with a range", function()
    -- The samples are every edge, its neighbours in the type, and some that belong to no bin.
    local DEFINITIONS = [[
def around(name, bins, low, high):
    t = np.dtype(name)
    edges = np.linspace(low, high, bins + 1)
    if t.kind == "f":
        edges = np.append(edges, [0, inf, -inf, nan]).astype(t)
        x = [edges, np.nextafter(edges, t.type(inf)), np.nextafter(edges, t.type(-inf))]
    else:
        limits = np.iinfo(t)
        near = [int(edge) + step for edge in edges for step in (-600, -1, 0, 1)]
        x = [np.array([min(max(n, limits.min), limits.max) for n in near], t)]
    x = np.concatenate(x)
    return x, np.histogram(x, bins, (float(low), float(high)))[0].astype("u4")
]]
    local NUMPY_NAMES = { f = "float", i = "int", u = "uint" }

    it("has exactly NumPy's bins", function()
      local ranges = {
        { "f32", 10, 0, 1 },
        { "f32", 7, -0.3, 0.7 },
        { "f32", 1, 2, 2 },
        { "f32", 1000, -1e30, 3e33 },
        { "f32", 8000, 1000.1, 1003.7 },
        { "f64", 49, 0.1, 0.8 },
        { "f64", 3000, 1e9, 1e9 + 0.01 },
        { "i32", 7, -10, 11 },
        { "i32", 30, 0.25, 5.5 },
        { "i32", 999, -3e10, 1e10 },
      }
      local more = {
        { "f16", 10, -0.1, 1 },
        { "f16", 700, -1, 1 },
        { "f32", 2 ^ 20 + 1, -7, 7.1 },
        { "u8", 256, 0, 256 },
        { "i16", 5, 3, 3 },
        { "u32", 100000, 5, 2 ^ 32 - 1 },
        { "i64", 13, -2 ^ 62, 2 ^ 62.5 },
        { "u64", 1000, 2 ^ 60, 2 ^ 63.5 },
      }
      for _, range in ipairs(thorough and more or {}) do
        ranges[#ranges + 1] = range
      end
      local cases = {}
      for place, range in ipairs(ranges) do
        local name = range[1]:gsub("^%a", NUMPY_NAMES)
        cases[place] = { "around(name, *range)", name = name, range = { helper.unpack(range, 2) } }
      end
      for place, answer in ipairs(numpy.answers(cases, DEFINITIONS)) do
        local range = ranges[place]
        assert.is_table(answer)
        local counts = answer[1]:histogram(range[2], { min = range[3], max = range[4] })
        numpy.same(answer[2], counts, table.concat(range, " "))
      end
    end)

    it("gives a sample to the last of the bins whose edges its type cannot tell apart", function()
      local counts = ctx:buffer("f32", { 2 ^ 24 }):histogram(8, { min = 2 ^ 24, max = 2 ^ 24 + 2 })
      assert.same({ 0, 0, 0, 0, 1, 0, 0, 0 }, counts:toTable())
    end)
  end)

  it("refuses bad arguments before it changes anything", function()
    local x, out = ctx:buffer("u32", { 1, 2, 3, 0 }), ctx:buffer("u32", { 9, 9, 9, 9 })
    local cases = {
      { "argument", "vec2", ctx:zeros("vec2", 4), 4 },
      { "argument", "bins", x },
      { "argument", "bins", x, 0 },
      { "argument", "2.5", x, 2.5 },
      { "argument", "16777216", x, 2 ^ 24 + 1 },
      { "argument", "range", x, 4, { range = 1 } },
      { "argument", "both", x, 4, { out = out, min = 0 } },
      { "argument", "in order", x, 4, { out = out, min = 1, max = 0 } },
      { "argument", "finite", x, 4, { out = out, min = 0, max = math.huge } },
      { "argument", "finite", x, 4, { out = out, min = NAN, max = 1 } },
      { "argument", "{5}", x, 5, { out = out } },
      { "argument", "i32", x, 4, { out = out:reinterpret "i32" } },
      { "overlap", "out", out, 4, { out = out } },
    }
    for _, case in ipairs(cases) do
      helper.raises(case[1], function()
        gpu.histogram(case[3], case[4], case[5])
      end, case[2])
    end
    assert.same({ 9, 9, 9, 9 }, out:toTable())
  end)
end)
