local gpu = require "gpu"
local helper = require "spec.support.helper"

-- The calls that run a function under a changed state. `enter` gives the function's results alone.
local CALLS = {
  ["stream:run"] = function(ctx, _, fn)
    return ctx:stream({ ordered = false }):run(fn)
  end,
  ["ctx:record"] = function(ctx, _, fn)
    return select(2, ctx:record(fn))
  end,
  ["ctx:profile"] = function(ctx, _, fn)
    return select(2, ctx:profile(fn))
  end,
  ["buffer:map"] = function(_, pinned, fn)
    return pinned:map(fn)
  end,
}

for name, enter in pairs(CALLS) do
  describe(name, function()
    local ctx, pinned

    before_each(function()
      ctx = helper.context()
      pinned = ctx:pinned("u32", 2)
    end)

    -- Each step fails if one of the calls has left its state behind.
    local function assertRestored()
      local other = ctx:stream()
      other:run(pinned.fill, pinned, 3)
      assert.same({ 3, 3 }, pinned:clone():toTable())
      assert.equal(
        1,
        enter(ctx, pinned, function()
          return 1
        end)
      )
      other:close()
    end

    it("passes on every result of its function, nil included", function()
      local function count(...)
        return { n = select("#", ...), ... }
      end
      local results = count(enter(ctx, pinned, function()
        return 1, nil, "three", nil
      end))
      assert.same({ n = 4, 1, nil, "three" }, results)
      assert.same({ n = 0 }, count(enter(ctx, pinned, function() end)))
      assertRestored()
    end)

    it("passes on an error as it is, and restores its state", function()
      for _, thrown in ipairs { "plain text", { "a table" } } do
        local ok, caught = pcall(enter, ctx, pinned, function()
          error(thrown, 0)
        end)
        assert.is_false(ok)
        assert.equal(thrown, caught)
        assertRestored()
      end
    end)

    it("does not let its function yield", function()
      local thread = coroutine.create(function()
        enter(ctx, pinned, function()
          coroutine.yield()
        end)
      end)
      local ok, message = coroutine.resume(thread)
      assert.is_false(ok)
      helper.contains(message, "yield")
      assertRestored()
    end)

    it("works inside a coroutine, and lets its function run one", function()
      local function inner()
        return coroutine.wrap(function()
          coroutine.yield(5)
        end)()
      end
      assert.equal(
        5,
        coroutine.wrap(function()
          return enter(ctx, pinned, inner)
        end)()
      )
    end)

    it("refuses what is not a function", function()
      helper.raises("argument", function()
        enter(ctx, pinned, nil)
      end, "function", "nil")
      helper.raises("argument", function()
        enter(ctx, pinned, 42)
      end, "function", "42")
      assertRestored()
    end)

    it("survives its function closing the context", function()
      local own = helper.freshContext()
      local x = own:pinned("u32", 2)
      local ok, message = pcall(enter, own, x, function()
        own:zeros("u32", 2):fill(1)
        own:close()
        helper.collect()
      end)
      assert(ok or gpu.errorCode(message) == "closed", message)
      assert.is_true(own:isClosed())
      helper.raises("closed", function()
        x:toTable()
      end)
    end)
  end)
end
