local cache = require "gpu.op.cache"
local helper = require "spec.support.helper"
local tuning = require "gpu.op.tuning"

describe("the cache of kernels and plans", function()
  local ctx = helper.context()

  local function counting(kind)
    local made = 0
    local lookUp = cache[kind](function(owner)
      made = made + 1
      return { owner = owner }
    end)
    return lookUp, function()
      return made
    end
  end

  it("makes one entry for each context and list of keys", function()
    local lookUp, made = counting "of"
    local first = lookUp(ctx, 1, nil, "c")
    assert.equal(first, lookUp(ctx, 1, false, "c"))
    assert.equal(first, lookUp(ctx:empty("u8", 1), 1, nil, "c"))
    assert.not_equal(first, lookUp(ctx, 1, nil, "c", nil, nil, true))
    assert.not_equal(first, lookUp(helper.freshContext(), 1, nil, "c"))
    assert.equal(ctx, lookUp(ctx:empty("u8", 1), 2).owner)
    assert.equal(4, made())
  end)

  it("keeps the entries of each tuning apart", function()
    local lookUp, made = counting "tuned"
    local own, other = lookUp(ctx, 1), tuning.with(ctx, { processors = 3 }, lookUp, ctx, 1)
    assert.not_equal(own, other)
    assert.equal(other, tuning.with(ctx, { processors = 3 }, lookUp, ctx, 1))
    assert.equal(own, lookUp(ctx, 1))
    assert.equal(2, made())
  end)

  it("keeps what is in use, and a bounded number of the rest", function()
    local lookUp = counting "of"
    local used, alive = lookUp(ctx, "used"), setmetatable({}, { __mode = "k" })
    for key = 1, 5 * cache.GENERATION do
      alive[lookUp(ctx, key)] = true
      assert.equal(used, lookUp(ctx, "used"))
    end
    helper.collect()
    local count = 0
    for _ in pairs(alive) do
      count = count + 1
    end
    assert.is_true(count >= cache.GENERATION / 2 and count <= 2 * cache.GENERATION, count)
  end)

  it("drops a kernel with no harm to queued work or a graph", function()
    local adding = cache.body(function(_, step)
      return "inout u32 x", ("x += %du;"):format(step)
    end)
    local x, dropped = ctx:buffer("u32", { 1, 2 }), setmetatable({}, { __mode = "v" })
    local graph = ctx:record(function()
      dropped[1] = adding(ctx, 1)
      adding(ctx, 1)(x)
    end)
    adding(ctx, 10)(x)
    for step = 100, 100 + 2 * cache.GENERATION do
      adding(ctx, step)
    end
    helper.collect()
    assert.is_nil(dropped[1])
    graph:replay()
    assert.same({ 12, 13 }, x:toTable())
  end)
end)
