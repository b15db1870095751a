local gpu = require "gpu"
local arrays = require "spec.support.arrays"
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"
local rows = require "spec.support.rows"
local tiles = require "spec.support.tiles"
local tuning = require "gpu.op.tuning"

local NAN = 0 / 0

describe("scan along an axis", function()
  local ctx, thorough = helper.context(), os.getenv "GPU_TEST_THOROUGH"

  local function digits(shape)
    return tiles
      .random(ctx, "i32", model.count(shape), "sum", helper.random(shape[1]))
      :reshape(shape)
  end

  local function checkSums(x, options)
    local list, expected = rows.contents(x), {}
    for _, row in ipairs(rows.positions(x.shape, options.axis)) do
      local sum = 0
      for _, position in ipairs(row) do
        local with = sum + list[position + 1]
        expected[position + 1], sum = options.exclusive and sum or with, with
      end
    end
    local label = ("{%s} along %d"):format(table.concat(x.shape, ", "), options.axis)
    helper.same(expected, (rows.contents(x:scan(options))), label)
  end

  it("scans the last axis by default, and takes a bare axis and Lua tables", function()
    local m = ctx:buffer("i32", { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.same({ { 1, 3, 6 }, { 4, 9, 15 } }, m:scan():toTable())
    assert.same({ { 1, 2, 3 }, { 5, 7, 9 } }, m:scan(0):toTable())
    assert.same({ { 1, 3 }, { 3, 7 } }, gpu.scan({ { 1, 2 }, { 3, 4 } }, { type = "i32" }))
    assert.same({ { 2 }, { 7 } }, m:slice(1, 1, 1):scan(0):toTable())
  end)

  it("is right for rows of every length, along either axis", function()
    local lengths = { 1, 2, 3, 5, 31, 32, 33, 100, 255, 256, 257, 1025, 4097, 20001 }
    for place, length in ipairs(lengths) do
      for _, count in ipairs { 2, math.ceil(9000 / length) + 2 } do
        checkSums(digits { length, count }, { axis = 0, exclusive = place % 2 == 0 })
        checkSums(digits { count, length }, { axis = 1, exclusive = place % 2 == 1 })
      end
    end
  end)

  it("cuts a row into parts when one workgroup's loop would be too long", function()
    local size = { threads = 8, items = 4, specializes = math.huge, enough = 0, wanted = 1 }
    tuning.with(ctx, { rowScanSize = size }, checkSums, digits { 2, 32 * 600 + 1 }, { axis = 1 })
  end)

  it("is right with the tiles of a GPU, in a shader for one width", function()
    local size = { threads = 256, items = 16, specializes = 0, enough = 3, wanted = 16 }
    tuning.with(ctx, { rowScanSize = size }, function()
      checkSums(digits { 3, 4100 }, { axis = 1 })
      if thorough then
        checkSums(digits { 200, 130 }, { axis = 0 })
      end
    end)
  end)

  it("reads and writes any view, in place too, and leaves the neighbours alone", function()
    local random, shape = helper.random(2), { 3, 700, 4 }
    for axis = 0, 2 do
      local x = rows.scattered(random, "i32", shape):write(digits(shape))
      local out, root = rows.scattered(random, "i32", shape)
      checkSums(x, { axis = axis, out = out })
      checkSums(x, { axis = axis, out = x, exclusive = true })
      out:fill(0)
      assert.equal(("\0"):rep(root.bytes), root:toBytes())
    end
    checkSums(digits({ 9 }):broadcast { 7, 9 }, { axis = 0 })
  end)

  it("agrees with NumPy on every type and operation", function()
    local random, cases = helper.random(1), {}
    for place, pair in ipairs(primitives.sample(tiles.typesAndOperations(ctx), 5)) do
      local axis = place % 2
      local x = tiles.random(ctx, pair[1], 3 * 1500, pair[2], random)
      x = x:reshape(axis == 0 and { 1500, 3 } or { 3, 1500 })
      local python = "UFUNCS[op].accumulate(x, axis, dtype=combined(x, op))"
      cases[place] = { python, x = x, op = pair[2], axis = axis }
    end
    for place, answer in ipairs(numpy.answers(cases, tiles.PYTHON)) do
      local case = cases[place]
      local label = case.op .. " of " .. case.x.type.name
      numpy.same(answer, case.x:scan { op = case.op, axis = case.axis }, label)
    end
  end)

  it("starts each exclusive row with the identity, and keeps NaN within its row", function()
    local m = ctx:buffer("f32", { { 3, NAN, 1 }, { 2, 5, 1 } })
    local least = m:scan({ op = "min", exclusive = true }):toTable()
    helper.same({ { math.huge, 3, NAN }, { math.huge, 2, 2 } }, least)
    local zeros = ctx:buffer("f32", { -1 / math.huge }):broadcast { 2, 2 }
    assert.equal(zeros:toBytes(), zeros:scan():toBytes())
    assert.equal(math.huge, 1 / zeros:scan({ exclusive = true }):item(1, 0))
  end)

  it("does not drift", function()
    local tenth, length = ctx:buffer("f32", { 0.1 }), 2 ^ 17
    for axis, shape in ipairs { { length, 2 }, { 2, length } } do
      local sums = ctx:empty("f32", shape):fill(0.1):scan(axis - 1)
      helper.near(length * tenth:item(), sums:item(-1, -1), 1e-6)
    end
  end)
end)

describe("cumsum and cumprod", function()
  local ctx = helper.context()

  it("agree with NumPy on random views, with and without an axis", function()
    local random, cases = helper.random(5), {}
    for place, name in ipairs(tiles.types(ctx, { "bool", "i8", "f16" })) do
      for turn, call in ipairs {
        "cumsum",
        (primitives.thorough() or place == 2) and "cumprod" or nil,
      } do
        local shape = { random(2, 3), random(2, 3), turn == 1 and random(3) or nil }
        local x = arrays.randomView(random, name, shape)
        -- NumPy rounds every step of f16, where we round each result once.
        local python = name == "f16" and "np.%s(x, %s, 'f4').astype('f2')" or "np.%s(x, %s)"
        local axis = random(-#shape, #shape - 1)
        cases[#cases + 1] = { python:format(call, "axis"), x = x, axis = axis, call = call }
        if place % 3 == 2 then
          cases[#cases + 1] = { python:format(call, "None"), x = x, call = call }
        end
      end
    end
    for _, axis in ipairs { 0, 1 } do
      local x = ctx:empty("i8", { 0, 3 })
      cases[#cases + 1] = { "np.cumsum(x, axis)", x = x, axis = axis, call = "cumsum" }
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      local case = cases[place]
      local result, name = gpu[case.call](case.x, case.axis), case.x.type.name
      numpy.same(answer, result, case.call .. " of " .. name, arrays.TOLERANCES[name])
    end
  end)

  it("widen, unless `out` has another type, and honour a length on the device", function()
    local x = ctx:buffer("u32", { 2 ^ 32 - 1, 2, 5 })
    assert.same({ 2 ^ 32 - 1, 2 ^ 32 + 1 }, x:counted(ctx:buffer("u32", { 2 })):cumsum():toTable())
    assert.same({ 2 ^ 32 - 1, 1, 6 }, x:cumsum({ out = x }):toTable())
  end)

  it("refuse what they cannot do, and make nothing", function()
    local m = ctx:zeros("f32", { 2, 3 })
    local points = ctx:zeros(gpu.struct("ScannedPoint", "vec2 at"), 4):counted(ctx:zeros("u32", 1))
    tiles.refuses(ctx, "argument", { gpu.cumsum, m, 2 }, "axis")
    tiles.refuses(ctx, "argument", { gpu.cumprod, m, { out = m } }, "out", "{6}")
    tiles.refuses(ctx, "argument", { gpu.cumsum, m, { out = ctx:zeros("i32", 6) } }, "i32", "f32")
    tiles.refuses(ctx, "unsupported", { gpu.cumsum, points:field "at" }, "cumsum", "trim")
    tiles.refuses(ctx, "unsupported", { gpu.scan, points:field "at" }, "scan", "trim")
  end)
end)
