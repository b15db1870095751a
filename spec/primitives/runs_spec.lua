local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"
local primitives = require "spec.support.primitives"
local tiles = require "spec.support.tiles"

local NAN, INFINITY = 0 / 0, math.huge

local function tables(keys, values)
  return { keys:toTable(), values:toTable() }
end

-- Runs of a few elements, and now and then one that spans tiles.
local function unevenKeys(count, random)
  local key, left = 0, 0
  return helper.sequence(count, function()
    if left == 0 then
      key, left = (key + random(99)) % 100, random(20) == 1 and random(900) or random(6)
    end
    left = left - 1
    return key
  end)
end

describe("runs:", function()
  local ctx

  before_each(function()
    ctx = helper.context()
  end)

  describe("runLengthEncode", function()
    it("gives each adjacent run's value and length, both counted", function()
      local values, lengths = ctx:buffer("u32", { 7, 7, 2, 7, 7, 7 }):runLengthEncode()
      assert.same({ { 7, 2, 7 }, { 2, 1, 3 } }, tables(values, lengths))
      assert.same({ 6, 6, "u32" }, { values.count, lengths.count, lengths.type.name })
      values:close()
      assert.equal(3, #lengths)
    end)

    it("sees a difference in any byte of every type", function()
      for _, name in ipairs(tiles.types(ctx, { "i64" })) do
        local size, elements, expected = gpu.type(name).size, {}, {}
        for byte = 1, size do
          elements[byte] = (("\0"):rep(byte - 1) .. "\1" .. ("\0"):rep(size - byte)):rep(byte * 10)
            .. ("\0"):rep(size)
          expected[2 * byte - 1], expected[2 * byte] = byte * 10, 1
        end
        local x = ctx:buffer(name, table.concat(elements))
        local values, lengths = x:runLengthEncode()
        assert.same(expected, lengths:toTable(), name)
        assert.equal(elements[1]:sub(1, size), values:toBytes():sub(1, size), name)
      end
    end)

    it("finds floats equal as a sort does: both zeros, and all NaNs", function()
      local list = { 0, -1 / INFINITY, 1, -1, INFINITY, NAN, -NAN, NAN, -INFINITY }
      for _, name in ipairs(tiles.types(ctx, { "f32" })) do
        if name:find "^f" then
          local expected = { { 0, 1, -1, INFINITY, NAN, -INFINITY }, { 2, 1, 1, 1, 3, 1 } }
          helper.same(expected, tables(ctx:buffer(name, list):runLengthEncode()), name)
        end
      end
    end)

    it("finds every true equal", function()
      local x = ctx:buffer("u8", { 1, 2, 0 }):reinterpret "bool"
      assert.same({ { true, false }, { 2, 1 } }, tables(x:runLengthEncode()))
    end)
  end)

  describe("reduceByKey", function()
    it("agrees with NumPy on every type", function()
      local random, cases = helper.random(4), {}
      local keys = ctx:buffer("u32", unevenKeys(primitives.thorough() and 40000 or 200, random))
      for place, pair in ipairs(tiles.typesAndOperations(ctx)) do
        local values = tiles.random(ctx, pair[1], keys.count, pair[2], random)
        cases[place] = { "by_key(keys, values, op)", keys = keys, values = values, op = pair[2] }
      end
      local definitions = tiles.PYTHON
        .. [=[
def by_key(keys, values, op):
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    return keys[starts], UFUNCS[op].reduceat(values, starts, dtype=combined(values, op))
]=]
      for place, answer in ipairs(numpy.answers(cases, definitions)) do
        local case = cases[place]
        local runKeys, combined = keys:reduceByKey(case.values, case.op)
        local label = case.op .. " of " .. case.values.type.name
        assert.equal(answer[2].type, combined.type, label)
        helper.same(answer[1]:toTable(), runKeys:toTable(), label)
        assert(answer[2]:toBytes() == combined:toBytes(), label)
      end
    end)

    it("keeps NaN and infinities within their own runs", function()
      local keys = ctx:buffer("u32", { 1, 1, 2, 3, 3, 4 })
      local values = ctx:buffer("f32", { 1, NAN, 2, INFINITY, 3, 4 })
      helper.same({ NAN, 2, INFINITY, 4 }, tables(keys:reduceByKey(values, "sum"))[2])
    end)

    it("sums in the type of `outValues`", function()
      local keys, values = ctx:buffer("u32", { 1, 1 }), ctx:buffer("u32", { 2 ^ 32 - 1, 2 })
      assert.same({ { 1 }, { 1 } }, tables(keys:reduceByKey(values, "sum")))
      local options = { outValues = ctx:empty("u64", 2) }
      assert.same({ { 1 }, { 2 ^ 32 + 1 } }, tables(keys:reduceByKey(values, "sum", options)))
    end)

    it("does not drift in a long run, and gives the same bits every time", function()
      local count = primitives.thorough() and 2 ^ 25 or 2 ^ 18
      local keys, values = ctx:zeros("u32", count), ctx:empty("f32", count):fill(0.1)
      local first = tables(keys:reduceByKey(values, "sum"))
      helper.near({ { 0 }, { count * values:item(0) } }, first, 1e-6)
      for _ = 1, 5 do
        assert.same(
          first,
          ctx:scope(function()
            return tables(keys:reduceByKey(values, "sum"))
          end)
        )
      end
    end)

    it("reads and writes any view, and leaves the neighbours alone", function()
      local keys, values, list = unevenKeys(1500, helper.random(5)), helper.sequence(1500), {}
      for place, key in ipairs(keys) do
        list[place] = { key = key, value = values[place] }
      end
      local wantedKeys, sums = tiles.runs(keys, values)
      local expected = helper.sequence(1501, function(place)
        return { key = wantedKeys[place] or 0, value = sums[place] or 0 }
      end)
      local x, whole = ctx:buffer(gpu.KeyValue, list), ctx:zeros(gpu.KeyValue, 1501)
      local out = whole:slice(0, 1)
      local options = { out = out:field "key", outValues = out:field "value" }
      x:field("key"):reduceByKey(x:field "value", "sum", options)
      helper.same(expected, whole:toTable())
    end)

    it("takes the least of the lengths on the device", function()
      local keys = ctx:buffer("u32", { 1, 1, 2, 2, 2, 3 }):counted(ctx:buffer("u32", { 5 }))
      local values = ctx:buffer("u32", { 1, 2, 3, 4, 5, 6 }):counted(ctx:buffer("u32", { 4 }))
      assert.same({ { 1, 2 }, { 3, 7 } }, tables(keys:reduceByKey(values, "sum")))
    end)
  end)

  it("take and return Lua tables", function()
    helper.needFeature "f64"
    assert.same({ { 1.5, 2 }, { 2, 1 } }, { gpu.runLengthEncode { 1.5, 1.5, 2 } })
    assert.same({ { 1, 2 }, { 0.5, 3 } }, { gpu.reduceByKey({ 1, 1, 2 }, { 0.5, 2, 3 }, "min") })
    assert.same({ {}, {} }, { gpu.runLengthEncode {} })
  end)

  it("refuse what they cannot do, and make nothing", function()
    local x, y, out = ctx:zeros("u32", 4), ctx:zeros("u32", 4), ctx:zeros("u32", 4)
    local encode, reduce = gpu.runLengthEncode, gpu.reduceByKey
    tiles.refuses(ctx, "argument", { encode, x:reshape { 2, 2 } }, "rank 1")
    tiles.refuses(ctx, "argument", { encode, ctx:zeros(gpu.KeyValue, 4) }, "scalar", "KeyValue")
    tiles.refuses(ctx, "argument", { encode, x, { outValues = out } }, "outValues", "outLengths")
    tiles.refuses(
      ctx,
      "argument",
      { encode, x, { outLengths = ctx:zeros("i32", 4) } },
      "u32",
      "i32"
    )
    tiles.refuses(ctx, "overlap", { encode, x, { out = x } }, "out")
    tiles.refuses(ctx, "overlap", { encode, x, { out = out, outLengths = out } }, "outLengths")
    tiles.refuses(ctx, "argument", { reduce, x, y }, "op")
    tiles.refuses(ctx, "argument", { reduce, x, 5, "sum" }, "values")
    tiles.refuses(
      ctx,
      "argument",
      { reduce, x, ctx:zeros("u32", 3), "sum" },
      "values",
      "{4}",
      "{3}"
    )
    tiles.refuses(ctx, "overlap", { reduce, x, y, "sum", { outValues = y } }, "outValues")
    tiles.refuses(ctx, "overlap", { reduce, x, y, "sum", { out = y } }, "values")
  end)
end)
