local check = require "gpu.check"
local comparison = require "spec.support.comparison"
local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"

local function z(re, im)
  return { re = re, im = im }
end

-- `wrong` lists where a result differs from NumPy's: by more than some units in the last place of
-- its modulus, or in which parts are infinite or NaN. With `signs`, zeros must have the same sign.
local DEFINITIONS = [[
from numpy import *
def grid(t, sizes):
    parts = array([sign * size for size in sizes for sign in (1.0, -1.0)])
    result = empty((len(parts), len(parts)), t)
    result.real, result.imag = parts[:, None], parts
    return result.ravel()
def wrong(got, wanted, units, signs, a):
    wanted = asarray(wanted).astype(got.dtype).reshape(got.shape)
    if got.dtype.kind not in "fc": got, wanted = got.astype(float), wanted.astype(float)
    info = finfo(got.dtype)
    finite = [where(isfinite(part), abs(part), 0) for part in (wanted.real, wanted.imag)]
    bound, bad = units * (info.eps * maximum(*finite) + info.tiny), zeros(got.shape, bool)
    for ours, theirs in (got.real, wanted.real), (got.imag, wanted.imag):
        bad |= ~((abs(ours - theirs) <= bound) | (ours == theirs) | isnan(ours) & isnan(theirs))
        bad |= bool(signs) & (ours == theirs) & (signbit(ours) != signbit(theirs))
    inputs = a.reshape(got.shape)[bad] if a.size == got.size else got[bad]
    return frombuffer(" ".join(map(str, zip(inputs[:4], got[bad], wanted[bad]))).encode(), uint8)
def wide(x): return x.astype(clongdouble)
]]

