local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("a future", function()
  local ctx

  setup(function()
    ctx = helper.context()
  end)

  -- The deadline only turns a hang into a failure.
  local function poll(future)
    local deadline = os.time() + 120
    while not future:ready() do
      assert(os.time() < deadline, "polling made no progress")
    end
  end

  it("holds the contents at its point in the order", function()
    local x = ctx:buffer("i32", { 1, -2, 3 })
    local before = x:readAsync()
    local after = x:fill(7):readAsync()
    x:fill(8)
    assert.same({ 7, 7, 7 }, after:wait())
    assert.same({ 1, -2, 3 }, before:wait())
  end)

  it("holds the contents of pinned memory at that point too", function()
    local x = ctx:pinned("u32", 2):fill(1)
    local future = x:readAsync()
    x:fill(2)
    ctx:synchronize()
    assert.same({ 1, 1 }, future:wait())
  end)

  it("gives the same table as toTable for shapes, views and types", function()
    local grid = ctx:buffer("i16", { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, grid:transpose():readAsync():wait())
    assert.same({ 2, 5 }, grid:at(1, 1):readAsync():wait())
    assert.same({ { 4, 5, 6 }, { 4, 5, 6 } }, grid:at(0, 1):broadcast({ 2, 3 }):readAsync():wait())
    assert.same({ true, false }, ctx:buffer("bool", { true, false }):readAsync():wait())
    local entries = { { key = 1, value = 2 }, { key = 3, value = 4 } }
    assert.same(entries, ctx:buffer(gpu.KeyValue, entries):readAsync():wait())
    assert.same({}, ctx:zeros("f32", 0):readAsync():wait())
  end)

  it("becomes ready by polling alone, and stays so", function()
    local x, stream = ctx:zeros("u32", 2), ctx:stream()
    stream:run(x.fill, x, 4)
    local future = ctx:stream():run(x.readAsync, x)
    poll(future)
    assert.same({ 4, 4 }, future:wait(0))
    assert.is_true(future:ready())
    assert.same({ 4, 4 }, future:wait())
    stream:run(x.fill, x, 5)
    poll(stream:mark())
    assert.is_false(x:inUse())
  end)

  it("takes any length of time to wait, but only a number", function()
    local x = ctx:buffer("u8", { 1 })
    assert.same({ 1 }, x:readAsync():wait(600))
    assert.same({ 1 }, x:readAsync():wait(1e300))
    assert.same({ 1 }, x:readAsync():wait(math.huge))
    local future = x:readAsync()
    helper.raises("argument", function()
      future:wait "soon"
    end, "soon")
    helper.raises("argument", function()
      future:wait(0 / 0)
    end)
    assert.same({ 1 }, future:wait())
  end)

  it("times out, is not ready, and counts as in flight while the device is not done", function()
    drivers.run(
      { changes = "stalled", validate = false },
      [[
      local ctx = gpu.open()
      local x = ctx:zeros("u32", 2)
      loader "next"()
      local future, mark = x:fill(6):readAsync(), ctx:mark()
      for _, pending in ipairs { future, mark } do
        assert(pending:ready() == false)
        for _, seconds in ipairs { 0, 0.001 } do
          local result, reason = pending:wait(seconds)
          assert(result == nil and reason == "timeout")
        end
      end
      assert(x:inUse() == true)
      local before = ctx:inFlight()
      assert(before >= 1)
      x:fill(7)
      ctx:flush()
      assert(ctx:inFlight() == before + 1)
      ctx:waitForCapacity(before + 2)
      x:close()
      loader "rest"()
      helper.same({ 6, 6 }, future:wait())
      ctx:waitForCapacity(1)
      assert(ctx:inFlight() == 0 and mark:ready())
    ]]
    )
  end)

  it("is one of many that are read in any order", function()
    local x, futures = ctx:zeros("u32", 300), {}
    for number = 1, 500 do
      futures[number] = x:fill(number):readAsync()
    end
    for number = 500, 1, -1 do
      local values = futures[number]:wait()
      assert.same({ number, number }, { values[1], values[300] })
    end
  end)

  it("outlives the buffer and the stream that it came from", function()
    local x, stream = ctx:buffer("u32", { 1, 2 }), ctx:stream()
    local future = stream:run(x.readAsync, x)
    x:close()
    stream:close()
    ctx:zeros("u32", 2):fill(9)
    assert.same({ 1, 2 }, future:wait())
    helper.raises("closed", function()
      x:readAsync()
    end)
  end)

  it("raises a fault of its work, which no other wait then raises", function()
    local gather = ctx:kernel("in u32 items[], out u32 y", "y = items(77);", { name = "gather" })
    local y = ctx:zeros("u32", 1)
    gather(ctx:zeros("u32", 3), y)
    local future = y:readAsync()
    helper.raises("bounds", function()
      future:wait()
    end, "gather", "items", "77")
    ctx:synchronize()
  end)

  describe("with a destination", function()
    local function elements(array, count)
      return helper.sequence(count, function(position)
        return array[position]
      end)
    end

    it("writes it only inside wait or ready, and gives it back", function()
      local ffi = helper.needFfi()
      for _, finish in ipairs {
        poll,
        function(future)
          future:wait()
        end,
      } do
        local dest = ffi.new "float[3]"
        local future = ctx:buffer("f32", { 1, 2, 3 }):readAsync(dest)
        ctx:synchronize()
        assert.same({ 0, 0, 0 }, elements(dest, 3))
        finish(future)
        assert.same({ 1, 2, 3 }, elements(dest, 3))
        assert.is_true(rawequal(dest, (future:wait())))
      end
    end)

    it("fills a shorter array, or as much of a pointer as its count says", function()
      local ffi = helper.needFfi()
      local x, dest = ctx:buffer("i32", { 1, 2, 3, 4 }), ffi.new "int32_t[4]"
      assert.same({ 1, 2 }, elements(x:readAsync(ffi.new "int32_t[2]"):wait(), 2))
      x:slice(0, 1, 2, 2):readAsync(dest + 1, 2):wait()
      assert.same({ 0, 2, 4, 0 }, elements(dest, 4))
    end)

    it("keeps it alive", function()
      local ffi = helper.needFfi()
      local weak = setmetatable({}, { __mode = "v" })
      local function start(dest)
        weak[1] = dest
        return ctx:buffer("i32", { 5, 6 }):readAsync(dest)
      end
      local future = start(ffi.new "int32_t[2]")
      helper.collect()
      assert.is_not_nil(weak[1])
      assert.same({ 5, 6 }, elements(future:wait(), 2))
    end)

    it("never writes it once closed", function()
      local dest = helper.needFfi().new "int32_t[2]"
      local future = ctx:buffer("i32", { 5, 6 }):readAsync(dest)
      future:close()
      ctx:synchronize()
      helper.raises("closed", function()
        future:ready()
      end)
      assert.same({ 0, 0 }, elements(dest, 2))
    end)

    it("refuses one of another type, a pointer with no count, and a count past its end", function()
      local ffi = helper.needFfi()
      local x, dest = ctx:zeros("f32", 4), ffi.new "float[2]"
      helper.raises("argument", function()
        x:readAsync(ffi.new "int32_t[4]")
      end, "f32")
      helper.raises("argument", function()
        x:readAsync(dest + 0)
      end, "count")
      helper.raises("argument|bounds", function()
        x:readAsync(dest, 3)
      end, "3")
    end)

    it("refuses what cannot be written", function()
      local x = ctx:zeros("u8", 4)
      for _, dest in ipairs { "text", 4, true, print } do
        helper.raises("argument", function()
          x:readAsync(dest)
        end)
      end
    end)

    it("carries tens of megabytes #slow", function()
      local ffi, count = helper.needFfi(), 10000019
      local x = ctx:empty("u32", count)
      ctx:kernel("out u32 x", "x = i;")(x)
      local future = x:readAsync(ffi.new("uint32_t[?]", count))
      x:fill(0):close()
      local dest, wrong = future:wait(), 0
      for position = 0, count - 1 do
        wrong = wrong + (dest[position] == position and 0 or 1)
      end
      assert.equal(0, wrong)
    end)
  end)
end)
