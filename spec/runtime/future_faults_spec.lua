-- Which call raises a fault that the device finds.
local drivers = require "spec.support.drivers"
local helper = require "spec.support.helper"

describe("a fault", function()
  local ctx, items, pick

  setup(function()
    ctx = helper.context()
    items = ctx:buffer("u32", { 10, 20, 30 })
    pick = ctx:kernel("in u32 items[], in u32 index, out u32 y", "y = items(index);")
  end)

  local function take(index)
    return pick(items, ctx:buffer("u32", { index }))
  end

  local function raises(future, index, method)
    helper.raises("bounds", function()
      future[method or "wait"](future)
    end, ("{%d}"):format(index))
  end

  -- Lets all work finish and be collected, with no call that could raise a fault.
  local function drain()
    ctx:flush()
    ctx:waitForCapacity(1)
  end

  it("belongs to the first Future after it, which raises it at every wait", function()
    for _, pause in ipairs { drain, function() end } do
      local before, bad = take(0):readAsync(), take(7)
      pause()
      local faulty, after = bad:readAsync(), take(1):readAsync()
      assert.same({ 20 }, after:wait())
      assert.same({ 10 }, before:wait())
      raises(faulty, 7)
      raises(faulty, 7)
      raises(faulty, 7, "ready")
      ctx:synchronize()
    end
  end)

  it("is raised by ready, before any data is delivered", function()
    local ffi = helper.ffi
    local destination = ffi and ffi.new("uint32_t[1]", 99)
    local future = take(7):readAsync(destination)
    drain()
    raises(future, 7, "ready")
    raises(future, 7)
    assert.equal(99, ffi and destination[0] or 99)
  end)

  it("stays with its own Future among many", function()
    local futures = helper.sequence(300, function(place)
      return take(place % 2 == 0 and 3 + place or 2):readAsync()
    end)
    for place = 299, 0, -1 do
      if place % 2 == 0 then
        raises(futures[place + 1], 3 + place)
      else
        assert.same({ 30 }, futures[place + 1]:wait())
      end
    end
  end)

  it("goes to the next wait if its Future is dropped", function()
    for _, pause in ipairs { drain, function() end } do
      local dropped, idle = take(7):readAsync(), ctx:mark()
      local later = ctx:mark()
      pause()
      dropped:close()
      raises(later, 7)
      assert.is_true(idle:wait())
      take(8):readAsync():close()
      raises(ctx, 8, "synchronize")
      ctx:synchronize()
    end
  end)

  it("is raised once by a read too, whose data may come from it", function()
    local bad = take(7)
    local kept = ctx:mark()
    raises(bad, 7, "toTable")
    ctx:synchronize()
    raises(kept, 7)
    local dropped = take(8):readAsync()
    raises(ctx, 8, "synchronize")
    dropped:close()
    assert.is_true(ctx:mark():wait())
  end)

  it("passes to another stream only with work that follows it", function()
    local first, second = ctx:stream(), ctx:stream()
    local index, y, z = ctx:buffer("u32", { 7 }), ctx:zeros("u32", 1), ctx:zeros("u32", 1)
    local unrelated = second:run(z.readAsync, z)
    first:run(function()
      pick(items, index, y)
    end)
    local follower = second:run(y.readAsync, y)
    drain()
    assert.same({ 0 }, unrelated:wait())
    raises(follower, 7)
  end)

  it("of one replay of a graph is not taken for another's", function()
    -- No work seems to finish until all of it is queued, so the replays are in flight together.
    drivers.run(
      { changes = "stalled", validate = false },
      [[
      local ctx = gpu.open()
      local items, index = ctx:buffer("u32", { 10, 20, 30 }), ctx:zeros("u32", 1)
      local pick = ctx:kernel("in u32 items[], in u32 index, out u32 y", "y = items(index);")
      local graph, result = ctx:record(function()
        return pick(items, index)
      end)
      local indices, futures = { 0, 7, 8, 1, 9, 2 }, {}
      loader "next"()
      for place, value in ipairs(indices) do
        index:fill(value)
        graph:replay()
        futures[place] = result:readAsync()
      end
      loader "rest"()
      for place = #indices, 1, -1 do
        local future, value = futures[place], indices[place]
        if value > 2 then
          helper.raises("bounds", function() future:wait() end, "{" .. value .. "}")
        else
          assert(future:wait()[1] == 10 * value + 10)
        end
      end
    ]]
    )
  end)
end)