-- Each case has NumPy's expression, our result, the units allowed, and the expression's variables.
local function compare(cases)
  local questions = {}
  for place, case in ipairs(cases) do
    questions[place] = check.copy(case)
    questions[place][1] = ("wrong(got, %s, %g, %d, a)"):format(case[1], case[3], case.signs or 0)
    questions[place].got, questions[place][2], questions[place][3] = case[2], nil, nil
  end
  local faults = {}
  for place, answer in ipairs(numpy.answers(questions, DEFINITIONS)) do
    local fault = type(answer) == "string" and answer or answer:toBytes()
    local label = ("%s of %s: "):format(cases[place][1], cases[place].a.type.name)
    faults[#faults + 1] = fault ~= "" and label .. fault or nil
  end
  assert.equal("", table.concat(faults, "\n"))
end

local function noise(t, shape, seed)
  local ctx, part = helper.context(), t == "c64" and "f32" or "f64"
  local random, made = helper.random(seed), ctx:empty(t, shape)
  made:reinterpret(part):write(helper.sequence(2 * made.count, function()
    return 4 * random() - 2
  end))
  return made
end

describe("complex numbers", function()
  local ctx, x
  before_each(function()
    ctx = helper.context()
    x = ctx:buffer("c64", { z(1, 2), 3, { im = -4 } })
  end)

  it("come from tables and numbers, and go back as tables", function()
    assert.same({ z(1, 2), z(3, 0), z(0, -4) }, x:toTable())
    assert.same(
      { { z(1, 0) }, { z(0, 2) } },
      ctx:buffer("c128", { { 1 }, { { im = 2 } } }):toTable()
    )
    assert.same({ 2, 0 }, ctx:buffer("c64", { {}, {} }).shape)
    assert.same({ 1, 2, 3, 0, 0, -4 }, x:reinterpret("f32"):toTable())
    assert.equal("[1.+2.i 3.+0.i 0.-4.i]", x:show())
    assert.same({ 5, 2 }, gpu.abs { z(3, 4), -2 })
    for _, bad in ipairs { { 1, 2 }, {}, { re = 1, imag = 2 }, { re = "1" }, true } do
      helper.raises("argument", function()
        x:fill(bad)
      end)
    end
    assert.same(z(1, 2), x:item(0))
  end)

  it("have their parts as views, also when counted or pending", function()
    x:imag():slice(0, 1):fill(7)
    assert.same({ { 1, 3, 0 }, { 2, 7, 7 } }, { x:real():toTable(), x:imag():toTable() })
    assert.same({ 4, 14 }, comparison.counted(x + x, 2):imag():toTable())
    local real = comparison.counted(ctx:buffer("i8", { 5, 6 }), 1)
    assert.same({ { 5 }, { 0 } }, { real:real():toTable(), real:imag():toTable() })
  end)

  it("lie in a struct and in the FFI's memory as C lays them out", function()
    local Wave = gpu.struct("ComplexWave", "f32 gain; c64 phase; c64 pair[2]")
    assert.same({ 4, 28 }, { Wave.fields[2].offset, Wave.size })
    local waves = ctx:buffer(Wave, { { gain = 2, phase = z(1, 3), pair = { 5, z(6, 7) } } })
    local kernel = ctx:kernel("in ComplexWave w, out c64 y", "y = w.gain * w.phase + w.pair[1];")
    assert.same(z(8, 13), kernel(waves):item())
    local ffi = helper.needFfi()
    assert.equal(28, ffi.sizeof(Wave.ctype))
    assert.equal(-4, x:read(ffi.new "complex float[3]")[2].im)
    assert.equal(x.type, gpu.type(x.type.ctype))
    helper.raises("argument", function()
      x:write(ffi.cast("complex float *", 0), 0, 1)
    end, "null")
    assert.same(z(1, 2), ctx:buffer("c64", ffi.new("float[2]", 1, 2)):item())
    helper.raises("argument", function()
      x:read(ffi.new "double[3]")
    end, "c64")
  end)

  it("are wrapped in an FFI array that is aligned as the manual says", function()
    local ffi = helper.needFfi()
    helper.needFeature "hostImport"
    for count = 1, 8 do
      local array = ffi.new("complex double __attribute__((aligned(16))) [?]", count)
      array[0] = ffi.new("complex double", 1, count)
      assert.same(z(1, count), ctx:wrap("c128", array):item(0))
    end
  end)

  it("are vectors in a body, as elements, values, constants and whole buffers", function()
    local parameters = "c64 a, in c64 x, inout c64 t[]"
    local options = { constants = { ["c64 J"] = { im = 1 } }, header = "const vec2 I = J;" }
    local target = ctx:zeros("c64", 3)
    ctx:kernel(parameters, "t(2u - i) += x.yx + a + I;", options)(z(10, 20), x, target)
    assert.same({ z(6, 21), z(10, 24), z(12, 22) }, target:toTable())
  end)

  it("load from .npy files of either byte order and layout, and save to them", function()
    local folder = helper.folder()
    numpy.run(
      [=[
for name, t in ("c64", "c8"), ("c128", "c16"):
    np.save(name, np.asfortranarray(np.array([[1 + 2j, 3], [-4j, 5 - 6j]], ">" + t)))
]=],
      folder
    )
    for _, name in ipairs { "c64", "c128" } do
      local loaded = ctx:load(("%s/%s.npy"):format(folder, name))
      helper.same({ { z(1, 2), z(3, 0) }, { z(0, -4), z(5, -6) } }, loaded:toTable())
      assert.equal(name, loaded.type.name)
      loaded:save(folder .. "/again.npy")
      assert.equal("(5-6j)\n", numpy.run("print(np.load('again.npy')[1, 1])", folder))
    end
  end)

  it("promote as NumPy's do, and keep a float's precision beside a Lua value", function()
    helper.needFeature "f64"
    local i = z(0, 1)
    for _, case in ipairs {
      { "c64", "f32", i },
      { "c64", "bf16", i },
      { "c128", "f64", i },
      { "c128", "i8", i },
      { "c64", "c64", 0.5 },
      { "c64", "c64", "i16" },
      { "c128", "c64", "i32" },
    } do
      assert.equal(case[1], gpu.resultType(case[2], case[3]).name)
    end
    assert.same({ z(-2, 1), z(0, 3), z(4, 0) }, (i * x):toTable())
    assert.same({ z(1, 1), z(3, 1), z(0, 1) }, gpu.add(i, x:real(), { out = x }):toTable())
    assert.same({ false, true, false }, x:eq(z(3, 1)):toTable())
    assert.same({ z(1, 0), z(3, 1), z(1, 0) }, gpu.where(x:ne(z(3, 1)), 1, x):toTable())
    assert.same({ z(1, 2), z(3, 2), z(0, 2) }, gpu.complex(x:real(), 2):toTable())
    assert.same({ z(0.1, 1e300) }, (ctx:zeros("c128", 1) + z(0.1, 1e300)):toTable())
  end)

  it("are made and moved like any other element", function()
    local a, b, c, zero, one = z(1, 2), z(3, 0), z(0, -4), z(0, 0), z(1, 0)
    assert.same({ { one, zero } }, ctx:eye("c64", 1, 2):toTable())
    assert.same({ b, z(5, 6), c }, x:clone():put({ 1 }, z(5, 6)):put({ 0 }, { 3 }):toTable())
    assert.same({ b, c, a }, x:slice(0, 1):pad({ 0, 1 }, { value = a }):toTable())
    assert.same({ a, b, c, z(2, 0) }, gpu.concat({ x, x:imag():slice(0, 0, 1) }):toTable())
    assert.same({ a, a, a }, x:onesLike():assign(a):toTable())
    assert.same({ true, false }, ctx:buffer("c64", { c, 0 }):astype("bool"):toTable())
  end)

  it("lose no imaginary part, and have no order, in silence", function()
    local real, mask = ctx:zeros("f32", 3), ctx:zeros("bool", 3)
    local Pair = gpu.struct("ComplexPair", "c64 value; f64 other")
    for _, case in ipairs {
      { x.astype, x, "f32" },
      { x.assign, real, x },
      { x.put, real, { 0, 1, 2 }, x },
      { x.put, x, { 0, 1, 2 }, x, { op = "max" } },
      { x.reduce, x, "min" },
      { x.scan, x, { op = "max" } },
      { x.add, x, 1, { out = real } },
      { x.sum, x, { out = real:slice(0, 0, 1) } },
      { x.cumsum, x, { out = real } },
      { x.lt, real, z(1, 0) },
      { x.searchsorted, real, { z(1, 0) } },
      { x.histogram, real, 2, { weights = x } },
      { x.take, real, x },
      { x.compact, mask, x },
      { x.sort, ctx:zeros(Pair, 2), { field = "value" } },
      { x.mask, ctx:zeros(Pair, 2), "<", 1, { field = "value" } },
      { gpu.argsortBy, { x } },
      { ctx.random, ctx, "c64", 3 },
      { ctx.arange, ctx, "c64", 3 },
      { ctx.linspace, ctx, "c64", 0, 1, 3 },
    } do
      helper.raises("argument", function()
        case[1](helper.unpack(case, 2))
      end)
    end
    assert.same({ 0, 0, 0 }, real:toTable())
    assert.is_nil(x.type.max)
  end)

  it("have the same bits fused as step by step, and run in a graph #shaders", function()
    local a, b = noise("c64", { 5, 24 }, 1), noise("c64", { 5, 24 }, 2)
    local function settle(value)
      return value:clone()
    end
    local function chain(step)
      local product = step(step(a * b) + z(0.5, -1))
      local size = step(product:abs())
      return step(product / step(size:sum { axis = -1, keep = true }))
    end
    local function total(step)
      return step(step(a * b) - z(1, 2)):sum()
    end
    for _, job in ipairs { chain, total } do
      local graph, fused = ctx:record(function()
        return job(function(value)
          return value
        end)
      end)
      graph:replay()
      assert.equal(job(settle):toBytes(), fused:toBytes())
    end
  end)

  it("take c64 for c128 on a device without f64", function()
    local source = [[
      local ctx = gpu.open()
      local turned = ctx:buffer("i32", { 2 }) * { im = 1 }
      helper.same({ "c64", { im = 2, re = 0 } }, { turned.type.name, turned:item() })
      local wide = ctx:buffer("c128", { { re = 0.1, im = 0.2 }, 3 })
      helper.same({ 0, 0.2 }, wide:flip():imag():toTable())
      helper.raises("unsupported", function() return wide + 1 end, "f64")
      helper.raises("unsupported", function() return wide:sum() end, "c64")
    ]]
    drivers.run({ lavapipes = 1, changes = "no-f64,no-f16" }, source)
  end)
end)

-- Each of `list` beside each of `other`, as two dense buffers, so that all cases share a kernel.
local function everyPair(list, other)
  local shape = { list.count, other.count }
  return list:reshape({ list.count, 1 }):broadcast(shape):clone(), other:broadcast(shape):clone()
end

for _, t in ipairs { "c64", "c128" } do
  describe(t .. " beside NumPy #shaders", function()
    local isWide = t == "c128"
    local EXTREMES = isWide and "3e-300, 4e-170, 709.9, 800, 3e170, 1.7e308"
      or "3e-37, 4e-25, 88.9, 120, 3e20, 3.3e38"
    local function grids(...)
      local cases = {}
      for place, sizes in ipairs { ... } do
        cases[place] = { ("grid(%q, [%s])"):format(isWide and "c16" or "c8", sizes) }
      end
      return helper.unpack(numpy.answers(cases, DEFINITIONS))
    end
    -- Skips the running test if the device cannot run it, or if it `isSlow` to compile on a CPU.
    local function begin(isSlow)
      if isWide then
        helper.needFeature "f64"
      end
      if isSlow and not primitives.thorough() then
        helper.skip "it compiles slowly on a CPU; set GPU_TEST_THOROUGH"
      end
    end

    it("multiplies, divides and takes a modulus with no overflow on the way", function()
      begin()
      local finite, special = grids("0.75, 3, " .. EXTREMES, "0, 2, inf, nan")
      local top, bottom = everyPair(finite, finite)
      local left, right = everyPair(special, special)
      local a, b = noise(t, 2000, 3), noise(t, 2000, 4)
      local sides = helper.context():buffer(t, { z(3e20, 4e20), z(3e-25, 4e-25) })
      compare {
        { "wide(a) * b", a * b, 2, a = a, b = b },
        { "a * b", left * right, 0, a = left, b = right, signs = 1 },
        { "wide(a) / b", a / b, 3, a = a, b = b },
        { "wide(a) / b", top / bottom, 3, a = top, b = bottom },
        { "a / b", left / right, 1, a = left, b = right, signs = 1 },
        { "[5e20, 5e-25]", sides:abs(), 2, a = sides },
        { "abs(a)", finite:abs(), 2, a = finite },
        { "abs(a)", special:abs(), 2, a = special },
      }
    end)

    it("has the branch cuts and special values of its functions", function()
      begin(isWide)
      local a, b = grids("0, 1e-4, 0.6, 0.8, 1, 2.5, inf, nan, " .. EXTREMES), noise(t, 2000, 3)
      compare {
        { "sqrt(a)", a:sqrt(), 2, a = a, signs = 1 },
        { "sqrt(wide(a))", b:sqrt(), 2, a = b },
        { "log(a)", a:log(), 2, a = a, signs = 1 },
        { "log(wide(a)).real", a:log():real(), 4, a = a },
        { "log(wide(a))", b:log(), 3, a = b },
        { "exp(a)", a:exp(), 3, a = a, signs = 1 },
        { "exp(wide(a))", b:exp(), 3, a = b },
        { "angle(a)", a:angle(), 2, a = a, signs = 1 },
        { "conj(a)", a:conj(), 0, a = a, signs = 1 },
      }
    end)

    it("has powers, which are exact on small whole numbers", function()
      begin(true)
      local bases, powers = everyPair(grids("0, 0.5, 3", "0, 0.5, 1, 2, 3"))
      local a, b, ctx = noise(t, 2000, 3), noise(t, 2000, 4), helper.context()
      local whole, far = ctx:buffer(t, { z(1, 2), z(0, 1), 49 }), ctx:buffer(t, { z(1e10, 1e10) })
      compare {
        { "wide(a) ** b", bases ^ powers, 24, a = bases, b = powers },
        { "wide(a) ** b", a ^ b, 24, a = a, b = b },
        { "wide(a) ** -37", far ^ -37, 8, a = far },
        { "[-11 - 2j, -1j, 49 ** 3]", whole ^ 3, 0, a = whole },
        { "wide(a) ** 2", a ^ 2, 2, a = a },
        { "1 / wide(a)", a:reciprocal(), 3, a = a },
      }
    end)

    it("is tested and compared by both of its parts", function()
      begin(true)
      local special = grids "0, 2, 2.000001, inf, nan"
      local a, b = everyPair(special, special)
      compare {
        { "-a", -a, 0, a = a, signs = 1 },
        { "a - b", a - b, 0, a = a, b = b, signs = 1 },
        { "isnan(a)", a:isnan(), 0, a = a },
        { "isinf(a)", a:isinf(), 0, a = a },
        { "isfinite(a)", a:isfinite(), 0, a = a },
        { "a == b", a:eq(b), 0, a = a, b = b },
        { "a != b", a:ne(b), 0, a = a, b = b },
        { "isclose(a, b, equal_nan=True)", a:isclose(b, { equalNan = true }), 0, a = a, b = b },
        { "isclose(a, 2 - 2j)", a:isclose(z(2, -2)), 0, a = a },
        { "a.any(1)", a:any(1), 0, a = a },
        { "a.all(1)", a:all(1), 0, a = a },
        { "count_nonzero(a)", a:countNonzero(), 0, a = a },
        { "flatnonzero(a)", a:nonzero(), 0, a = a },
      }
    end)

    it("is summed and scanned over a ragged length", function()
      begin()
      local a = noise(t, primitives.thorough() and 300001 or 1001, 5)
      compare {
        { "wide(a).sum()", a:sum(), 16, a = a },
        { "wide(a).cumsum() + 1000", a:cumsum() + 1000, 16, a = a },
      }
    end)

    it("is reduced and scanned along any axes, of views and of counted ones", function()
      begin(true)
      local a, b = noise(t, { 37, 301 }, 5), noise(t, { 301, 37 }, 6):transpose()
      local line, real = a:reshape { a.count }, b:real()
      local part, out = comparison.counted(line:slice(0, 1), 1000), a:emptyLike()
      local turns = (a:imag() * z(0, 1)):exp()
      local infinite = helper.context():buffer(t, { 1 / 0, z(0, 1) })
      local places = comparison.indices(helper.random(7), "u32", 37, 5)
      local sums = "array([wide(a)[b == row].sum(0) for row in range(5)]) + 1"
      local ones = helper.context():ones(t, { 5, 301 })
      compare {
        { "wide(a).mean(0)", a:mean(0), 64, a = a },
        { "wide(a).sum()", part:sum(), 16, a = part },
        { "wide(a).dot(a)", line:dot(line), 64, a = line },
        { "vecdot(wide(a), b)", a:vecdot(b), 64, a = a, b = b },
        { "vecdot(b, wide(a))", real:vecdot(a), 64, a = a, b = real },
        { "wide(a).cumsum(0)", b:cumsum { axis = 0, out = out }, 256, a = b },
        { "wide(a).cumsum()", part:cumsum(), 256, a = part },
        { "wide(a).prod(1)", turns:prod(1), 64, a = turns },
        { "wide(a).cumprod(1)", turns:cumprod(1), 64, a = turns },
        { "wide(a).cumprod()", turns:cumprod(), 512, a = turns },
        { "a.cumprod()", infinite:cumprod(), 0, a = infinite },
        { "wide(a).var(1, ddof=1)", b:var { axis = 1, correction = 1 }, 8, a = b },
        { "wide(a).std()", a:std(), 8, a = a },
        { "linalg.norm(wide(a), axis=0)", a:norm(0), 8, a = a },
        { "diff(a)", b:diff(), 0, a = b },
        { sums, ones:put(places, b, { op = "sum", axis = 0 }), 256, a = b, b = places },
      }
    end)
  end)
end
