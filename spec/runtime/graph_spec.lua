local helper = require "spec.support.helper"

describe("a graph", function()
  local ctx, increment, add

  setup(function()
    ctx = helper.context()
    increment = ctx:kernel("inout u32 x", "x += 1u;")
    add = ctx:kernel("in u32 x, inout u32 y", "y += x;")
  end)

  local function incrementing(x)
    return (ctx:record(function()
      increment(x)
    end))
  end

  it("runs nothing until it is replayed, and everything at each replay", function()
    local x, y = ctx:buffer("u32", { 1, 2 }), ctx:zeros("u32", 2)
    ctx:synchronize()
    local graph = ctx:record(function()
      increment(x)
      add(x, y)
    end)
    assert.is_false(x:inUse())
    assert.same({ { 1, 2 }, { 0, 0 } }, { x:toTable(), y:toTable() })
    graph:replay()
    graph:replay()
    assert.same({ { 3, 4 }, { 5, 7 } }, { x:toTable(), y:toTable() })
  end)

  it("does not take in the work that was queued before it", function()
    local x = ctx:zeros("u32", 1)
    add(10, x)
    local graph = incrementing(x)
    add(100, x)
    graph:replay()
    assert.equal(111, x:item())
  end)

  it("may be empty, or hold only empty launches", function()
    local x = ctx:zeros("u32", { 5, 0, 5 })
    ctx:record(function() end):replay()
    incrementing(x):replay()
    ctx:synchronize()
    assert.equal(0, ctx:inFlight())
  end)

  it("keeps 1,000 dependent launches in order, over many queued replays", function()
    local x, expected = ctx:zeros("u32", 1), 0
    local append = ctx:kernel("u32 k, inout u32 x", "x = x * 31u + k;")
    local graph = ctx:record(function()
      for k = 1, 1000 do
        append(k, x)
      end
    end)
    for _ = 1, 5 do
      graph:replay()
      for k = 1, 1000 do
        expected = (expected * 31 + k) % 2 ^ 32
      end
    end
    assert.equal(expected, x:item())
  end)

  it("zeroes and writes the buffers that it made, at every replay", function()
    local graph, zeroed, written, pinned = ctx:record(function()
      local made = { ctx:zeros("u32", 2), ctx:buffer("u32", { 5, 6 }), ctx:pinned("u32", 2) }
      for _, buffer in ipairs(made) do
        increment(buffer)
      end
      return helper.unpack(made)
    end)
    for _ = 1, 3 do
      graph:replay()
      assert.same({ 1, 1 }, zeroed:toTable())
      assert.same({ 6, 7 }, written:toTable())
      assert.same({ 1, 1 }, pinned:toTable())
      zeroed:fill(50)
      written:fill(50)
    end
  end)

  it("keeps the values and data that it was given while recording", function()
    local x, y, data = ctx:zeros("u32", 4), ctx:zeros("uvec2", 1), { 1, 2 }
    local set = ctx:kernel("out uvec2 y, uvec2 value", "y = value;")
    local graph = ctx:record(function()
      x:fill(9):slice(0, 1, 2, 2):write(data)
      set(y, data)
    end)
    data[1] = 77
    graph:replay()
    assert.same({ { 9, 1, 9, 2 }, { { 1, 2 } } }, { x:toTable(), y:toTable() })
  end)

  it("keeps a large write and large arguments while other work passes", function()
    local bytes, big, y =
      ("0123456789abcdefg"):rep(200000), ctx:zeros("u8", 3400000), ctx:zeros("f32", 1)
    local names = helper.sequence(24, function(index)
      return "vec4 v" .. index
    end)
    local wide = ctx:kernel("out f32 y, " .. table.concat(names, ", "), "y = v0.x + v23.w;")
    local function launch(value)
      wide(
        y,
        helper.unpack(helper.sequence(24, function()
          return { value, 0, 0, 2 * value }
        end))
      )
    end
    local graph = ctx:record(function()
      big:write(bytes)
      launch(1)
    end)
    for _ = 1, 2 do
      big:write(("x"):rep(#bytes))
      for _ = 1, 300 do
        launch(5)
      end
      graph:replay()
      assert.is_true(big:toBytes() == bytes)
      assert.equal(3, y:item())
    end
  end)

  it("sees a value that is passed in a buffer change", function()
    local amount, y = ctx:zeros("u32", 1), ctx:zeros("u32", 2)
    local graph = ctx:record(function()
      add(amount, y)
    end)
    for _, value in ipairs { 1, 20, 300 } do
      amount:write { value }
      graph:replay()
    end
    assert.same({ 321, 321 }, y:toTable())
  end)

  it("holds a whole shader over a strided view, with a grid read on the device", function()
    local shader = ctx:shader {
      glsl = [[
        #version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { uint data[]; };
        layout(binding = 1) uniform Settings { uint amount; };
        void main() { data[gl_WorkGroupID.x] += amount; }
      ]],
    }
    local x, groups = ctx:zeros("u32", 6), ctx:buffer("u32", { 1, 1, 1 })
    local graph = ctx:record(function()
      shader:dispatch(groups, { data = x:slice(0, 1, 3, 2), amount = 5 })
    end)
    shader:close()
    graph:replay()
    groups:write { 3 }
    graph:replay()
    assert.same({ 0, 10, 0, 5, 0, 5 }, x:toTable())
  end)

  it("holds the replay of another graph", function()
    local x = ctx:zeros("u32", 1)
    local inner = incrementing(x)
    local outer = ctx:record(function()
      inner:replay()
      inner:replay()
    end)
    inner:close()
    assert.equal(0, x:item())
    outer:replay()
    assert.equal(2, x:item())
  end)

  it("goes to the stream that is current when it is replayed", function()
    local x, streams = ctx:zeros("u32", 1), { ctx:stream(), ctx:stream() }
    local graph = streams[1]:run(incrementing, x)
    streams[1]:close()
    graph:replay()
    streams[2]:run(graph.replay, graph)
    streams[2]:synchronize()
    assert.is_false(x:inUse())
    assert.equal(2, x:item())
  end)

  it("raises a fault at the wait after each replay", function()
    local gather = ctx:kernel("in u32 items[], out u32 y", "y = items(77);", { name = "gather" })
    local items, y = ctx:zeros("u32", 3), ctx:zeros("u32", 1)
    local graph = ctx:record(function()
      gather(items, y)
    end)
    gather:close()
    ctx:synchronize()
    for _ = 1, 2 do
      graph:replay()
      helper.raises("bounds", function()
        ctx:synchronize()
      end, "gather", "items", "77")
      ctx:synchronize()
    end
  end)

  describe("and its memory", function()
    it("keeps closed buffers and kernels", function()
      local x, y = ctx:buffer("u32", { 1, 2 }), ctx:zeros("u32", 2)
      local kernel = ctx:kernel("in u32 x, inout u32 y", "y += 3u * x;")
      local graph = ctx:record(function()
        local scratch = x:clone()
        kernel(scratch, y)
        scratch:close()
      end)
      x:close()
      kernel:close()
      helper.collect()
      ctx:clearCache()
      local others = helper.sequence(8, function()
        return ctx:zeros("u32", 2):fill(99)
      end)
      graph:replay()
      assert.same({ 3, 6 }, y:toTable())
      for _, other in ipairs(others) do
        assert.same({ 99, 99 }, other:toTable())
      end
    end)

    it("allocates nothing at a replay, and gives all back when closed", function()
      local own = helper.freshContext()
      local y = own:zeros("u32", 100000)
      local before = own:memory().active
      local graph = own:record(function()
        local scratch = own:zeros("u32", 100000):fill(4)
        y:write(scratch)
        scratch:close()
      end)
      graph:replay()
      own:synchronize()
      local warm, limit = own:memory(), own:setMemoryLimit(1)
      for _ = 1, 20 do
        graph:replay()
        own:synchronize()
      end
      assert.equal(warm.driverAllocations, own:memory().driverAllocations)
      assert.equal(warm.active, own:memory().active)
      own:setMemoryLimit(limit)
      assert.equal(4, y:item(99999))
      graph:close()
      own:synchronize()
      assert.equal(before, own:memory().active)
    end)

    it("finishes a queued replay when closed, and leaves buffers to their owners", function()
      local x = ctx:buffer("u32", { 1 })
      local graph, made = ctx:record(function()
        return increment(x):clone()
      end)
      graph:replay()
      graph:close()
      ctx:zeros("u32", 1):fill(99)
      assert.same({ 2, 2 }, { x:item(), made:item() })
    end)
  end)

  describe("while it is recorded", function()
    local refused = {
      synchronize = function()
        ctx:synchronize()
      end,
      ["a stream's synchronize"] = function(_, stream)
        stream:synchronize()
      end,
      toTable = function(x)
        x:toTable()
      end,
      toBytes = function(x)
        x:toBytes()
      end,
      item = function(x)
        x:item()
      end,
      download = function(x)
        ctx:download(x, {})
      end,
      map = function(x)
        x:map(print)
      end,
      ["the length of a counted view"] = function(x)
        return #x:counted(x)
      end,
      profile = function()
        ctx:profile(print)
      end,
      ["a wait for a future"] = function(_, _, future)
        future:wait()
      end,
      readAsync = function(x)
        x:readAsync()
      end,
      mark = function()
        ctx:mark()
      end,
      ["a stream's mark"] = function(_, stream)
        stream:mark()
      end,
      enqueueDownload = function(x)
        ctx:enqueueDownload(x)
      end,
      ["stream:run"] = function(_, stream)
        stream:run(print)
      end,
      record = function()
        ctx:record(print)
      end,
    }
    for name, call in pairs(refused) do
      it("refuses " .. name .. ", and goes on recording", function()
        local x, stream = ctx:pinned("u32", 1), ctx:stream()
        local future = x:readAsync()
        local graph = ctx:record(function()
          increment(x)
          helper.raises("state", function()
            call(x, stream, future)
          end, "record")
          increment(x)
        end)
        assert.equal(0, x:item())
        graph:replay()
        assert.equal(2, x:item())
      end)
    end

    it("checks each call at once, and keeps nothing of a refused one", function()
      local x = ctx:zeros("u32", 3)
      local graph = ctx:record(function()
        helper.raises("overlap", function()
          add(x:slice(0, 0, 2), x:slice(0, 1, 2))
        end)
        helper.raises("argument", function()
          x:write { 7, 7, "seven" }
        end)
        increment(x)
      end)
      graph:replay()
      assert.same({ 1, 1, 1 }, x:toTable())
    end)

    it("runs nothing and holds nothing if its function fails", function()
      local own = helper.freshContext()
      local x = own:zeros("u32", 1)
      assert.has_error(function()
        own:record(function()
          x:fill(5)
          error("stop", 0)
        end)
      end, "stop")
      assert.equal(0, x:item())
      x:close()
      own:synchronize()
      assert.equal(0, own:memory().active)
    end)

    it("leaves another context to run its work", function()
      local x = helper.freshContext():zeros("u32", 1)
      local graph = ctx:record(function()
        assert.equal(1, x:fill(1):item())
      end)
      x:fill(2)
      graph:replay()
      assert.equal(2, x:item())
    end)
  end)
end)
