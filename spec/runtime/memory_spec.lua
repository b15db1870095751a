local drivers = require "spec.support.drivers"
local helper = require "spec.support.helper"

local raises = helper.raises

local MIB = 2 ^ 20

describe("a context's memory", function()
  local ctx
  before_each(function()
    ctx = helper.freshContext()
  end)

  local function release(buffer)
    buffer:close()
    ctx:synchronize()
  end

  it("is reported in numbers, and starts unused", function()
    local memory = ctx:memory()
    for name in ("active peak mapped peakWithMapped pinned reserved wired"):gmatch "%a+" do
      assert.equal(0, memory[name], name)
    end
    for name in ("cached budget limit cacheLimit wiredLimit driverAllocations"):gmatch "%a+" do
      assert.is_true(memory[name] >= 0, name)
    end
  end)

  it("counts the bytes of open buffers, and nothing for views", function()
    local first, second = ctx:empty("f32", 1000), ctx:zeros("u8", 3 * MIB)
    local view = first:slice(0, 10)
    assert.equal(4000 + 3 * MIB, ctx:memory().active)
    release(view)
    release(second)
    assert.equal(4000, ctx:memory().active)
    release(first)
    assert.equal(0, ctx:memory().active)
  end)

  it("remembers its peak until that is reset", function()
    local kept = ctx:empty("u8", MIB)
    release(ctx:empty("u8", 4 * MIB))
    assert.same({ 5 * MIB, 5 * MIB }, { ctx:memory().peak, ctx:memory().peakWithMapped })
    ctx:resetPeak()
    assert.is_true(ctx:memory().peak <= kept.bytes)
    release(ctx:empty("u8", 2 * MIB))
    assert.equal(kept.bytes + 2 * MIB, ctx:memory().peak)
  end)

  it("is reused without asking the driver", function()
    local function round()
      for _, bytes in ipairs { 100, 5000, MIB, 20 * MIB } do
        ctx:empty("u8", bytes):close()
      end
    end
    round()
    local before = ctx:memory()
    assert.is_true(before.cached >= 20 * MIB and before.driverAllocations >= 1)
    for _ = 1, 100 do
      round()
    end
    assert.equal(before.driverAllocations, ctx:memory().driverAllocations)
  end)

  it("serves smaller sizes from a large cached block, and then the large one again", function()
    release(ctx:empty("u8", 96 * MIB))
    local parts = {}
    for place, size in ipairs { 13, 30, 17, 22 } do
      parts[place] = ctx:empty("u8", size * MIB)
    end
    for _, place in ipairs { 3, 1, 4, 2 } do
      parts[place]:close()
    end
    release(ctx:empty("u8", 90 * MIB))
    assert.same({ 1, 96 * MIB }, { ctx:memory().driverAllocations, ctx:memory().reserved })
  end)

  it("serves a larger size from small cached blocks", function()
    local function use(count, bytes)
      ctx:scope(function()
        for _ = 1, count do
          ctx:empty("u8", bytes)
        end
      end)
      return ctx:memory().reserved
    end
    assert.equal(use(64, MIB), use(12, 3 * MIB))
  end)

  it("orders work on memory that was cut or merged after the work before", function()
    local readLate = require("spec.support.slow").copies(ctx)
    local count = 2 ^ 13
    for _, sizes in ipairs { { 4, 3 }, { 3, 4 } } do
      ctx:synchronize()
      ctx:clearCache()
      local copy = ctx:empty("u32", count)
      ctx:empty("u8", 24 * MIB):close()
      local old = ctx:empty("u32", sizes[1] * MIB):fill(1)
      readLate(old:slice(0, 0, count), copy)
      old:close()
      ctx:empty("u32", sizes[2] * MIB):fill(2):close()
      helper.same({ 1, 1 }, { copy:item(0), copy:item(count - 1) })
    end
  end)

  -- Keeps one in 64 of many blocks, so that they lie far apart.
  local function scatter(count, bytes)
    local all = helper.sequence(count, function()
      return ctx:empty("u8", bytes)
    end)
    for place, buffer in ipairs(all) do
      if place % 64 ~= 0 then
        buffer:close()
      end
    end
    ctx:clearCache()
    return all
  end

  it("is not held in large slabs by a few small buffers", function()
    local kept = scatter(5 * 64, MIB)
    local memory = ctx:memory()
    assert.equal(5 * kept[64].bytes, memory.active)
    assert.is_true(memory.reserved >= memory.active and memory.reserved <= 8 * memory.active)
  end)

  it("keeps its slabs small beside a low limit", function()
    ctx:setMemoryLimit(64 * MIB)
    local kept = scatter(64, MIB)
    assert.is_true(ctx:memory().reserved <= 2 * kept[64].bytes)
  end)

  it("does not spend a large cached block on a tiny buffer", function()
    release(ctx:empty("u8", 96 * MIB))
    local kept = ctx:empty("u8", 1000)
    ctx:clearCache()
    assert.is_true(ctx:memory().reserved >= kept.bytes and ctx:memory().reserved <= 4 * MIB)
  end)

  it("gives the driver all back, with staging and pinned memory", function()
    ctx:scope(function()
      local x = ctx:buffer("u8", ("abc"):rep(MIB))
      x:slice(0, 0, MIB, 3):toBytes()
      ctx:pinned("u8", MIB)
    end)
    ctx:synchronize()
    ctx:clearCache()
    assert.equal(0, ctx:memory().reserved)
  end)

  it("is zeroed again when `zeros` reuses it", function()
    for _, count in ipairs { 1, 3, 1001, 300001 } do
      ctx:empty("u8", count):fill(255):close()
      assert.is_true(ctx:zeros("u8", count):toBytes() == ("\0"):rep(count))
    end
  end)

  it("empties its cache on demand, sparing open buffers", function()
    local function useAndClear()
      release(ctx:empty("u8", 40 * MIB))
      assert.is_true(ctx:memory().cached >= 40 * MIB)
      ctx:clearCache()
    end
    useAndClear()
    assert.equal(0, ctx:memory().cached)
    local kept = ctx:buffer("i32", { 1, 2, 3 })
    useAndClear()
    assert.same({ 1, 2, 3 }, kept:toTable())
  end)

  it("trims its cache at once to a lower limit, and stays within it", function()
    release(ctx:empty("u8", 40 * MIB))
    local old = ctx:memory().cacheLimit
    assert.equal(old, ctx:setCacheLimit(MIB))
    assert.equal(MIB, ctx:memory().cacheLimit)
    assert.is_true(ctx:memory().cached <= MIB)
    release(ctx:empty("u8", 40 * MIB))
    assert.is_true(ctx:memory().cached <= MIB)
    assert.equal(MIB, ctx:setCacheLimit(0))
    assert.equal(0, ctx:memory().cached)
  end)

  it("is bound to the byte by its limit, before anything is allocated", function()
    local old = ctx:memory().limit
    assert.equal(old, ctx:setMemoryLimit(1000))
    local first, second = ctx:zeros("u8", 999), ctx:zeros("u8", 1)
    local copy = ctx:kernel("in u8 x, out u8 y", "y = x;")
    local before = ctx:memory()
    for _, call in ipairs {
      { ctx.empty, ctx, "u8", 1 },
      { ctx.zeros, ctx, "u8", 512 * MIB },
      { ctx.buffer, ctx, "u8", { 1 } },
      { first.clone, first },
      { copy, second },
    } do
      raises("memory", function()
        call[1](helper.unpack(call, 2))
      end, "1000")
    end
    assert.same({ 1000, 1000 }, { ctx:memory().active, ctx:memory().peak })
    assert.is_true(ctx:memory().driverAllocations <= before.driverAllocations)
    assert.equal(1000, ctx:setMemoryLimit(old))
  end)

  it("does not count staging against the limit", function()
    ctx:setMemoryLimit(4 * MIB)
    local bytes = ("abcd"):rep(MIB)
    assert.is_true(ctx:buffer("u8", bytes):toBytes() == bytes)
  end)

  it("accepts a limit below its present use", function()
    local held = ctx:buffer("i32", { 1, 2, 3, 4 })
    ctx:setMemoryLimit(8)
    assert.equal(8, ctx:memory().limit)
    assert.same({ 7, 7, 7, 7 }, held:fill(7):toTable())
    raises("memory", function()
      ctx:empty("u8", 1)
    end)
    held:close()
    assert.equal(8, ctx:empty("u8", 8).bytes)
  end)

  it("never runs out because of its cache, or of frees that are still queued", function()
    ctx:setMemoryLimit(100 * MIB)
    ctx:empty("u32", 50 * MIB / 4):fill(1):close()
    assert.equal(80 * MIB, ctx:empty("u8", 80 * MIB).bytes)
  end)

  it("refuses a limit that is no count of bytes, and keeps the old one", function()
    local before = ctx:memory()
    for _, setter in ipairs { "setMemoryLimit", "setCacheLimit" } do
      for _, bytes in ipairs { -1, 0.5, 0 / 0, "1024", {} } do
        raises("argument", function()
          ctx[setter](ctx, bytes)
        end)
      end
    end
    assert.same(
      { before.limit, before.cacheLimit },
      { ctx:memory().limit, ctx:memory().cacheLimit }
    )
  end)

  it("never gives two open buffers the same bytes", function()
    local random, open = helper.random(2101), {}
    local function check(entry)
      assert.is_true(entry.buffer:toBytes() == string.char(entry.mark):rep(entry.buffer.count))
    end
    for step = 1, 600 do
      local slot = random(40)
      if open[slot] then
        if random(3) == 1 then
          check(open[slot])
        end
        open[slot].buffer:close()
      end
      local mark = step % 256
      open[slot] = { buffer = ctx:empty("u8", random(2 ^ random(0, 19))):fill(mark), mark = mark }
      if random(60) == 1 then
        ctx:clearCache()
      end
    end
    local bytes = 0
    for _, entry in pairs(open) do
      check(entry)
      bytes = bytes + entry.buffer.bytes
    end
    ctx:synchronize()
    assert.equal(bytes, ctx:memory().active)
  end)
end)

