local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("ending with work queued", function()
  local QUEUE = [[
    local gpu = require "gpu"
    local function queue()
      local ctx = gpu.open()
      local x, stream = ctx:pinned("u32", 1000), ctx:stream()
      local graph = ctx:record(function() x:fill(7) end)
      stream:run(graph.replay, graph)
      stream:flush()
      graph:replay()
      return { ctx, x, stream, graph, x:readAsync() }
    end
  ]]

  for ending, status in pairs { ["return"] = 0, ["error('stop')"] = 1, ["os.exit(3)"] = 3 } do
    it("leaves streams, graphs and futures by " .. ending, function()
      -- Leaving at once frees nothing, which a leak check would count against the exit status.
      local env = { LSAN_OPTIONS = status == 3 and "detect_leaks=0" or nil }
      local output, actual = helper.run(QUEUE .. "kept = queue() " .. ending, { env = env })
      assert.equal(status, actual, output)
    end)
  end

  it("closes a buffer, stream, graph and future in every order", function()
    local ctx = helper.freshContext()
    for number = 0, 23 do
      local x, stream = ctx:pinned("u32", 4), ctx:stream()
      local objects = { x, stream, (ctx:record(function()
        x:fill(7)
      end)) }
      stream:run(objects[3].replay, objects[3])
      objects[4] = stream:run(x.readAsync, x)
      local witness = x:clone()
      local digits = number
      for left = 4, 1, -1 do
        local object = table.remove(objects, digits % left + 1)
        digits = math.floor(digits / left)
        object:close()
        assert.is_true(object:isClosed())
      end
      assert.same({ 7, 7, 7, 7 }, witness:toTable())
      witness:close()
    end
    ctx:synchronize()
    assert.equal(0, ctx:memory().active + ctx:memory().mapped)
  end)

  it("finishes the work of a stream, graph and buffer that were collected", function()
    local ctx = helper.freshContext()
    local y = ctx:zeros("u32", 2)
    local function queue()
      local x = ctx:buffer("u32", { 4, 5 })
      local graph = ctx:record(function()
        y:write(x)
      end)
      ctx:stream():run(graph.replay, graph)
      y:readAsync()
    end
    queue()
    helper.collect()
    assert.equal(1, ctx:borrowers())
    assert.same({ 4, 5 }, y:toTable())
  end)
end)

describe("streams, graphs and futures", function()
  local kinds = {
    stream = {
      use = "flush",
      make = function(ctx)
        return ctx:stream()
      end,
    },
    graph = {
      use = "replay",
      make = function(ctx)
        return (ctx:record(function() end))
      end,
    },
    future = {
      use = "wait",
      make = function(ctx)
        return ctx:mark()
      end,
    },
  }
  for kind, way in pairs(kinds) do
    it("close a " .. kind .. " twice, and refuse it afterwards", function()
      local object = way.make(helper.context())
      assert.equal("userdata", type(object))
      assert.is_false(object:isClosed())
      assert.equal(0, object:borrowers())
      helper.contains(tostring(object):lower(), kind)
      assert.has_error(function()
        object.extra = 1
      end)
      helper.raises("argument", function()
        object[way.use](helper.context():zeros("u8", 1))
      end)
      object:close()
      object:close()
      assert.is_true(object:isClosed())
      helper.contains(tostring(object):lower(), kind)
      helper.raises("closed", function()
        object[way.use](object)
      end, "lifetime_spec.lua:")
    end)

    it("let a " .. kind .. " borrow its context, and end with it", function()
      local ctx = helper.freshContext()
      local first, second = way.make(ctx), way.make(ctx)
      assert.equal(2, ctx:borrowers())
      first:close()
      assert.equal(1, ctx:borrowers())
      ctx:close()
      assert.is_true(second:isClosed())
      local message = helper.raises("closed", function()
        second[way.use](second)
      end)
      helper.contains(message:lower(), "context")
      helper.raises("closed", function()
        way.make(ctx)
      end)
    end)

    it("let a " .. kind .. " keep its context alive", function()
      local object = way.make(gpu.open())
      helper.collect()
      object[way.use](object)
      assert.is_false(object:isClosed())
    end)

    it("let a scope close a " .. kind .. " unless it is returned", function()
      local ctx, dropped = helper.context(), nil
      local returned = ctx:scope(function()
        dropped = way.make(ctx)
        return way.make(ctx)
      end)
      assert.is_true(dropped:isClosed())
      assert.is_false(returned:isClosed())
    end)

    it("close a to-be-closed " .. kind, function()
      if _VERSION < "Lua 5.4" then
        helper.skip "this Lua has no to-be-closed variables"
      end
      local object = way.make(helper.context())
      assert(helper.load "local object <close> = ...")(object)
      assert.is_true(object:isClosed())
    end)
  end
end)
