local gpu = require "gpu"
local helper = require "spec.support.helper"
local slow = require "spec.support.slow"

describe("a buffer's address", function()
  local HEADER = slow.HEADER
    .. [[
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
  ]]
  local ctx, load, store

  -- A context of its own, because an address slows every later launch.
  setup(function()
    ctx = gpu.open()
    local options = { header = HEADER }
    load = ctx:kernel("u32 one, u64 at, out u32 y", "y = Words(at).words[delay(i, one)];", options)
    store = ctx:kernel("u32 one, u64 at, u32 k", "Words(at).words[i] = delay(k + i, one);", options)
  end)

  teardown(function()
    ctx:close()
  end)

  local function loaded(address, count)
    local y = ctx:zeros("u32", count)
    load(1, address, y)
    return y
  end

  it("lets a kernel read and write device and pinned memory", function()
    for _, x in ipairs { ctx:zeros("u32", 3), ctx:pinned("u32", 3) } do
      assert.same({ 4, 5, 6 }, loaded(x:write({ 4, 5, 6 }):address(), 3):toTable())
      store:launch(2, 1, x:address(), 10)
      assert.same({ 10, 11, 6 }, x:toTable())
    end
  end)

  it("is that of the view's first element, and does not change", function()
    local x = ctx:buffer("u32", { { 0, 1, 2 }, { 3, 4, 5 } })
    local address = x:address()
    assert.equal(16, tonumber(x:subview({ 1, 1 }, { 1, 2 }):address() - address))
    assert.equal(3, tonumber(x:reshape({ 6 }):reinterpret("u8"):slice(0, 3):address() - address))
    ctx:clearCache()
    assert.is_true(x:address() == address)
    assert.same({ 3, 4, 5 }, loaded(x:at(0, 1):address(), 3):toTable())
  end)

  it("may be kept in another buffer", function()
    local a, b = ctx:buffer("u32", { 7 }), ctx:buffer("u32", { 8 })
    local follow =
      ctx:kernel("in u64 at, out u32 y", "y = Words(at).words[0];", { header = HEADER })
    assert.same({ 8, 7 }, follow(ctx:buffer("u64", { b:address(), a:address() })):toTable())
  end)

  it("makes every later launch count as a use of the buffer, and of no other", function()
    local x, plain, y = ctx:zeros("u32", 1), ctx:zeros("u32", 1), ctx:zeros("u32", 1)
    local readLate = slow.copies(ctx)
    local source = ctx:zeros("u32", 1)
    x:address()
    ctx:synchronize()
    readLate(source, y)
    assert.is_true(x:inUse())
    assert.is_false(plain:inUse())
  end)

  it("does not make the library's own work count as one", function()
    local x, y = ctx:zeros("u32", 1), ctx:zeros("u32", 1)
    x:address()
    ctx:synchronize()
    y:fill(1):clone()
    assert.is_false(x:inUse())
  end)

  it("orders hidden reads and writes across streams", function()
    local x, first, second = ctx:buffer("u32", { 1, 2 }), ctx:stream(), ctx:stream()
    local address = x:address()
    local old = first:run(loaded, address, 2)
    second:run(x.fill, x, 9)
    local filled = first:run(loaded, address, 2)
    second:run(store.launch, store, 2, 1, address, 20)
    assert.same({ 20, 21 }, first:run(x.clone, x):toTable())
    assert.same({ { 1, 2 }, { 9, 9 } }, { old:toTable(), filled:toTable() })
  end)

  it("orders a replay, even of a graph that was recorded before it was taken", function()
    local x, at = ctx:zeros("u32", 1), ctx:zeros("u64", 1)
    local options = { header = HEADER }
    local poke = ctx:kernel("u32 one, in u64 at", "Words(at).words[0] = delay(5u, one);", options)
    local graph = ctx:record(function()
      poke(1, at)
    end)
    at:write { x:address() }
    ctx:synchronize()
    ctx:stream():run(graph.replay, graph)
    assert.equal(5, x:item())
  end)

  it("stops ordering launches when its buffer is closed", function()
    local own = helper.freshContext()
    local x, y = own:zeros("u32", 1), own:zeros("u32", 1)
    local readLate, source = slow.copies(own), own:zeros("u32", 1)
    x:address()
    x:close()
    helper.raises("closed", function()
      x:address()
    end)
    local reused = own:zeros("u32", 1)
    own:synchronize()
    readLate(source, y)
    assert.is_false(reused:inUse())
  end)
end)
