local generated = require "spec.support.generated"
local helper = require "spec.support.helper"

describe("ctx:scope", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("closes what its function created, and nothing older", function()
    local older, made = ctx:buffer("u32", { 1, 2 }), {}
    ctx:scope(function()
      made.buffer, made.view, made.clone = ctx:zeros("u32", 2), older:slice(0, 1), older:clone()
      made.kernel = generated.add(ctx)
      made.binding = generated.bind(made.kernel, older, made.buffer)
      made.output = ctx:kernel("out f32 y", "y = 1.0;"):launch(2)
    end)
    for name, object in pairs(made) do
      assert.is_true(object:isClosed(), name)
    end
    assert.same({ 1, 2 }, older:toTable())
    assert.equal(0, older:borrowers())
  end)

  it("passes on arguments and results, nils included", function()
    local function pack(...)
      return { count = select("#", ...), ... }
    end
    local function echo(...)
      return ...
    end
    assert.same(pack(1, nil, "three", nil), pack(ctx:scope(echo, 1, nil, "three", nil)))
    assert.same(pack(), pack(ctx:scope(echo)))
  end)

  it("closes on an error, and passes that very error on", function()
    local thrown, made = {}, nil
    local ok, caught = pcall(ctx.scope, ctx, function()
      made = ctx:zeros("f32", 1)
      error(thrown)
    end)
    assert.is_false(ok)
    assert.equal(thrown, caught)
    assert.is_true(made:isClosed())
  end)

  it("is named as the cause when something that it closed is used", function()
    local outer = ctx:zeros("f32", 2)
    local lost = ctx:scope(function()
      local made = ctx:zeros("f32", 2)
      return { made, made:slice(0, 1), outer:slice(0, 1), outer + 1 }
    end)
    for _, buffer in ipairs(lost) do
      helper.raises("closed", function()
        return buffer:toTable()
      end, "a scope closed", "return it")
      helper.raises("closed", function()
        return outer + buffer
      end, "a scope closed")
    end
    local view = outer:slice(0, 1)
    outer:close()
    helper.raises("closed", function()
      return view:toTable()
    end, "whose owner, a buffer, was closed")
  end)

  it("goes back to the enclosing scope after an error", function()
    local before, after
    ctx:scope(function()
      before = ctx:zeros("f32", 1)
      assert.is_false((pcall(ctx.scope, ctx, error, "stop")))
      after = ctx:zeros("f32", 1)
      assert.is_false(before:isClosed())
    end)
    assert.same({ true, true }, { before:isClosed(), after:isClosed() })
  end)

  it("hands returned objects, with their owners, to the caller", function()
    local sibling
    local view, binding, target = ctx:scope(function()
      local root, written = ctx:buffer("u32", { 1, 2, 3, 4 }), ctx:zeros("u32", 2)
      sibling = root:slice(0, 0, 1)
      local bound = generated.bind(generated.add(ctx), ctx:buffer("u32", { 5, 6 }), written)
      return root:slice(0, 1):slice(0, 1), bound, written
    end)
    assert.same({ 3, 4 }, view:toTable())
    assert.is_true(sibling:isClosed())
    binding:dispatchWords { 1 }
    assert.same({ 6, 7 }, target:toTable())
  end)

  it("spares the new buffers of an older binding that it returns", function()
    local target = ctx:zeros("u32", 2)
    local binding = generated.bind(generated.add(ctx), ctx:zeros("u32", 2), target)
    ctx:scope(function()
      binding:setRead(0, ctx:buffer("u32", { 4, 5, 6 }):slice(0, 1), true)
      return binding
    end)
    binding:dispatchWords { 1 }
    assert.same({ 6, 7 }, target:toTable())
  end)

  it("hands on a chain of counters and their owners", function()
    local x, room = ctx:buffer("u32", { 1, 2, 3 }), ctx:zeros("u32", 3)
    local first
    local last = ctx:scope(function()
      first = x:filter(">", 0)
      local second = x:filter(">", 1, { out = room:counted(first.counter) })
      return x:counted(second.counter)
    end)
    assert.same({ { 1, 2, 3 }, { 1, 2 } }, { first:toTable(), last:toTable() })
  end)

  it("hands them to the enclosing scope", function()
    local root, view
    ctx:scope(function()
      view = ctx:scope(function()
        root = ctx:buffer("i32", { 1, 2 })
        return root:slice(0, 1)
      end)
      assert.equal(2, view:item())
    end)
    assert.same({ true, true }, { root:isClosed(), view:isClosed() })
  end)

  it("does not adopt an older object that an inner scope returns", function()
    local older = ctx:zeros("f32", 1)
    ctx:scope(function()
      ctx:scope(function()
        return older
      end)
    end)
    assert.is_false(older:isClosed())
  end)

  it("leaves another context's objects alone", function()
    local other, stranger = helper.freshContext(), nil
    ctx:scope(function()
      stranger = other:buffer("i32", { 4 })
    end)
    assert.equal(4, stranger:item())
  end)

  it("holds objects weakly", function()
    local root = ctx:zeros("f32", 4)
    ctx:scope(function()
      local held = { root:slice(0, 1) }
      assert.equal(#held, root:borrowers())
      held[1] = nil
      helper.collect()
      assert.equal(0, root:borrowers())
    end)
  end)

  it("spares what the library and `pipeline` cache", function()
    local own = helper.freshContext()
    own:define("count", function(context)
      return context:kernel("out u32 y", "y = i;")
    end)
    local function work()
      return own:pipeline("count"):launch({ 2, 2 }):transpose():clone():toTable()
    end
    assert.same({ { 0, 2 }, { 1, 3 } }, own:scope(work))
    assert.is_false(own:pipeline("count"):isClosed())
    assert.same({ { 0, 2 }, { 1, 3 } }, work())
  end)

  it("lets queued work finish with the memory that it closes", function()
    local target = ctx:zeros("i32", 3)
    ctx:scope(function()
      target:write(ctx:buffer("i32", { 1, 2, 3 }))
    end)
    ctx:buffer("i32", { 9, 9, 9 })
    assert.same({ 1, 2, 3 }, target:toTable())
  end)

  it("refuses a yield, and still closes", function()
    local made
    local resumed = coroutine.resume(coroutine.create(function()
      ctx:scope(function()
        made = ctx:zeros("f32", 1)
        coroutine.yield()
      end)
    end))
    assert.is_false(resumed)
    assert.is_true(made:isClosed())
  end)

  it("lets its function close objects, and the context itself", function()
    local own = helper.freshContext()
    local result = own:scope(function()
      own:zeros("f32", 1):close()
      local open = own:zeros("f32", 1)
      own:close()
      return open
    end)
    assert.is_true(result:isClosed())
  end)

  it("wants a function", function()
    helper.raises("argument", function()
      ctx:scope "work"
    end)
  end)
end)
