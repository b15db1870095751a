local arrays = require "spec.support.arrays"
local check = require "gpu.check"
local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"

-- A `bf16` buffer travels as its bits, which `bf` and `bits` take and give. `nearest` rounds an
-- exact number once, which ml_dtypes does not promise of anything wider than a float.
local DEFINITIONS = arrays.DEFINITIONS
  .. [[
from fractions import Fraction
from ml_dtypes import bfloat16
round, reciprocal, power = np.rint, np.reciprocal, np.power
def bf(x): return x.view(bfloat16)
def bits(x): return np.asarray(x).astype(bfloat16).view("u2")
def nearest(number):
    if number == 0 or not math.isfinite(number): return float(number)
    unit = Fraction(2) ** (max(math.frexp(number)[1], -125) - 8)
    size = (abs(Fraction(number)) / unit).__round__() * unit
    return math.copysign(float(size) if size < 2 ** 128 else inf, number)
def nearTies(t, exponents, signs):
    middles = [odd * Fraction(2) ** e for e in exponents for odd in (1, 3, 257, 259, 511)]
    exact = float if t[0] == "f" else int
    ties = np.array([sign * exact(middle) for middle in middles for sign in signs], t)
    if t[0] != "f": return np.concatenate([ties, ties + 1, ties[ties != 0] - 1])
    others = np.array([0, -0.0, inf, -inf, nan, 1e300, 1e-300], t)
    return np.concatenate([ties, np.nextafter(ties, inf), np.nextafter(ties, -inf), others])
]]

local function bitsOf(x)
  return x:reinterpret "u16"
end

-- NumPy's answer as `bf16` if ours is.
local function answersLike(cases, results)
  local answers = numpy.answers(cases, DEFINITIONS)
  for place, answer in ipairs(answers) do
    if type(answer) ~= "string" and results[place].type.name == "bf16" then
      answers[place] = answer:reinterpret "bf16"
    end
  end
  return answers
end

