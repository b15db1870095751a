-- A buffer that `record` made has no contents until its graph is replayed.
local helper = require "spec.support.helper"

describe("a buffer made inside record", function()
  local ctx, x, increment

  setup(function()
    ctx = helper.context()
    x = ctx:buffer("u32", { 3, 1, 2 })
    increment = ctx:kernel("inout u32 y", "y++;")
  end)

  local function recordDouble()
    return ctx:record(function()
      return x * 2
    end)
  end

  local function refuses(fn, ...)
    local arguments = { ... }
    helper.raises("state", function()
      fn(helper.unpack(arguments))
    end, "replayed")
  end

  local function refusesAllReads(y)
    for _, method in ipairs { "toTable", "toBytes", "clone", "readAsync", "sum", "sort", "abs" } do
      refuses(y[method], y)
    end
    refuses(function()
      return y:slice(0, 1, 1):item()
    end)
    refuses(y.to, y, helper.freshContext())
    refuses(y.write, ctx:empty("u32", 3), y)
    refuses(increment, y)
  end

  it("cannot be read until the graph is replayed", function()
    local graph, y = recordDouble()
    refusesAllReads(y)
    graph:replay()
    assert.same({ 6, 2, 4 }, y:toTable())
  end)

  it("cannot be read if record raised", function()
    local y
    assert.is_false(pcall(ctx.record, ctx, function()
      y = x * 2
      error "stop"
    end))
    refusesAllReads(y)
  end)

  it("is refused however it was made", function()
    local graph, given, pinned, kept = ctx:record(function()
      return ctx:buffer("u32", { 5 }), ctx:pinned("u32", 1), x:filter(">", 1)
    end)
    refuses(given.item, given)
    refuses(pinned.map, pinned, error)
    refuses(function()
      return #kept
    end)
    graph:replay()
    assert.same({ 5, 0, 2 }, { given:item(), pinned:item(), #kept })
  end)

  it("keeps another graph that reads it from being replayed first", function()
    local first, y = recordDouble()
    local second, z = ctx:record(function()
      return y + 1
    end)
    refuses(second.replay, second)
    local both = ctx:record(function()
      first:replay()
      second:replay()
    end)
    refuses(z.toTable, z)
    both:replay()
    assert.same({ 7, 3, 5 }, z:toTable())
  end)

  it("can be read once all of it has been written", function()
    for _, write in ipairs {
      function(y)
        y:fill(3):write({ 1, 2 }, 1)
      end,
      function(y)
        y:write { 3, 1, 2 }
      end,
      function(y)
        y:write(x)
      end,
      function(y)
        y:assign(x:astype "i32")
      end,
    } do
      local _, y = recordDouble()
      y:write { 9 }
      y:slice(0, 1, 1):fill(9)
      refuses(y.toTable, y)
      write(y)
      assert.same({ 3, 1, 2 }, y:toTable())
    end
  end)

  it("is the only kind that is refused", function()
    local older = ctx:zeros("u32", 1)
    local _, input = ctx:record(function()
      increment(older)
      return ctx:empty("u32", 2)
    end)
    input:write { 4 }
    ctx:record(function()
      increment(input)
    end)
    assert.same({ 0, 4 }, { older:item(), input:item(0) })
  end)
end)
