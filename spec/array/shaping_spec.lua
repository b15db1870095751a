local arrays = require "spec.support.arrays"
local check = require "gpu.check"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local numpy = require "spec.support.numpy"

local THOROUGH = os.getenv "GPU_TEST_THOROUGH"
local MODES = { zero = "constant", clamp = "edge", wrap = "wrap", mirror = "symmetric" }

local function draw(random, count, low, high)
  return helper.sequence(count, function()
    return random(low, high)
  end)
end

-- Some distinct axes in a random order, of which half count from the end.
local function someAxes(random, rank, count)
  local left = helper.sequence(rank)
  return helper.sequence(count or random(rank), function()
    return table.remove(left, random(#left)) - rank * random(0, 1)
  end)
end

-- Each gives a call's arguments after `x`, and NumPy's form of it.
local VIEWS, COPIES = {}, {}

function VIEWS.squeeze(random, shape)
  local axis = random(#shape)
  axis = shape[axis] == 1 and axis - 1 or nil
  return { axis }, { axis and "np.squeeze(x, a)" or "np.squeeze(x)", a = axis }
end

function VIEWS.expandDims(random, shape)
  local count = random(2)
  local axes = someAxes(random, #shape + count, count)
  return { axes }, { "np.expand_dims(x, a)", a = axes }
end

function VIEWS.moveaxis(random, shape)
  local from = someAxes(random, #shape)
  local to = someAxes(random, #shape, #from)
  return { from, to }, { "np.moveaxis(x, a, b)", a = from, b = to }
end

function VIEWS.windows(random, shape)
  local count = random(#shape)
  local window = helper.sequence(count, function(place)
    return random(0, shape[#shape - count + place + 1])
  end)
  local step = draw(random, count, 1, 3)
  local python = "np.lib.stride_tricks.sliding_window_view(x, w, range(-len(w), 0))"
    .. "[(..., *(slice(None, None, s) for s in step), *[slice(None)] * len(w))]"
  return { window, { step = step } }, { python, w = window, step = step }
end

function COPIES.flip(random, shape)
  local axes = random(3) > 1 and someAxes(random, #shape) or nil
  return { { axis = axes } }, { axes and "np.flip(x, a)" or "np.flip(x)", a = axes }
end

function COPIES.roll(random, shape)
  local axes = random(3) > 1 and draw(random, random(3), -#shape, #shape - 1) or nil
  local shift = axes and random(2) == 1 and draw(random, #axes, -9, 9) or random(-20, 20)
  return { shift, { axis = axes } }, {
    axes and "np.roll(x, s, a)" or "np.roll(x, s)",
    s = shift,
    a = axes,
  }
end

function COPIES.tile(random)
  local repeats = draw(random, random(3), random(5) > 1 and 1 or 0, 3)
  return { repeats, {} }, { "np.tile(x, r)", r = repeats }
end

function COPIES.repeatEach(random, shape)
  local axis = random(3) > 1 and random(-#shape, #shape - 1) or nil
  local length = axis and shape[axis % #shape + 1] or model.count(shape)
  local form = length > 0 and random(3) or 1
  local repeats = form == 1 and random(0, 3) or draw(random, length, 0, 3)
  repeats = form == 3 and helper.context():buffer("i32", repeats) or repeats
  return { repeats, { axis = axis } }, {
    axis and "np.repeat(x, r, a)" or "np.repeat(x, r)",
    r = repeats,
    a = axis,
  }
end

for _, name in ipairs { "tril", "triu" } do
  COPIES[name] = function(random)
    local k = random(-3, 3)
    return { k, {} }, { "np." .. name .. "(x, k)", k = k }
  end
end

function COPIES.pad(random, shape)
  local edge = model.count(shape) > 0 and helper.pick(random, { "zero", "clamp", "wrap", "mirror" })
    or "zero"
  local widths = helper.pick(random, {
    random(0, 2),
    draw(random, 2, 0, 3),
    helper.sequence(#shape, function()
      return draw(random, 2, 0, 11)
    end),
  })
  return { widths, { edge = edge } }, { "np.pad(x, w, m)", w = widths, m = MODES[edge] }
end

describe("shaping", function()
  local ctx
  setup(function()
    ctx = helper.context()
  end)

  local function compare(cases, results)
    for place, answer in ipairs(numpy.answers(cases)) do
      numpy.same(answer, results[place], ("case %d, %s"):format(place, cases[place][1]))
    end
  end

  -- One in eight is empty.
  local function randomInput(random, rank, typeName)
    local shape = model.randomShape(random, rank, 5)
    local x = arrays.randomView(random, typeName or helper.pick(random, arrays.TYPES), shape)
    return random(8) == 1 and x:slice(random(rank) - 1, 0, 0) or x
  end

  it("gives NumPy's views, which copy nothing", function()
    local random, cases, results = helper.random(31), {}, {}
    for _, name in ipairs(check.sortedKeys(VIEWS)) do
      for _ = 1, 25 do
        local x = randomInput(random, random(4))
        local arguments, case = VIEWS[name](random, x.shape)
        case.x, cases[#cases + 1] = x, case
        results[#cases] = x[name](x, helper.unpack(arguments))
        assert.equal(1, x:borrowers())
      end
    end
    compare(cases, results)
  end)

  for seed, name in ipairs(check.sortedKeys(COPIES)) do
    it("gives NumPy's " .. name .. ", also in a strided out #shaders", function()
      local random, cases, results = helper.random(seed), {}, {}
      for trial = 1, THOROUGH and 100 or name == "pad" and 12 or 6 do
        local x = randomInput(random, random(3))
        local arguments, case = COPIES[name](random, x.shape)
        local result = x[name](x, helper.unpack(arguments))
        if trial % 3 == 0 and result.count > 0 then
          result = arrays.randomView(random, x.type.name, result.shape)
          arguments[#arguments].out = result
          assert.equal(result, x[name](x, helper.unpack(arguments)))
        end
        case.x, cases[trial], results[trial] = x, case, result
      end
      compare(cases, results)
    end)
  end

  it("stacks, unstacks and makes grids as NumPy does #shaders", function()
    local random, cases, results = helper.random(8), {}, {}
    local function add(result, case)
      cases[#cases + 1], results[#cases + 1] = case, result
    end
    for _ = 1, THOROUGH and 40 or 4 do
      local x = randomInput(random, random(2, 3))
      local list, axis = { x, x:onesLike { type = "i8" }, x }, random(-#x.shape - 1, #x.shape)
      add(gpu.stack(list, axis), { "np.stack(list, axis)", list = list, axis = axis })
      axis = random(-#x.shape, #x.shape - 1)
      local parts = x:unstack(axis)
      assert.equal(x.shape[axis % #x.shape + 1], #parts)
      for place, part in ipairs(parts) do
        add(part, { "np.moveaxis(x, axis, 0)[place]", x = x, axis = axis, place = place - 1 })
      end
      list = helper.sequence(random(3), function()
        return randomInput(random, random(2))
      end)
      local order = helper.pick(random, { "xy", "ij" })
      for place, grid in ipairs { gpu.meshgrid(list, { indexing = order }) } do
        add(grid, { "np.meshgrid(*list, indexing=o)[p]", list = list, o = order, p = place - 1 })
      end
    end
    compare(cases, results)
  end)

  it("moves vectors, structs and wide elements whole", function()
    local wide, Pair = gpu.opaque(1000), gpu.struct("ShapedPair", "u8 a; f32 b")
    for t, items in pairs {
      [wide] = { ("a"):rep(1000), ("b"):rep(1000), ("\0"):rep(1000) },
      [Pair] = { { a = 1, b = 2 }, { a = 3, b = 4 }, { a = 0, b = 0 } },
      vec3 = { { 1, 2, 3 }, { 4, 5, 6 }, { 0, 0, 0 } },
    } do
      local a, b, zero = helper.unpack(items)
      local x = ctx:buffer(t, { a, b })
      assert.same({ b, a }, x:flip():toTable())
      assert.same({ b, a, b, b }, x:pad(1, { value = b }):toTable())
      assert.same({ { a, zero }, { a, b } }, x:tril():toTable())
      assert.same({ zero, zero }, x:zerosLike():toTable())
      assert.same({ b, b }, x:fullLike(b):toTable())
    end
  end)

  it("covers many workgroups, and runs in a graph", function()
    local x = ctx:zeros("u32", { 301, 257 })
    local graph, result = ctx:record(function()
      return x:pad({ { 2, 0 }, { 0, 3 } }, { value = 7 }):roll(5, 1)
    end)
    ctx:random("u32", x.shape, { seed = 1, out = x })
    graph:replay()
    local python = "np.roll(np.pad(x, ((2, 0), (0, 3)), constant_values=7), 5, 1)"
    compare({ { python, x = x } }, { result })
  end)

  it("takes Lua tables", function()
    assert.same({ 3, 2, 1 }, gpu.flip { 1, 2, 3 })
    assert.same({ { 1, 0 }, { 3, 4 } }, gpu.tril { { 1, 2 }, { 3, 4 } })
  end)

  it("says what is wrong", function()
    local x = ctx:zeros("f32", { 2, 3 })
    local counted = ctx:zeros("f32", 4):counted(ctx:buffer("u32", { 2 }))
    for code, expected in pairs {
      ["x:squeeze(1)"] = { "argument", "axis 1 of the shape {2, 3}" },
      ["x:expandDims { 0, 0 }"] = { "argument", "axis 0 twice" },
      ["x:expandDims { 0, 1, 2, 3, 4, 5, 6 }"] = { "argument", "rank 9" },
      ["x:moveaxis(0, 2)"] = { "argument", "destination", "-2 to 1" },
      ["x:moveaxis({ 0, 1 }, 0)"] = { "argument", "source names 2" },
      ["x:windows(4)"] = { "argument", "{4}", "{2, 3}" },
      ["x:windows(2, { step = 0 })"] = { "argument", "step" },
      ["x:windows(2):fill(1)"] = { "overlap" },
      ["x:flip { out = x }"] = { "overlap", "out" },
      ["x:roll(0.5)"] = { "argument", "shift" },
      ["x:roll({ 1, 2, 3 }, { 0, 1 })"] = { "argument", "shift has 3" },
      ["x:tile(-1)"] = { "argument", "repeats" },
      ["x:tile { 2 ^ 31, 2 }"] = { "argument", "limit" },
      ["x:repeatEach({ 1, 2 }, 1)"] = { "argument", "repeats", "{3}" },
      ["x:repeatEach({ 1, -1 }, 0)"] = { "argument", "repeats" },
      ["x:repeatEach(x.context:buffer('i8', { 3, -1 }), 0)"] = { "argument", "at least 0" },
      ["x:repeatEach(x)"] = { "argument", "repeats", "astype" },
      ["x:pad { 1, 2, 3 }"] = { "argument", "widths" },
      ["x:pad { { 1, 1 }, { 1, -1 } }"] = { "argument", "widths[2][2]" },
      ["x:pad(1, { edge = 'reflect' })"] = { "argument", "mirror" },
      ["x:pad(1, { edge = 'wrap', value = 1 })"] = { "argument", "value" },
      ["x:slice(0, 0, 0):pad(1, { edge = 'clamp' })"] = { "argument", "empty" },
      ["gpu.stack { x, x:transpose() }"] = { "argument", "list[2]", "{3, 2}" },
      ["gpu.stack {}"] = { "argument", "at least one" },
      ["gpu.meshgrid({ x }, { indexing = 'yx' })"] = { "argument", "indexing" },
      ["gpu.stack { counted }"] = { "unsupported", "trim" },
      ["counted:flip()"] = { "unsupported", "trim" },
      ["counted:windows(2)"] = { "unsupported", "trim" },
      ["x:transpose():reshape { 6 }"] = { "argument", "clone" },
      ["x:band(1)"] = { "argument", "astype" },
      ["x:take(x)"] = { "argument", "astype" },
      ["x:flip { out = x:zerosLike { type = 'i32' } }"] = { "argument", "astype" },
      ["x:write(x:zerosLike { type = 'i32' })"] = { "argument", "astype" },
    } do
      helper.raises(expected[1], function()
        helper.load("local gpu, x, counted = ... return " .. code)(gpu, x, counted)
      end, helper.unpack(expected, 2))
    end
  end)
end)