describe("bf16", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("has the limits of ml_dtypes, and with f16 gives f32", function()
    local t = gpu.type "bf16"
    local script = "import ml_dtypes; i = ml_dtypes.finfo('bfloat16');"
      .. "print('%.17g' * 3 % (i.min, i.max, i.eps))"
    assert.equal(("%.17g%.17g%.17g\n"):format(t.min, t.max, t.epsilon), numpy.run(script))
    local results = { f16 = "f32", u8 = "bf16", i16 = "f32", f64 = "f64", [0.5] = "bf16" }
    for other, result in pairs(results) do
      assert.equal(result, gpu.resultType(t, other).name)
    end
    assert.equal("[0.334 1e+38]", ctx:buffer(t, { 1 / 3, 1.002e38 }):show())
    local ffi = helper.needFfi()
    assert.equal(1.5, ctx:buffer(t, ffi.new("uint16_t[1]", 0x3fc0)):item())
  end)

  it("is not saved as .npy, and says what to do", function()
    local path = helper.folder() .. "/x.npy"
    for _, t in ipairs { "bf16", "bf16vec2", gpu.struct("BfloatHolder", "bf16 w") } do
      helper.raises("argument", function()
        ctx:zeros(t, 2):save(path)
      end, ".safetensors", "astype")
    end
    assert.is_nil(io.open(path))
  end)

  it("is read as ml_dtypes reads it, and moved with every bit #shaders", function()
    local patterns = ctx:buffer("u16", helper.sequence(65536))
    local x = patterns:reinterpret "bf16"
    local wanted =
      numpy.answers({ { "bf(x).astype('f4')", x = patterns } }, DEFINITIONS)[1]:toTable()
    helper.same(wanted, x:toTable())
    helper.same(wanted, x:astype("f32"):toTable())
    assert(x:emptyLike():assign(x):toBytes() == patterns:toBytes())
  end)

  it("rounds once, to the nearest and ties to even, on the host and the device #shaders", function()
    helper.needFeature "f64"
    local cases = {}
    for _, source in ipairs {
      { "f4", "range(-140, 120)", "1, -1" },
      { "f8", "range(-140, 122)", "1, -1" },
      { "i4", "range(23)", "1, -1" },
      { "u4", "range(24)", "1" },
      { "i8", "range(55)", "1, -1" },
      { "u8", "range(56)", "1" },
    } do
      local values = ("nearTies(%q, %s, [%s])"):format(helper.unpack(source))
      cases[#cases + 1] =
        { ("(lambda x: (x, bits([nearest(n) for n in x.tolist()])))(%s)"):format(values) }
    end
    for _, answer in ipairs(numpy.answers(cases, DEFINITIONS)) do
      local given, wanted = answer[1], answer[2]:reinterpret("bf16"):toTable()
      helper.same(wanted, given:astype("bf16"):toTable(), given.type.name)
      if
        helper.ffi
        or not given.type.name:find "^[iu]64"
        or math.maxinteger and given.type.name == "i64"
      then
        helper.same(wanted, ctx:buffer("bf16", given:toTable()):toTable(), given.type.name)
      end
    end
    local nans = ctx:buffer("u32", { 0x7f800001, 0xffffffff }):reinterpret "f32"
    helper.same({ 0 / 0, 0 / 0 }, nans:astype("bf16"):toTable())
    local terms, total = ctx:buffer("f64", { 1, 2 ^ -8, 2 ^ -40 }), ctx:empty("bf16", 1)
    assert.equal(1 + 2 ^ -7, terms:sum({ out = total }):item())
  end)

  it("has the elementwise functions of ml_dtypes #shaders", function()
    local sizes, values =
      { 0, 0.001, 0.5, 1, 1.5, 2.5, 7, 100.25, 300, 1e30, 3.38e38, 1 / 0 }, { 0 / 0 }
    for _, size in ipairs(sizes) do
      values[#values + 1], values[#values + 2] = size, -size
    end
    local b = ctx:buffer("bf16", values)
    local a, cases, results = b:reshape { #values, 1 }, {}, {}
    local FEW = " add divide exp nextafter maximum lt round "
    for _, operation in ipairs(arrays.OPERATIONS) do
      local name = operation.name
      if FEW:find(" " .. name .. " ") or primitives.thorough() and name ~= "complex" then
        local ok, result = pcall(operation.run, helper.unpack({ a, b, b }, 1, operation.count))
        assert(ok or name:find "^b" or name:find "shift$", result)
        if ok then
          local format = result.type.name == "bf16" and "bits(%s)" or "%s"
          local python = "(lambda a, b, c: "
            .. format:format(operation.python)
            .. ")(bf(x), bf(y), bf(y))"
          cases[#cases + 1], results[#cases + 1] = { python, x = bitsOf(a), y = bitsOf(b) }, result
        end
      end
    end
    -- A device may count a subnormal result as zero, but `nextafter` only counts bits.
    local function flushed(x, case)
      local mayFlush = gpu.type "bf16" == x.type and not case:find "nextafter"
      return mayFlush and x:abs():lt(2 ^ -126):where(0, x):copysign(x) or x
    end
    for place, answer in ipairs(answersLike(cases, results)) do
      local case = cases[place][1]
      numpy.same(flushed(answer, case), flushed(results[place], case), case)
    end
  end)

  it("has the same bits fused as step by step", function()
    local x = ctx:random("bf16", { 3, 64 }, { seed = 1, normal = true })
    local function job(step)
      local square = step(step(x * 1.7) * x)
      return step(x / step(step(square:mean { axis = -1, keep = true }) + 0.01))
    end
    local fused = gpu.fuse(job)(function(value)
      return value
    end)
    assert.equal(job(x.clone):toBytes(), fused:toBytes())
  end)

  it("is reduced, ordered, searched and counted as its values are #shaders", function()
    local random, more = helper.random(2), primitives.thorough() or nil
    -- Read as f16, the largest of these would be NaN.
    local wide = ctx:buffer(
      "bf16",
      helper.sequence(more and 300001 or 3001, function()
        return random(-40, 40) * 2 ^ helper.pick(random, { -100, 0, 0, 122 })
      end)
    )
    local small = ctx
      :buffer(
        "bf16",
        helper.sequence(3000, function()
          return random(-40, 40) / 4
        end)
      )
      :reshape { 30, 100 }
    wide:slice(0, 7, 1):fill(-1 / 0)
    local sorted, wideBits, smallBits = wide:sort(), bitsOf(wide), bitsOf(small)
    local row, firsts = ctx:zeros("bf16", { 1, 100 }), ctx:zeros("u32", 30)
    local cases, results = {}, {}
    for python, run in pairs {
      ["bits(np.sort(w))"] = sorted,
      ["np.argsort(s, kind='stable').astype('u4')"] = more and small:argsort(),
      ["bits(-np.sort(-w)[:9])"] = more and wide:topk(9),
      ["bits(w.max())"] = wide:max(),
      ["np.uint32(w.argmin())"] = more and wide:argmin(),
      ["bits(np.unique(w))"] = more and wide:unique(),
      ["bits(w[w > 1e37])"] = wide:filter(">", 1e37),
      ["np.uint32(np.searchsorted(np.sort(w), w))"] = more and sorted:searchsorted(wide),
      ["bits(s.sum(0))"] = small:sum(0),
      ["bits(s.cumsum())"] = small:cumsum(),
      ["bits(s.cumsum(0))"] = more and small:cumsum(0),
      ["bits(np.vecdot(s, s))"] = more and small:vecdot(small),
      ["bits(np.median(s, 1))"] = more and small:median(1),
      ["np.histogram(s, 8, (-8, 8))[0].astype('u4')"] = small:histogram(8, { min = -8, max = 8 }),
      ["bits(s.sum(0)[None])"] = more and row:put(firsts, small, { op = "sum", axis = 0 }),
      ["bits(np.arange(600))"] = ctx:arange("bf16", 600),
    } do
      local text = "(lambda w, s: " .. python .. ")(bf(x).astype('f8'), bf(y).astype('f8'))"
      cases[#cases + 1], results[#cases + 1] = { text, x = wideBits, y = smallBits }, run
    end
    for place, answer in ipairs(answersLike(cases, results)) do
      numpy.same(answer, results[place], cases[place][1])
    end
  end)

  it("is drawn at random evenly, and never reaches the upper end", function()
    local seen = {}
    for _, value in ipairs(ctx:random("bf16", 8192, { seed = 3 }):toTable()) do
      seen[("%.0f"):format(value * 256)] = true
      assert(value * 256 % 1 == 0 and value < 1)
    end
    assert.equal(256, #check.sortedKeys(seen))
  end)
end)

describe("bf16 in a body", function()
  local ctx
  local THIRD, TWO_THIRDS = 171 / 512, 171 / 256
  before_each(function()
    ctx = helper.context()
  end)

  it("is a float, which is rounded as it is stored", function()
    local kernel = ctx:kernel("bf16 a, in bf16 x, in bf16 t[], out bf16 y", "y = x * t(1) / a;")
    local x = ctx:buffer("bf16", { 1, 2, 3, 6, 1 })
    assert.same({ THIRD, TWO_THIRDS, 1, 2, THIRD }, kernel(6, x, x):toTable())
    local scale = ctx:kernel("bf16vec3 a, inout bf16vec3 v", "v = v.zyx / a;")
    assert.same(
      { 1, TWO_THIRDS, THIRD },
      scale({ 3, 3, 3 }, ctx:buffer("bf16vec3", { 1, 2, 3 })):item()
    )
  end)

  it("is assigned in a whole buffer, with each index computed once", function()
    local body = [[
      uint next = 0u;
      t(next++, 0) = t(1, 1) /* = */ = 1.0 / 3.0;
      t(0, int(t(0, 2))) += max(t(1, 1), 0.0), t(next, 0) -= 2;
      for (int turn = 0; t(1, 2) == 0.0; t(1, 2) = 5.0) grow();
    ]]
    local header = "void grow() { t(0, 2) *= 4.0; t(0, 2)\n/= 6.0; }"
    local t = ctx:buffer("bf16", { { 9, 2, 1 }, { 9, 9, 0 } })
    ctx:kernel("inout T t[][]", body, { header = header }):launch(1, t)
    assert.same({ { THIRD, 2.328125, TWO_THIRDS }, { 7, THIRD, 5 } }, t:toTable())
    helper.raises("bounds", function()
      ctx:kernel("out bf16 t[]", "t(i) = 1.0;"):launch(4, t:at(0, 0))
      ctx:synchronize()
    end, "3")
    assert.equal(7, t:item(1, 0))
  end)

  it("refuses any other write to a whole buffer, at its line", function()
    for _, write in ipairs { "t(0)++;", "#define SET t(0) = 1.0\nSET;", "atomicAdd(t(0), 1.0);" } do
      helper.raises("compile", function()
        ctx:kernel("inout bf16 t[]", write)
      end, "body:", "bf16")
    end
    helper.raises("compile", function()
      ctx:kernel("inout bf16 t[]", "t(0)\n= 1.0;\nt(1) = vec2(1);")
    end, "body:3", "wrong type")
  end)

  it("is a float within a struct too", function()
    local Weight = gpu.struct("BfloatWeight", "bf16 w; u32 id; bf16vec2 pair; bf16 list[3]")
    local one = { w = 1, id = 7, pair = { 2, 3 }, list = { 4, 5, 6 } }
    local body =
      "BfloatWeight own = x; own.w /= a.pair.y; own.list[2] = a.list[0] + own.pair.x; t(i) = own;"
    local kernel = ctx:kernel("BfloatWeight a, in BfloatWeight x, out BfloatWeight t[]", body)
    local target = ctx:zeros(Weight, 1)
    kernel(one, ctx:buffer(Weight, { { w = 2, id = 8, pair = { 9, 1 } } }), target)
    assert.same({ w = TWO_THIRDS, id = 8, pair = { 9, 1 }, list = { 0, 0, 13 } }, target:item())
  end)

  it("is assigned by member, index and component in a whole buffer", function()
    local Cell = gpu.struct("BfloatCell", "bf16 w; u32 hits; bf16vec3 v; bf16vec2 list[2]")
    local body = [[
      atomicAdd(t(0).hits, 2u);
      if (i > 0u) return;
      int next = 0;
      t(0).w = t(0).list[next++].y = 1.0 / 3.0;
      t(0).list[next] = vec2(3, 4), t(0).list[next] *= 2.0, t(0).list[1][next] -= 1.0;
      t(0).v.zx += vec2(5, 6), t(0).hits++;
    ]]
    local cells = ctx:zeros(Cell, 1)
    ctx:kernel("inout BfloatCell t[]", body):launch(1, cells)
    local wanted = { w = THIRD, hits = 3, v = { 6, 0, 5 }, list = { { 0, THIRD }, { 6, 7 } } }
    assert.same(wanted, cells:item())
    helper.raises("bounds", function()
      ctx:kernel("int k, inout BfloatCell t[]", "t(0).list[k].x = 1.0;"):launch(1, 2, cells)
      ctx:synchronize()
    end, "2")
  end)

  it("needs no feature of the device", function()
    local source = [[
      local ctx = gpu.open()
      local x = ctx:buffer("i64", { 257, 3 }):astype "bf16"
      helper.same(776, (x * 3):sum():item())
    ]]
    drivers.run({ lavapipes = 1, changes = "no-f64,no-f16,no-float-atomics" }, source)
  end)
end)
