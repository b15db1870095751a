local helper = require "spec.support.helper"
local slow = require "spec.support.slow"

describe("a stream", function()
  local ctx, increment, gather

  setup(function()
    ctx = helper.context()
    local kernel = ctx:kernel("inout u32 x", "x += 1u;")
    increment = function(x)
      kernel(x)
    end
    gather = ctx:kernel("in u32 items[], out u32 y", "y = items(77);", { name = "gather" })
  end)

  it("passes arguments to the function that it runs", function()
    ctx:stream():run(function(...)
      assert.same({ n = 3, "a", nil, 3 }, { n = select("#", ...), ... })
    end, "a", nil, 3)
  end)

  it("gives its results to the context's own stream with no call between", function()
    local x = ctx:buffer("u32", { 1, 2 })
    ctx:stream():run(increment, x)
    increment(x)
    ctx:stream({ ordered = true }):run(increment, x)
    assert.same({ 4, 5 }, x:toTable())
  end)

  it("keeps order among more streams than a device has queues", function()
    local x, expected = ctx:zeros("u32", 1), 0
    local append = ctx:kernel("u32 k, inout u32 x", "x = x * 31u + k;")
    local streams = helper.sequence(100, function()
      return ctx:stream()
    end)
    local random = helper.random(5)
    for k = 1, 300 do
      helper.pick(random, streams):run(function()
        append(k, x)
      end)
      expected = (expected * 31 + k) % 2 ^ 32
    end
    assert.equal(expected, x:item())
  end)

  it("does not deadlock when two streams each need the other's work", function()
    local x, y = ctx:buffer("u32", { 1 }), ctx:buffer("u32", { 10 })
    local add = ctx:kernel("in u32 x, inout u32 y", "y += x;")
    local first, second = ctx:stream(), ctx:stream()
    for _ = 1, 2 do
      first:run(function()
        add(x, y)
      end)
      second:run(function()
        add(y, x)
      end)
    end
    second:synchronize()
    assert.same({ 35, 23 }, { x:item(), y:item() })
  end)

  it("refuses bad options", function()
    helper.raises("argument", function()
      ctx:stream { orderd = false }
    end, "orderd")
    helper.raises("argument", function()
      ctx:stream { ordered = "no" }
    end, "ordered", "boolean")
    helper.raises("argument", function()
      ctx:stream(7)
    end, "7")
  end)

  it("leaves another context's work on that context's own stream", function()
    local other = helper.freshContext()
    local x = other:zeros("u32", 2):fill(1)
    ctx:stream({ ordered = false }):run(x.write, x, { 2 })
    assert.same({ 2, 1 }, x:toTable())
  end)

  describe("once closed", function()
    it("still finishes the work that it held", function()
      local x, stream = ctx:zeros("u32", 1), ctx:stream()
      stream:run(increment, x)
      stream:close()
      ctx:synchronize()
      assert.is_false(x:inUse())
      assert.equal(1, x:item())
    end)

    it("raises from every call, and runs nothing", function()
      local x, stream = ctx:zeros("u32", 1), ctx:stream()
      stream:close()
      helper.raises("closed", function()
        stream:run(increment, x)
      end)
      for _, method in ipairs { "flush", "synchronize", "mark" } do
        helper.raises("closed", function()
          stream[method](stream)
        end)
      end
      assert.equal(0, x:item())
    end)

    it("never falls back to another stream, even inside its own run", function()
      local x, stream = ctx:zeros("u32", 1), ctx:stream()
      helper.raises("closed", function()
        stream:run(function()
          increment(x)
          stream:close()
          increment(x)
        end)
      end)
      assert.equal(1, x:item())
    end)
  end)

  describe("that is unordered", function()
    -- Few streams exist on a new context, so these two do not have to share a queue.
    local own, x, y, unordered, copy

    before_each(function()
      own = helper.freshContext()
      x, y = own:buffer("u32", { 1, 2 }), own:zeros("u32", 2)
      unordered = own:stream { ordered = false }
      local kernel = own:kernel("in u32 x, out u32 y", "y = x;")
      copy = function(source, target)
        kernel(source, target)
      end
      own:synchronize()
    end)

    it("raises busy for any use of what another stream has yet to write", function()
      local graph = own:record(function()
        copy(x, y)
      end)
      for _, use in ipairs {
        function()
          copy(x, y)
        end,
        function()
          x:fill(9)
        end,
        function()
          x:write { 9 }
        end,
        function()
          y:write(x:slice(0, 1))
        end,
        function()
          x:clone()
        end,
        function()
          graph:replay()
        end,
      } do
        own:synchronize()
        copy(own:buffer("u32", { 5, 6 }), x)
        helper.raises("busy", function()
          unordered:run(use)
        end)
        assert.same({ { 5, 6 }, { 0, 0 } }, { x:toTable(), y:toTable() })
      end
    end)

    it("raises busy for a write to what another stream has yet to read", function()
      copy(x, y)
      helper.raises("busy", function()
        unordered:run(x.fill, x, 9)
      end)
      assert.same({ { 1, 2 }, { 1, 2 } }, { x:toTable(), y:toTable() })
    end)

    it("takes the work once the other stream has finished", function()
      copy(x, y)
      own:mark():wait()
      unordered:run(x.fill, x, 9)
      assert.same({ { 9, 9 }, { 1, 2 } }, { x:toTable(), y:toTable() })
    end)

    it("keeps its own work in order, beside a busy stream", function()
      copy(x, y)
      local result = unordered:run(function()
        local a, b = own:buffer("u32", { 7, 8 }), own:zeros("u32", 2)
        copy(a, b)
        a:fill(0)
        return b:toTable()
      end)
      assert.same({ 7, 8 }, result)
    end)

    it("makes new buffers while a closed one is still in use elsewhere", function()
      copy(x, y)
      x:close()
      local made = unordered:run(function()
        return own:zeros("u32", 2):fill(9):toTable()
      end)
      assert.same({ { 9, 9 }, { 1, 2 } }, { made, y:toTable() })
    end)

    it("is waited for by an ordered stream", function()
      unordered:run(copy, x, y)
      assert.same({ 1, 2 }, y:clone():toTable())
    end)

    it("gives way to a nested stream, and is current again after it", function()
      local inner = own:stream()
      unordered:run(function()
        copy(x, y)
        inner:run(copy, y, x)
        helper.raises("busy", function()
          x:fill(9)
        end)
      end)
      assert.same({ 1, 2 }, x:toTable())
    end)
  end)

  describe("and its context", function()
    for _, owner in ipairs { "stream", "context" } do
      local function queued()
        local x, stream = ctx:zeros("u32", 1), ctx:stream()
        stream:run(increment, x)
        return x, owner == "stream" and stream or ctx
      end

      it("finish the stream's work at the " .. owner .. "'s synchronize", function()
        local x, waiter = queued()
        waiter:synchronize()
        assert.is_false(x:inUse())
        assert.equal(1, x:item())
      end)

      it("finish it at a wait for the " .. owner .. "'s mark", function()
        local x, waiter = queued()
        local mark = waiter:mark()
        assert.is_not_nil((mark:wait()))
        assert.is_true(mark:ready())
        assert.is_false(x:inUse())
      end)

      it("start it at the " .. owner .. "'s flush", function()
        local x, waiter = queued()
        waiter:flush()
        waiter:flush()
        ctx:waitForCapacity(1)
        assert.is_false(x:inUse())
      end)

      it("raise a fault once, from the " .. owner .. "'s synchronize", function()
        local items, y, stream = ctx:zeros("u32", 3), ctx:zeros("u32", 1), ctx:stream()
        local waiter = owner == "stream" and stream or ctx
        stream:run(function()
          gather(items, y)
        end)
        helper.raises("bounds", function()
          waiter:synchronize()
        end, "gather", "items", "77")
        stream:synchronize()
        ctx:synchronize()
      end)
    end

    it("leave a fault to the call that waits for that work", function()
      local own = helper.freshContext()
      local faulty, sound = own:stream(), own:stream()
      local items, y, z = own:zeros("u32", 3), own:zeros("u32", 1), own:zeros("u32", 1)
      local kernel = own:kernel("in u32 items[], out u32 y", "y = items(77);")
      own:synchronize()
      faulty:run(function()
        kernel(items, y)
      end)
      sound:run(z.fill, z, 1)
      sound:synchronize()
      helper.raises("bounds", function()
        faulty:synchronize()
      end, "77")
    end)

    it("raise another stream's fault with what came of it, however long ago it ended", function()
      local own = helper.freshContext()
      local faulty, items, y = own:stream(), own:zeros("u32", 3), own:zeros("u32", 1)
      local kernel = own:kernel("in u32 items[], out u32 y", "y = items(77);")
      local scratch = faulty:run(function()
        kernel(items, y)
        return own:empty("u32", 1):fill(1)
      end)
      own:flush()
      own:waitForCapacity(1)
      scratch:close()
      assert.equal(2, own:empty("u32", 1):fill(2):item())
      helper.raises("bounds", function()
        y:clone():item()
      end, "77")
      own:synchronize()
    end)

    it("have nothing to wait for when idle", function()
      local stream = ctx:stream()
      ctx:synchronize()
      stream:flush()
      stream:synchronize()
      assert.is_true(stream:mark():ready())
      assert.is_true(ctx:mark():ready())
      assert.equal(0, ctx:inFlight())
    end)
  end)

  describe("under back-pressure", function()
    it("has fewer batches in flight than was asked for", function()
      local x = ctx:zeros("u32", 1)
      for turn = 1, 90 do
        local most = turn % 3 + 1
        increment(x)
        ctx:flush()
        ctx:waitForCapacity(most)
        assert.is_true(ctx:inFlight() < most)
      end
      assert.equal(90, x:item())
    end)

    it("takes thousands of flushes with no wait", function()
      local x = ctx:zeros("u32", 1)
      for _ = 1, 2000 do
        increment(x)
        ctx:flush()
      end
      assert.equal(2000, x:item())
    end)

    it("keeps at most 32 batches in flight, however short the waits between them", function()
      local x, y = ctx:zeros("u32", 256), ctx:zeros("u32", 256)
      local _, writeLate = slow.copies(ctx)
      for _ = 1, 60 do
        writeLate(x, y)
        ctx:mark():wait(1e-9)
        assert.is_true(ctx:inFlight() <= 32)
      end
      ctx:synchronize()
    end)

    it("refuses a capacity that is not a whole number from 1", function()
      for _, most in ipairs { 0, -1, 1.5, 0 / 0, "two", {} } do
        helper.raises("argument", function()
          ctx:waitForCapacity(most)
        end)
      end
      helper.raises("argument", function()
        ctx:waitForCapacity()
      end)
      ctx:waitForCapacity(2.0)
    end)
  end)
end)
