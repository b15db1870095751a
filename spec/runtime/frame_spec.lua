local core = require "gpu.core"
local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("core.frame", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("closes what its function made, except the results and what they borrow from", function()
    local older, made = ctx:buffer("u32", { 1, 2 }), {}
    local view, gap, number = core.frame(function(count)
      made.scratch, made.slice = ctx:zeros("u32", 4), older:slice(0, 1)
      return ctx:buffer("u32", { 7, 8, 9 }):counted(ctx:buffer("u32", { count })), nil, 5
    end, 2)
    assert.same({ { 7, 8 }, nil, 5 }, { view:toTable(), gap, number })
    assert.is_true(made.scratch:isClosed() and made.slice:isClosed())
    assert.same({ 1, 2 }, older:toTable())
  end)

  it("spares the objects in a table that it returns", function()
    local list, named = core.frame(function()
      return { ctx:buffer("u32", { 1 }), ctx:buffer("u32", { 2 }) }, { a = ctx:zeros("u32", 1) }
    end)
    assert.same({ 1, 2, 0 }, { list[1]:item(), list[2]:item(), named.a:item() })
  end)

  it("closes everything after an error, and passes the error on", function()
    local problem, made = {}, nil
    local ok, raised = pcall(core.frame, function()
      made = core.frame(ctx.zeros, ctx, "u32", 4)
      assert.is_false(made:isClosed())
      error(problem)
    end)
    assert.is_false(ok)
    assert.equal(problem, raised)
    assert.is_true(made:isClosed())
  end)

  it("spares kernels, and what is kept", function()
    local kernel, kept
    core.frame(function()
      kernel, kept = ctx:kernel("out u32 y", "y = i;"), core.keep(ctx:zeros("u32", 1))
    end)
    assert.same({ 0, 1 }, kernel:launch(2):toTable())
    assert.equal(0, kept:item())
    kept:close()
  end)

  it("covers every context, even one that is opened or closed meanwhile", function()
    local closing, opened, made = helper.freshContext(), nil, {}
    local older = ctx:zeros("u32", 1)
    core.frame(function()
      opened = helper.freshContext()
      made = { ctx:zeros("u32", 1), closing:zeros("u32", 1), opened:zeros("u32", 1) }
      closing:close()
    end)
    assert.is_true(made[1]:isClosed() and made[2]:isClosed() and made[3]:isClosed())
    assert.is_false(older:isClosed() or opened:isClosed())
  end)

  it("leaves its result to a scope around it", function()
    local sorted
    ctx:scope(function()
      sorted = gpu.sort(ctx:buffer("u32", { 2, 1 }))
      assert.same({ 1, 2 }, sorted:toTable())
    end)
    assert.is_true(sorted:isClosed())
  end)
end)
