local arrays = require "spec.support.arrays"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

local NAN, INFINITY, NOWHERE = 0 / 0, math.huge, 2 ^ 32 - 1

local function total(list, count)
  return tiles.sums(list)[count or #list] or 0
end

local function isFloat(name)
  return name:find "^f"
end

local function firstLeast(list, count)
  local best
  for place = 1, count or #list do
    best = (not best or list[place] < list[best]) and place or best
  end
  return best and best - 1 or NOWHERE
end

describe("reduce, argmin and argmax", function()
  local ctx, thorough = helper.context(), primitives.thorough()

  -- Tiles of a GPU's size and of a CPU's, on few multiprocessors so that threads take several.
  local function onEachFamily(fn)
    local families = thorough and { "gpu", "cpu", "nvidia" } or { "cpu", "nvidia" }
    for _, family in ipairs(primitives.sample(families, 2)) do
      tuning.with(ctx, { family = family, processors = 2 }, fn, family)
    end
  end

  it("are right around the edges of vectors, tiles and passes #subgroups", function()
    local random = helper.random(1)
    local values = helper.sequence(2 ^ 17 + 1, function(position)
      return random(0, 999) + math.floor((2 ^ 17 - position) / 4)
    end)
    local x, sums = ctx:buffer("u32", values), tiles.sums(values)
    onEachFamily(function(family)
      for power = 0, 17 do
        for count = math.floor(2 ^ power) - 1, 2 ^ power + 1 do
          local view, label = x:slice(0, 0, count), ("%s at %d"):format(family, count)
          helper.same((sums[count] or 0) % 2 ^ 32, view:reduce("sum"):item(), label)
          helper.same(firstLeast(values, count), view:argmin():item(), label)
        end
      end
    end)
  end)
  primitives.atEachSubgroupSize "spec/primitives/reduce_spec.lua"

  it("find the first least element of sorted, reversed, constant and few-valued data", function()
    local random = helper.random(2)
    for _, expression in ipairs { "i", "50000 - i", "4294967295", "random(3, 5)" } do
      local element =
        helper.load("local random = ... return function(i) return " .. expression .. " end")
      local values = helper.sequence(50000, element(random))
      onEachFamily(function()
        helper.same(firstLeast(values), ctx:buffer("u32", values):argmin():item(), expression)
      end)
    end
  end)

  it("give NumPy's answer for each type and operation", function()
    local random, cases, results = helper.random(3), {}, {}
    for place, pair in ipairs(primitives.sample(tiles.typesAndOperations(ctx), 5)) do
      local x = tiles.random(ctx, pair[1], 3001, pair[2], random)
      cases[place] = { "UFUNCS[op].reduce(x, dtype=combined(x, op))", x = x, op = pair[2] }
      results[place] = x:reduce(pair[2])
    end
    for _, name in ipairs(primitives.sample(tiles.types(ctx, { "i8" }), 5, 2)) do
      for op, method in pairs { min = "argmin", max = "argmax" } do
        local x = tiles.random(ctx, name, 3001, op, random)
        table.insert(cases, { "np.uint32(getattr(x, method)())", x = x, method = method })
        table.insert(results, x[method](x))
      end
    end
    for place, answer in ipairs(numpy.answers(cases, tiles.PYTHON)) do
      local case = cases[place]
      numpy.same(answer, results[place], case.x.type.name .. " " .. (case.op or case.method))
    end
  end)

  it("give NumPy's answer along each axis of tall, wide and strided views", function()
    local random, views, cases, results = helper.random(4), {}, {}, {}
    local shapes = thorough and { { 5000, 3 }, { 3, 5000 }, { 8, 2052 }, { 1, 77 }, { 6, 40, 12 } }
      or {}
    for place, shape in ipairs { { 2052, 8 }, helper.unpack(shapes) } do
      views[place] = ctx:buffer(
        "i32",
        helper.nested(shape, function()
          return random(-99, 99)
        end)
      )
    end
    table.insert(views, views[1]:transpose())
    views[#views + 1] = thorough and views[1]:at(0, 1):broadcast { 3, 700, 8 } or nil
    for _ = 1, thorough and 12 or 1 do
      local shape = helper.sequence(thorough and random(4) or 3, function()
        return random(2, 9)
      end)
      table.insert(views, arrays.randomView(random, "i32", shape))
    end
    for _, x in ipairs(primitives.sample(views, 6)) do
      for axis = -1, #x.shape - 1 do
        local options = { axis = axis >= 0 and axis or nil, keep = random(2) == 1 }
        local python =
          "(x.sum(axis, 'i4', keepdims=keep), x.argmax(axis, keepdims=keep).astype('u4'))"
        python = options.axis and python or python:gsub("axis", "None")
        table.insert(cases, { python, x = x, axis = axis, keep = options.keep })
        table.insert(results, { x:reduce("sum", options), x:argmax(options) })
      end
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      local label = ("%s along %d"):format(tostring(cases[place].x), cases[place].axis)
      numpy.same(answer[1], results[place][1], "the sum of " .. label)
      numpy.same(answer[2], results[place][2], "argmax of " .. label)
    end
  end)

  it("read views at any offset, and leave the neighbours of `out` alone", function()
    for _, name in ipairs(thorough and { "u8", "f16", "u64" } or { "u8" }) do
      local values = helper.sequence(90, function(position)
        return position % 7
      end)
      local x, out = ctx:buffer(name, values), ctx:buffer(name, { 9, 9, 9 })
      for _, first in ipairs { 1, 3, 17 } do
        local middle = out:slice(0, 1, 1)
        assert.equal(middle, x:slice(0, first, 50):reduce("sum", { out = middle }))
        assert.same({ 9, total(values, first + 50) - total(values, first), 9 }, out:toTable())
      end
    end
    local grid, columns = ctx:zeros("i32", { 2, 2 }), ctx:buffer("i32", { { 1, 2 }, { 3, 4 } })
    columns:reduce("sum", { axis = -2, out = grid:at(1, 1) })
    assert.same({ { 0, 4 }, { 0, 6 } }, grid:toTable())
  end)

  it("give the identity of nothing", function()
    local none = ctx:empty("i8", 0)
    for op, identity in pairs { sum = 0, product = 1, min = 127, max = -128 } do
      assert.equal(identity, none:reduce(op):item())
    end
    local hollow = ctx:empty("f32", { 5, 0, 5 })
    assert.equal(INFINITY, hollow:reduce("min"):item())
    assert.equal(NOWHERE, hollow:argmax():item())
    assert.same({ 0, 5 }, hollow:reduce("sum", 0).shape)
    helper.same(ctx:zeros("f32", { 5, 5 }):toTable(), hollow:reduce("sum", 1):toTable())
  end)

  it("let NaN win, and keep infinities", function()
    for _, name in
      ipairs(primitives.sample(tiles.filter(tiles.types(ctx, { "f32" }), isFloat), 2, 2))
    do
      local x = ctx:buffer(name, { 3, NAN, 1, 5, -NAN })
      helper.same({ NAN, NAN }, { x:reduce("min"):item(), x:reduce("max"):item() }, name)
      assert.same({ 1, 1 }, { x:argmin():item(), x:argmax():item() })
      assert.equal(0, ctx:buffer(name, { 0, -1 / INFINITY }):argmin():item())
      local long = ctx:empty(name, 70000):fill(INFINITY)
      assert.same({ INFINITY, 0 }, { long:reduce("sum"):item(), long:argmin():item() })
      long:write({ NAN, NAN }, 60001)
      helper.same({ NAN, 60001 }, { long:reduce("max"):item(), long:argmin():item() }, name)
    end
  end)

  it("sum in the type of `out`, and wrap", function()
    local x = ctx:buffer("u32", { 2 ^ 32 - 1, 2 ^ 32 - 1, 5 })
    assert.equal(3, x:reduce("sum"):item())
    assert.equal(2 ^ 33 + 3, x:reduce("sum", { out = ctx:empty("u64", 1) }):item())
    local halves = ctx:empty("f16", 40000):fill(0.25)
    assert.equal(10000, halves:reduce("sum", { out = ctx:empty("f16", 1) }):item())
  end)

  it("sum floats without drift, to the same bits on every run", function()
    local tenth = ctx:buffer("f32", { 0.1 })
    assert.equal(2 ^ 25, ctx:buffer("f32", { 1 }):broadcast({ 2 ^ 25 }):reduce("sum"):item())
    helper.near(tenth:item() * 3e6, tenth:broadcast({ 3e6 }):reduce("sum"):item(), 2 ^ -22)
    local random = helper.random(5)
    local values = helper.sequence(100000, function()
      return (random() - 0.5) * 2 ^ random(20)
    end)
    local x = ctx:buffer("f32", values)
    local first = x:reduce("sum"):toBytes()
    for _ = 1, thorough and 200 or 5 do
      assert.equal(first, x:reduce("sum"):toBytes())
    end
  end)

  it("cut no long loop short", function()
    local wide = ctx:empty("u32", { 2, 1000000 }):fill(3)
    assert.same({ 3000000, 3000000 }, wide:reduce("sum", 1):toTable())
    local tall = wide:reshape { 1000000, 2 }
    assert.same({ 3000000, 3000000 }, tall:reduce("sum", 0):toTable())
    -- Were a thread's share not bounded, these few threads would each take 78,125 tiles.
    tuning.with(ctx, { family = "cpu", processors = 1, threads = 2 }, function()
      assert.equal(3 * 1250000, tall:reshape({ -1 }):slice(0, 0, 1250000):reduce("sum"):item())
    end)
  end)

  it("pass the device's limit on groups", function()
    local rows = ctx:kernel("out u32 y", "y = i;"):launch { 65535 * 2 + 1, 2 }
    local sums = tuning.with(ctx, { threads = 1 }, gpu.reduce, rows, "sum", 1)
    helper.same(
      helper.sequence(sums.count, function(row)
        return 4 * row + 1
      end),
      sums:toTable()
    )
  end)

  it("take a counted view's length when they run", function()
    local values = helper.sequence(70000, function(position)
      return 70000 - position
    end)
    local counter = ctx:zeros("u32", 1)
    local x = ctx:buffer("u32", values):counted(counter)
    local graph, sum, least, stepped = ctx:record(function()
      return x:reduce "sum", x:argmin(), x:slice(0, 2, nil, 3):argmin()
    end)
    for _, length in ipairs { 0, 1, 2, 3, 1001, 69999, 70000, 2 ^ 32 - 1, 5 } do
      counter:write { length }
      graph:replay()
      length = math.min(length, 70000)
      assert.same(
        { total(values, length), firstLeast(values, length) },
        { sum:item(), least:item() }
      )
      assert.equal(length > 2 and math.floor(length / 3) - 1 or NOWHERE, stepped:item())
    end
  end)

  it("take a vector member of a counted struct", function()
    local Spot = gpu.struct("ReducedSpot", "ivec2 at; i32 weight")
    local spots = ctx:buffer(
      Spot,
      helper.sequence(9, function(place)
        return { at = { place, 10 * place }, weight = -1 }
      end)
    )
    local at = spots:counted(ctx:buffer("u32", { 4 })):field "at"
    assert.same({ 6, 60 }, at:reduce("sum", 0):toTable())
    assert.same({ 66, 7 }, { at:reduce("sum"):item(), at:argmax():item() })
    tiles.refuses(ctx, "unsupported", { gpu.reduce, at, "sum", 1 }, "counted")
  end)

  it("are right past 2^30 elements and 4 GiB #slow", function()
    local info = ctx:info()
    if info.limits.allocationBytes < 2 ^ 33 or info.memory < 2 ^ 34 then
      helper.skip(info.name .. " cannot hold a buffer of more than 4 GiB")
    end
    local own, count = helper.freshContext(), 2 ^ 30 + 2 ^ 20
    local x = own:kernel("out u32 y", "y = i;"):launch(count)
    assert.equal(count / 2, x:reduce("sum", { out = own:empty("u64", 1) }):item() / (count - 1))
    assert.equal(count - 1, x:argmax():item())
    assert.same({ count - 2, count - 1 }, x:reshape({ -1, 2 }):reduce("max", 0):toTable())
    assert.equal(count - 1, x:reshape({ -1, 2 }):reduce("max", 1):item(count / 2 - 1))
    x:close()
    local bytes = own:empty("u8", 2 ^ 32 - 1):fill(1)
    bytes:write({ 0 }, 2 ^ 32 - 2)
    assert.same({ 2 ^ 32 - 2, 2 ^ 32 - 2 }, { bytes:reduce("sum"):item(), bytes:argmin():item() })
  end)

  it("notice each change to a call that has been repeated", function()
    local x, out = ctx:buffer("u32", { 1, 2, 3, 4 }), ctx:zeros("u32", 1)
    local function after(...)
      for _ = 1, 3 do
        assert.equal(10, x:reduce("sum", { out = out }):item())
      end
      return gpu.reduce(...)
    end
    assert.equal(3, after(x:slice(0, 0, 2), "sum", { out = out }):item())
    assert.equal(4, after(x, "max", { out = out }):item())
    assert.is_false(rawequal(out, after(x, "sum")))
    tiles.refuses(ctx, "overlap", { after, x, "sum", { out = x:slice(0, 3) } })
    tiles.refuses(ctx, "argument", { after, x, "sum", { out = out, axis = 1 } })
    out:close()
    tiles.refuses(ctx, "closed", { gpu.reduce, x, "sum", { out = out } }, "out")
  end)

  it("refuse bad arguments, and change nothing", function()
    local x, kept = ctx:buffer("f32", { { 1, 2 }, { 3, 4 } }), ctx:buffer("i32", { 7 })
    local closed, foreign = ctx:zeros("f32", 1), helper.freshContext():zeros("f32", 1)
    closed:close()
    local function refuses(code, options, ...)
      tiles.refuses(ctx, code, { gpu.reduce, x, "sum", options }, ...)
    end
    tiles.refuses(ctx, "argument", { gpu.reduce, x, "mean" }, "op", "mean", "product")
    tiles.refuses(ctx, "argument", { gpu.reduce, x }, "op", "nil")
    tiles.refuses(ctx, "argument", { gpu.reduce, 5, "sum" }, "x")
    tiles.refuses(ctx, "argument", { gpu.argmin, ctx:zeros("vec2", 3) }, "scalar", "vec2")
    tiles.refuses(ctx, "argument", { gpu.argmin, x, { out = kept } }, "u32", "i32")
    tiles.refuses(ctx, "argument", { gpu.reduce, x, "min", { out = kept } }, "f32", "i32")
    tiles.refuses(ctx, "closed", { gpu.argmax, closed })
    refuses("argument", 2, "axis", "-2 to 1")
    refuses("argument", { axis = 0.5 }, "axis")
    refuses("argument", { keepdims = true }, "keepdims", "keep")
    refuses("argument", { type = "f32" }, "type")
    refuses("argument", "0", "options")
    refuses("argument", { out = kept }, "i32", "f32")
    refuses("argument", { out = { 0 } }, "out")
    refuses("argument", { axis = 0, out = ctx:zeros("f32", 3) }, "{2}", "{3}")
    refuses("closed", { out = closed })
    refuses("foreign", { out = foreign })
    refuses("overlap", { axis = 0, out = x:at(0, 1) }, "out")
    refuses("overlap", { out = x:at(0, 1):slice(0, 1) }, "out")
    refuses("overlap", { axis = 0, out = ctx:zeros("f32", 1):broadcast { 2 } }, "out")
    local counter = ctx:buffer("u32", { 1 })
    tiles.refuses(
      ctx,
      "overlap",
      { gpu.argmin, kept:counted(counter), { out = counter } },
      "counter"
    )
    assert.same({ { { 1, 2 }, { 3, 4 } }, { 7 } }, { x:toTable(), kept:toTable() })
  end)
end)

describe("argminByKey", function()
  local ctx = helper.context()

  it("finds the least key, and the least value among its equals", function()
    local random, best = helper.random(6), { key = NOWHERE }
    local list = helper.sequence(20000, function()
      local pair = { key = random(2 ^ 31, 2 ^ 31 + 50), value = 2 * random(2 ^ 31 - 1) }
      local wins = pair.key < best.key or pair.key == best.key and pair.value < best.value
      best = wins and pair or best
      return pair
    end)
    assert.same(best, ctx:buffer(gpu.KeyValue, list):argminByKey():item())
  end)

  it("takes counted, strided and empty views", function()
    local x = ctx:buffer("u32", { 5, 1, 0, 0, 4, 9, 0, 0, 3, 2 }):reinterpret(gpu.KeyValue)
    local two = x:slice(0, 0, nil, 2):counted(ctx:buffer("u32", { 2 }))
    assert.same({ key = 4, value = 9 }, two:argminByKey():item())
    assert.same({ key = NOWHERE, value = NOWHERE }, x:slice(0, 0, 0):argminByKey():item())
  end)

  it("takes the caller's memory at an address that 8 does not divide", function()
    helper.needFeature "hostImport"
    local ffi = helper.needFfi()
    local words = ffi.new("uint32_t[8]", 0, 5, 1, 0, 0, 4, 9)
    local x = ctx:wrap(gpu.KeyValue, ffi.cast("void *", words + 1), 3)
    assert.same({ key = 4, value = 9 }, x:slice(0, 0, 2, 2):argminByKey():item())
    x:close()
    assert.equal(5, words[1])
  end)

  it("refuses other types, ranks and options", function()
    local square = ctx:zeros(gpu.KeyValue, { 2, 2 })
    tiles.refuses(ctx, "argument", { gpu.argminByKey, ctx:zeros("u64", 2) }, "KeyValue", "u64")
    tiles.refuses(ctx, "argument", { gpu.argminByKey, square }, "rank 1", "{2, 2}")
    tiles.refuses(ctx, "argument", { gpu.argminByKey, square:at(0, 0), { axis = 0 } }, "axis")
  end)
end)
