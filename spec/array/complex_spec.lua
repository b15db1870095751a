local check = require "gpu.check"
local comparison = require "spec.support.comparison"
local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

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
    info = finfo(got.dtype)
    finite = [where(isfinite(part), abs(part), 0) for part in (wanted.real, wanted.imag)]
    bound, bad = units * (info.eps * maximum(*finite) + info.tiny), zeros(got.shape, bool)
    for ours, theirs in (got.real, wanted.real), (got.imag, wanted.imag):
        bad |= ~((abs(ours - theirs) <= bound) | (ours == theirs) | isnan(ours) & isnan(theirs))
        bad |= bool(signs) & (ours == theirs) & (signbit(ours) != signbit(theirs))
    inputs = broadcast_to(a, got.shape)[bad] if a.size == got.size else got[bad]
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
    assert.same(z(1, 2), ctx:buffer("c64", ffi.new("float[2]", 1, 2)):item())
    helper.raises("argument", function()
      x:read(ffi.new "double[3]")
    end, "c64")
  end)

  it("are vectors in a body, as elements, values, constants and whole buffers", function()
    local parameters, options =
      "c64 a, in c64 x, inout c64 t[]", { constants = { ["c64 I"] = z(0, 1) } }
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

  it("have the same bits fused as step by step, and run in a graph", function()
    local a, b = noise("c64", { 5, 24 }, 1), noise("c64", { 24, 5 }, 2):transpose()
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

for _, t in ipairs { "c64", "c128" } do
  describe(t .. " beside NumPy #shaders", function()
    local isWide = t == "c128"
    local function grid(sizes)
      local case = { ("grid(%q, [%s])"):format(isWide and "c16" or "c8", sizes) }
      return numpy.answers({ case }, DEFINITIONS)[1]
    end
    before_each(function()
      if isWide then
        helper.needFeature "f64"
      end
    end)

    it("has its branch cuts and special values, and overflows only where it must", function()
      local extremes = isWide and "3e-300, 4e-170, 709.9, 800, 3e170, 1.7e308"
        or "3e-37, 4e-25, 88.9, 120, 3e20, 3.3e38"
      local a = grid("0, 1e-4, 0.6, 0.8, 1, 2.5, inf, nan, " .. extremes)
      local finite = grid("0.75, 3, " .. extremes)
      local top = finite:reshape({ finite.count, 1 }):broadcast({ finite.count, finite.count })
      local special = grid "0, 2, inf, nan"
      local left = special:reshape({ special.count, 1 }):broadcast { special.count, special.count }
      local bases, powers = grid "0, 0.5, 3", grid "0, 0.5, 1, 2, 3"
      bases = bases:reshape({ bases.count, 1 }):broadcast { bases.count, powers.count }
      local huge = helper.context():buffer(t, { z(1e10, 1e10), z(1e-10, -3e-10) })
      compare {
        { "sqrt(a)", a:sqrt(), 2, a = a, signs = 1 },
        { "log(a)", a:log(), 2, a = a, signs = 1 },
        { "log(wide(a)).real", a:log():real(), 4, a = a },
        { "exp(a)", a:exp(), 3, a = a },
        { "abs(a)", a:abs(), 2, a = a },
        { "angle(a)", a:angle(), 2, a = a, signs = 1 },
        { "-conj(a)", -a:conj(), 0, a = a, signs = 1 },
        { "wide(a) / b", top / finite, 3, a = top, b = finite },
        { "a / b", left / special, 1, a = left, b = special },
        { "a * b", left * special, 1, a = left, b = special },
        { "wide(a) ** b", bases ^ powers, 24, a = bases, b = powers },
        { "wide(a[0]) ** -37", (huge ^ huge:fullLike(-37)):slice(0, 0, 1), 8, a = huge },
      }
    end)

    it("is accurate on random numbers, and exact on small whole ones", function()
      local a, b = noise(t, 2000, 3), noise(t, 2000, 4)
      local whole = helper.context():buffer(t, { z(1, 2), z(0, 1), z(49, 0) })
      compare {
        { "wide(a) * b", a * b, 2, a = a, b = b },
        { "wide(a) / b", a / b, 3, a = a, b = b },
        { "wide(a) ** b", a ^ b, 24, a = a, b = b },
        { "sqrt(wide(a))", a:sqrt(), 2, a = a },
        { "exp(wide(a))", a:exp(), 3, a = a },
        { "log(wide(a))", a:log(), 3, a = a },
        { "[-11 - 2j, -1j, 49 ** 3]", whole ^ whole:fullLike(3), 0, a = whole },
      }
    end)

    it("sums along any axes, of views and of counted ones", function()
      local a, b = noise(t, { 37, 301 }, 5), noise(t, { 301, 37 }, 6):transpose()
      local line, real = a:reshape { a.count }, b:real()
      local part, out = comparison.counted(line, 1000), a:emptyLike()
      compare {
        { "wide(a).sum()", a:sum(), 16, a = a },
        { "wide(a).mean(0)", a:mean(0), 64, a = a },
        { "wide(a).sum()", part:sum(), 16, a = part },
        { "wide(a).dot(a)", line:dot(line), 64, a = line },
        { "vecdot(wide(a), b)", a:vecdot(b), 64, a = a, b = b },
        { "vecdot(b, wide(a))", real:vecdot(a), 64, a = a, b = real },
        { "wide(a).cumsum(0)", b:cumsum { axis = 0, out = out }, 256, a = b },
        { "wide(a).cumsum()", part:cumsum(), 256, a = part },
      }
    end)
  end)
end
