local accuracy = require "spec.support.accuracy"
local arrays = require "spec.support.arrays"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local numpy = require "spec.support.numpy"

local TYPES, OPERATIONS = arrays.TYPES, arrays.OPERATIONS

-- That form takes a thousand compiles, which are slow on any device.
local EXHAUSTIVE = os.getenv "GPU_TEST_THOROUGH"

-- These are slow to compile, and have a spec of their own.
local TRANSCENDENTAL = {}
for name in (accuracy.UNARY .. " " .. accuracy.BINARY):gmatch "%S+" do
  TRANSCENDENTAL[name] = name ~= "reciprocal"
end

local function same(answer, actual, label)
  numpy.same(answer, actual, label, arrays.TOLERANCES[actual.type.name])
end

local function apply(operation, ...)
  return operation.run(helper.unpack({ ... }, 1, operation.count))
end

describe("array math, beside NumPy,", function()
  local ctx
  setup(function()
    ctx = helper.context()
  end)

  -- An empty launch compiles nothing, so this can afford every combination.
  it("gives every combination of types and numbers the same type, or refuses it too", function()
    local operands, python = { 3, 0.5, true }, { "3", "0.5", "True" }
    for _, name in ipairs(TYPES) do
      table.insert(operands, ctx:zeros(name, 0))
      table.insert(python, ("np.zeros(0, dtype('%s'))"):format(name))
    end
    local random, lines, cases = helper.random(5), {}, {}
    for _, operation in ipairs(OPERATIONS) do
      for trial = 0, (#operands) ^ math.min(operation.count, 2) - 1 do
        local picks =
          { trial % #operands + 1, math.floor(trial / #operands) + 1, random(#operands) }
        local values, texts, hasBuffer = {}, {}, false
        for place = 1, operation.count do
          values[place], texts[place] = operands[picks[place]], python[picks[place]]
          hasBuffer = hasBuffer or picks[place] > 3
        end
        if picks[1] > 3 or hasBuffer and operation.name ~= "where" then
          local ok, result = pcall(operation.run, helper.unpack(values))
          assert(ok or gpu.errorCode(result) == "argument", result)
          lines[#lines + 1] = ("report(%q, %s)"):format(operation.python, table.concat(texts, ", "))
          cases[#lines] = ok and result.type.name or "refused"
        end
      end
    end
    local output = numpy.run(arrays.DEFINITIONS .. [[
def report(call, *operands):
    try: t = eval(call, globals(), dict(zip("abc", operands))).dtype
    except TypeError: return print("refused")
    print("bool" if t.kind == "b" else t.kind + str(8 * t.itemsize))
]] .. table.concat(lines, "\n"))
    local place = 0
    for answer in output:gmatch "[^\n]+" do
      place = place + 1
      helper.same(answer, cases[place], lines[place])
    end
    assert.equal(#cases, place)
  end)

  it("agrees on every pair of the edges of each type", function()
    local names, cases = EXHAUSTIVE and TYPES or { "bool", "i8", "u32", "f32" }, {}
    for place, name in ipairs(names) do
      cases[place] = { "tuple(x.ravel() for x in meshgrid(edges(t), edges(t)))", t = name }
    end
    local batches, grids = {}, numpy.answers(cases, arrays.DEFINITIONS)
    cases = {}
    for place, name in ipairs(names) do
      local a, b = helper.unpack(grids[place])
      local operands, empty =
        { a, b, ctx:buffer(name, b:slice(0, 1):toBytes() .. a:slice(0, 0, 1):toBytes()) },
        ctx:zeros(name, 0)
      for number, operation in ipairs(OPERATIONS) do
        -- A kernel takes only so many results.
        if number % 20 == 1 then
          table.insert(batches, { operands = operands, first = #cases })
        end
        local isDefined = pcall(apply, operation, empty, empty, empty)
        if isDefined and (EXHAUSTIVE or not TRANSCENDENTAL[operation.name]) then
          table.insert(batches[#batches], operation)
          table.insert(cases, { operation.python, a = a, b = b, c = operands[3] })
        end
      end
    end
    local answers = numpy.answers(cases, arrays.DEFINITIONS)
    for _, batch in ipairs(batches) do
      local function unfused(a, b, c)
        return helper.unpack(helper.sequence(#batch, function(place)
          return apply(batch[place + 1], a, b, c)
        end))
      end
      for _, run in ipairs { gpu.fuse(unfused), EXHAUSTIVE and unfused or nil } do
        for place, result in ipairs { run(helper.unpack(batch.operands)) } do
          local label = batch[place].name .. " of " .. batch.operands[1].type.name
          same(answers[batch.first + place], result, label)
        end
      end
    end
  end)

  it("converts the edges of a type to every other", function()
    local sources, cases = EXHAUSTIVE and TYPES or { "i16", "f32", "f64" }, {}
    for place, from in ipairs(sources) do
      cases[place] =
        { "(hard(t), *(convert(hard(t), dtype(to)) for to in all))", t = from, all = TYPES }
    end
    local answers = numpy.answers(cases, arrays.DEFINITIONS .. [[
def hard(name):
    x = edges(name)
    if x.dtype.kind != "f": return x
    halves = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 1 + 2.0**-11 + 2.0**-40]
    halves += [65519, 65520, 2.0**-14, 1e-9]
    limits = [2.0**bits - gap for bits in (7, 8, 15, 16, 31, 32, 63, 64) for gap in (1, 0.5, 0)]
    return np.concatenate([x] + [sign * np.array(halves + limits, x.dtype) for sign in (1, -1)])
def convert(x, to):
    if x.dtype.kind != "f" or to.kind not in "iu": return x.astype(to)
    info = np.iinfo(to)
    return np.array([int(min(max(v, info.min), info.max)) if v == v else 0 for v in x.tolist()], to)
]])
    local convert = gpu.fuse(function(x)
      return helper.unpack(helper.sequence(#TYPES, function(place)
        return x:astype(TYPES[place + 1])
      end))
    end)
    for place, from in ipairs(sources) do
      for to, result in ipairs { convert(answers[place][1]) } do
        numpy.same(answers[place][to + 1], result, from .. " as " .. TYPES[to])
      end
    end
  end)

  it("steps from every f16 to its neighbours", function()
    local answer = numpy.answers({
      { "(every, np.nextafter(every, inf), np.nextafter(every, -inf), np.nextafter(every, 1))" },
    }, "every = np.arange(65536, dtype='u2').view('f2')")[1]
    for place, target in ipairs { math.huge, -math.huge, 1 } do
      numpy.same(answer[place + 1], answer[1]:nextafter(target), "toward " .. target)
    end
  end)

  it("agrees on which numbers are close", function()
    local x = ctx:buffer("f32", { 0, 1e-9, 1, 1.000005, 1.1, 100, math.huge, -math.huge, 0 / 0 })
    local column, bytes = x:expandDims(1), ctx:buffer("u8", { 0, 1, 255 })
    local cases = {
      { "isclose(a, b)", a = column, b = x },
      { "isclose(a, b, 0.095, 0, True)", a = column, b = x },
      { "isclose(a, b, atol=1)", a = bytes, b = 1 },
    }
    local results = {
      column:isclose(x),
      column:isclose(
        x,
        { rtol = 0.095, atol = 0, equalNan = true, out = ctx:zeros("bool", { 9, 9 }) }
      ),
      bytes:isclose(1, { atol = 1 }),
    }
    for place, answer in ipairs(numpy.answers(cases, arrays.DEFINITIONS)) do
      numpy.same(answer, results[place], cases[place][1])
    end
    assert.same({ false, true }, bytes:counted(ctx:buffer("u32", { 2 })):isclose(1):toTable())
  end)

  it("knows the limits of each type, and the type of a result", function()
    local cases, results = {}, {}
    local function add(result, case)
      cases[#cases + 1], results[#cases + 1] = case, result
    end
    for _, name in ipairs(TYPES) do
      local t = gpu.type(name)
      if name:find "^[iu]64" and not (helper.ffi or rawget(math, "maxinteger")) then
        helper.raises("unsupported", function()
          return t.max
        end)
      else
        add(ctx:buffer(t, { t.min, t.max, t.epsilon }), { "limits(dtype(t))", t = name })
      end
      for _, other in ipairs { "i8", "u32", "f16", 3, 0.5 } do
        local python = "zeros(0, result_type(dtype(t), dtype(o) if type(o) is str else o))"
        add(ctx:zeros(gpu.resultType(ctx:zeros(t, 1), other), 0), { python, t = name, o = other })
      end
    end
    local answers = numpy.answers(cases, arrays.DEFINITIONS .. [[
def limits(t):
    if t.kind == "f": return array([finfo(t).min, finfo(t).max, finfo(t).eps], t)
    return array([False, True] if t.kind == "b" else [iinfo(t).min, iinfo(t).max], t)
]])
    for place, answer in ipairs(answers) do
      numpy.same(answer, results[place], cases[place][1] .. " of " .. cases[place].t)
    end
    assert.is_nil(gpu.type("vec2").max)
  end)

  it("compares integers exactly, whatever their types", function()
    local cases = { { "(edges('i64')[:, None], edges('u64'), edges('u8'))" } }
    local PAIRS = { "a, b", "b, a", "b, -1.0", "c, 300", "-1, c", "a, 9223372036854775808" }
    for place, pair in ipairs(PAIRS) do
      local call = "(lambda a, b, c: (less(%s), equal(%s)))(*%s)"
      cases[place + 1] = { call:format(pair, pair, cases[1][1]) }
    end
    local answers = numpy.answers(cases, arrays.DEFINITIONS)
    local a, b, c = helper.unpack(answers[1])
    local compare = gpu.fuse(function(x, y)
      return gpu.lt(x, y), gpu.eq(x, y)
    end)
    for place, pair in ipairs(PAIRS) do
      local operands = helper.load("local a, b, c = ... return " .. pair)
      for which, result in ipairs { compare(operands(a, b, c)) } do
        numpy.same(answers[place + 1][which], result, pair)
      end
    end
  end)

  it("agrees on random operations, types, broadcasts and views", function()
    local random, cases, results = helper.random(2024), {}, {}
    while #cases < (EXHAUSTIVE and 400 or 10) do
      local operation, shape =
        helper.pick(random, OPERATIONS), model.randomShape(random, random(4), 5)
      local values = {}
      for place = 1, operation.count do
        values[place] = place > 1 and random(4) == 1 and helper.pick(random, { 2, 7, 0.25 })
          or arrays.randomView(
            random,
            helper.pick(random, TYPES),
            arrays.shapeWithin(random, shape)
          )
      end
      local ok, result = pcall(operation.run, helper.unpack(values))
      assert(ok or result:find "is not defined on", result)
      cases[#cases + 1] = { operation.python, a = values[1], b = values[2], c = values[3] }
      results[#cases] = ok and result
    end
    for place, answer in ipairs(numpy.answers(cases, arrays.DEFINITIONS)) do
      local label = ("case %d, %s"):format(place, cases[place][1])
      if results[place] then
        same(answer, results[place], label)
      else
        assert.is_string(answer, label)
      end
    end
  end)

  it("takes, puts and joins random views", function()
    local random, cases, results = helper.random(77), {}, {}
    local function add(result, case)
      cases[#cases + 1], results[#cases + 1] = case, result
    end
    for _ = 1, EXHAUSTIVE and 40 or 2 do
      local name, shape = helper.pick(random, TYPES), model.randomShape(random, random(3), 5)
      local x, axis = arrays.randomView(random, name, shape), random(-#shape, #shape - 1)
      local function indices(limit)
        local nested = helper.nested(model.randomShape(random, random(2), 3), function()
          return random(0, limit - 1)
        end)
        return ctx:buffer(helper.pick(random, { "u8", "i32", "u32", "i64" }), nested):transpose()
      end
      local flat, along = indices(x.count), indices(shape[axis % #shape + 1])
      add(x:take(flat), { "np.take(x, i)", x = x, i = flat })
      add(x:take(along, axis), { "np.take(x, i, axis)", x = x, i = along, axis = axis })

      local target, at =
        arrays.randomView(random, name, shape), { x.count - 1, x.count > 1 and 0 or nil }
      local values = arrays.randomView(random, name, { #at })
      local case = { "(x, np.put(x, i, v))[0]", x = target:clone(), i = at, v = values }
      add(target:put(at, values), case)

      shape[axis % #shape + 1] = random(4)
      local other = arrays.randomView(random, helper.pick(random, TYPES), shape)
      local list = { x, other, x }
      add(gpu.concat(list, axis), { "np.concatenate(list, axis)", list = list, axis = axis })
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      numpy.same(answer, results[place], ("case %d, %s"):format(place, cases[place][1]))
    end
  end)
end)
