local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local BYTES = 2 ^ 32 + 2 ^ 20
local COUNT = BYTES / 4

-- Elements of `u32`: each window of 8 lies across 2^31 bytes, across 2^32, or at an end.
local WINDOWS = { 0, 2 ^ 29 - 4, 2 ^ 30 - 4, COUNT - 8 }

local function canAllocate(info)
  return info.limits.allocationBytes >= BYTES and info.memory >= BYTES
end

describe("a buffer that the device cannot hold", function()
  it("is refused, and the context goes on working", function()
    local ctx = helper.freshContext()
    local info = ctx:info()
    local bytes = canAllocate(info) and 4 * info.memory or BYTES
    local message = helper.raises("memory|unsupported", function()
      ctx:empty(gpu.opaque(4096), math.floor(bytes / 4096))
    end)
    assert.matches("gpu: %a+: .*%d", message)
    assert.equal(0, ctx:memory().active)
    assert.same({ 1, 2 }, ctx:buffer("i32", { 1, 2 }):toTable())
  end)
end)

describe("a buffer of more than 4 GiB #slow", function()
  local function open()
    local info = helper.context():info()
    if not canAllocate(info) or info.memory < 3 * BYTES then
      helper.skip(info.name .. " cannot hold two buffers of more than 4 GiB")
    end
    return helper.freshContext()
  end

  -- A buffer in which every element is its own position.
  local function numbered()
    local ctx = open()
    return ctx, ctx:kernel("out u32 y", "y = i;"):launch(COUNT)
  end

  local function checkWindows(buffer, expected)
    for _, first in ipairs(WINDOWS) do
      local values = helper.sequence(8, function(place)
        return expected(first + place)
      end)
      helper.same(values, buffer:slice(0, first, 8):toTable(), ("from %.0f"):format(first))
    end
  end

  local function itself(position)
    return position
  end

  it("is zeroed and filled throughout", function()
    local x = open():zeros("u32", COUNT)
    assert.equal(BYTES, x.bytes)
    checkWindows(x, function()
      return 0
    end)
    x:fill(7):slice(0, 2 ^ 30 + 1):fill(9)
    checkWindows(x, function(position)
      return position > 2 ^ 30 and 9 or 7
    end)
  end)

  it("is written and read at each mark", function()
    local x = open():zeros("u32", COUNT)
    for _, first in ipairs(WINDOWS) do
      local values = helper.sequence(8, function(place)
        return first + place
      end)
      x:write(values, first)
    end
    checkWindows(x, itself)
    assert.equal(2 ^ 30, x:item(2 ^ 30))
    assert.equal(model.bytes(2 ^ 30 + 1, 4), x:slice(0, 2 ^ 30 + 1, 1):toBytes())
  end)

  it("is read into and written from FFI memory, whole", function()
    local ffi = helper.needFfi()
    local ctx, x = numbered()
    -- LuaJIT's own arrays stop at 2 GiB.
    ffi.cdef "void *malloc(size_t); void free(void *);"
    local host = ffi.cast("uint32_t *", ffi.C.malloc(BYTES))
    helper.defer(function()
      ffi.C.free(host)
    end)
    x:read(host, 0, COUNT)
    for position = 0, COUNT - 1, 4099 do
      assert(host[position] == position, position)
    end
    x:close()
    checkWindows(ctx:buffer("u32", host, COUNT), itself)
  end)

  it("is cloned, and copied between its far ends", function()
    local _, x = numbered()
    local copy = x:clone()
    checkWindows(copy, itself)
    copy:write(x:slice(0, 2 ^ 30 - 1, 2)):write(x:slice(0, 5, 2), 2 ^ 30 - 1)
    assert.same({ 2 ^ 30 - 1, 2 ^ 30, 2 }, copy:slice(0, 0, 3):toTable())
    assert.same({ 5, 6, 2 ^ 30 + 1 }, copy:slice(0, 2 ^ 30 - 1, 3):toTable())
  end)

  it("has strided views that reach across it", function()
    local _, x = numbered()
    local sparse = x:slice(0, 1, 3, 2 ^ 29)
    assert.same({ 1, 2 ^ 29 + 1, 2 ^ 30 + 1 }, sparse:toTable())
    assert.same({ 1, 2 ^ 29 + 1, 2 ^ 30 + 1 }, sparse:clone():toTable())
    local turned = x:reshape({ -1, 2 ^ 18 }):transpose():clone()
    for _, row in ipairs { 0, 2047, 2048, 4095, 4096 } do
      assert.equal(row * 2 ^ 18 + 5, turned:item(5, row))
      assert.equal(row * 2 ^ 18 + 2 ^ 18 - 1, turned:item(2 ^ 18 - 1, row))
    end
    sparse:fill(0)
    checkWindows(x, function(position)
      return position % 2 ^ 29 == 1 and 0 or position
    end)
    sparse:write { 4, 5, 6 }
    assert.same({ 4, 5, 6 }, { x:item(1), x:item(2 ^ 29 + 1), x:item(2 ^ 30 + 1) })
  end)

  it("is a per-element argument, dense and strided", function()
    local ctx, x = numbered()
    checkWindows(x, itself)
    local step = ctx:kernel("inout u32 y", "y += 1u;")
    step(x)
    step(x:slice(0, 1, COUNT / 2, 2))
    local wrong = ctx:zeros("u32", 1)
    local body = "if (x != i + 1u + i % 2u) { atomicAdd(wrong(0), 1u); }"
    ctx:kernel("in u32 x, inout u32 wrong[]", body)(x, wrong)
    assert.equal(0, wrong:item())
    checkWindows(x, function(position)
      return position + 1 + position % 2
    end)
  end)

  it("is a whole-buffer argument, of rank 1 and 2", function()
    local ctx, x = numbered()
    local marks = { 3, 2 ^ 29 - 1, 2 ^ 29, 2 ^ 30 - 1, 2 ^ 30, COUNT - 1 }
    local indices = ctx:buffer("u32", marks)
    local gather = ctx:kernel("in u32 t[], in u32 at, out u32 y", "y = t(at);")
    helper.same(marks, gather(x, indices):toTable())
    local scatter = ctx:kernel("out u32 t[][], in u32 at", "t(at >> 18, at & 0x3ffffu) = 10u + i;")
    scatter(x:reshape { -1, 2 ^ 18 }, indices)
    local written = {}
    for place, mark in ipairs(marks) do
      written[mark] = 9 + place
    end
    checkWindows(x, function(position)
      return written[position] or position
    end)
  end)

  it("may hold 2^32 - 1 elements, each visited once", function()
    local ctx = open()
    local x = ctx:zeros("u8", 2 ^ 32 - 1)
    ctx:kernel("inout u8 y", "y += i % 251u;")(x)
    for _, position in ipairs { 1, 2 ^ 31 - 1, 2 ^ 31, 2 ^ 31 + 1, 2 ^ 32 - 2 } do
      assert.equal(position % 251, x:item(position))
    end
  end)
end)