describe("the driver's budget", function()
  local function run(source)
    local start = "local ctx, MIB = gpu.open(), 2 ^ 20 "
    drivers.run({ lavapipes = 1, changes = "budget" }, start .. source)
  end

  it("is reported, and bounds the cache when more memory is needed", function()
    run [[
      assert(ctx:memory().budget == 512 * MIB)
      ctx:empty("u8", 192 * MIB):close()
      ctx:empty("u8", 256 * MIB):close()
      assert(ctx:memory().reserved == 448 * MIB)
      ctx:empty("u8", 320 * MIB):close()
      assert(ctx:memory().reserved == 320 * MIB)
      loader "crowd"()
      assert(ctx:memory().budget == 64 * MIB)
    ]]
  end)

  it("takes back cached memory when it shrinks, and so does disuse #slow", function()
    run [[
      local x = ctx:zeros("u8", 1000)
      local function passSecond()
        os.execute "sleep 1"
        x:fill(1)
        ctx:synchronize()
      end
      local newer = ctx:empty("u8", 8 * MIB)
      ctx:empty("u8", 96 * MIB):close()
      newer:close()
      loader "crowd"()
      passSecond()
      assert(ctx:memory().cached == 8 * MIB)
      local before = ctx:memory().driverAllocations
      for _ = 1, 4 do
        ctx:empty("u8", 512):close()
        passSecond()
      end
      local memory = ctx:memory()
      assert(memory.reserved < MIB and memory.cached == 512 and memory.driverAllocations == before)
    ]]
  end)
end)

describe("core.idle", function()
  local idle = require("gpu.core").idle

  it("passes over the block that the latest command uses", function()
    local ctx = helper.freshContext()
    local used = ctx:empty("u32", 1000):fill(1)
    local address = used:address()
    used:close()
    assert.are_not.equal(address, idle(ctx, "u32", 1000):address())
    assert.equal(address, ctx:empty("u32", 1000):address())
  end)

  it("keeps to a few blocks in a loop", function()
    local ctx = helper.freshContext()
    for round = 1, 300 do
      idle(ctx, "u32", 1024):fill(round):close()
    end
    assert.is_true(ctx:memory().cached <= 4 * 4096)
  end)
end)

describe("the option memoryLimit", function()
  it("bounds that context alone", function()
    local limited = helper.freshContext { memoryLimit = MIB }
    assert.equal(MIB, limited:memory().limit)
    raises("memory", function()
      limited:empty("u8", MIB + 1)
    end)
    assert.equal(MIB + 1, helper.context():empty("u8", MIB + 1).bytes)
  end)
end)
