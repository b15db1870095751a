local gpu = require "gpu"
local helper = require "spec.support.helper"
local slow = require "spec.support.slow"

local function elements(array, count)
  return helper.sequence(count, function(position)
    return array[position]
  end)
end

local function counted(ctx)
  local memory = ctx:memory()
  return memory.active + memory.mapped
end

describe("host memory", function()
  local ctx, double

  setup(function()
    ctx = helper.context()
    double = ctx:kernel("inout T x", "x = x + x;")
  end)

  describe("that is pinned", function()
    it("has a type and shape, and lies on the host", function()
      local x = ctx:pinned("i16", { 2, 3 })
      assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, x:toTable())
      assert.same({ 6, 12, "host" }, { x.count, x.bytes, x.location })
      assert.equal("host", x:transpose().location)
      assert.same({}, ctx:pinned("f32", 0):toTable())
    end)

    it("is where a CPU device keeps every buffer", function()
      assert.equal(ctx:info().kind == "cpu" and "host" or "device", ctx:zeros("u8", 1).location)
    end)

    it("is zeroed even when it is reused", function()
      for _ = 1, 4 do
        local x = ctx:pinned("u8", 1001)
        assert.equal(("\0"):rep(1001), x:toBytes())
        x:fill(255):close()
      end
    end)

    it("is read and written by kernels and copies", function()
      local host, device = ctx:pinned("f32", 3):write { 1, 2, 3 }, ctx:zeros("f32", 3)
      double(device:write(double(host)))
      assert.same({ 2, 4, 6 }, host:toTable())
      assert.same({ 4, 8, 12 }, host:write(device):toTable())
    end)

    it("is counted apart from the device's memory, and outside its limit", function()
      local own = helper.freshContext { memoryLimit = 2 ^ 20 }
      local x, y = own:pinned("u8", 600000), own:pinned("u8", 600000)
      assert.same({ 0, 1200000 }, { counted(own), own:memory().pinned })
      assert.equal(2 ^ 20, own:empty("u8", 2 ^ 20).bytes)
      x:close()
      assert.same({ y.bytes, 0 }, { own:memory().pinned, own:memory().cached })
    end)

    it("refuses a bad type or size", function()
      helper.raises("argument", function()
        ctx:pinned("f33", 1)
      end, "f33")
      for _, size in ipairs { -1, 1.5, "many", {}, { 2, -1 }, 2 ^ 32 } do
        helper.raises("argument", function()
          ctx:pinned("u8", size)
        end)
      end
    end)
  end)

  describe("that is mapped", function()
    it("shows all queued work, and takes what is stored through its pointer", function()
      local x, source = ctx:pinned("u32", 3), ctx:buffer("u32", { 1, 2, 3 })
      local _, writeLate = slow.copies(ctx)
      ctx:stream():run(writeLate, source, x)
      x:map(function(pointer, count)
        assert.equal(3, count)
        assert.same({ 1, 2, 3 }, ctx:buffer("u32", pointer, count):toTable())
        ctx:buffer("u32", { 7, 8 }):read(pointer, 0, 2)
      end)
      assert.same({ 14, 16, 6 }, double(x):toTable())
    end)

    it("waits for queued readers too", function()
      local x, y = ctx:pinned("u32", 2):write { 1, 2 }, ctx:zeros("u32", 2)
      local zeros, readLate = ctx:zeros("u32", 2), slow.copies(ctx)
      ctx:synchronize()
      ctx:stream():run(readLate, x, y)
      x:map(function(pointer, count)
        zeros:read(pointer, 0, count)
      end)
      assert.same({ { 0, 0 }, { 1, 2 } }, { x:toTable(), y:toTable() })
    end)

    it("has a typed pointer under LuaJIT, at the view's own first element", function()
      local ffi = helper.needFfi()
      local x = ctx:pinned("i16", { 3, 2 })
      x:at(0, 1):map(function(pointer, count)
        assert.is_true(ffi.istype("int16_t *", pointer))
        assert.equal(2, count)
        pointer[0], pointer[1] = -5, 6
      end)
      assert.same({ { 0, 0 }, { -5, 6 }, { 0, 0 } }, x:toTable())
      local entries = ctx:pinned(gpu.KeyValue, 2)
      entries:map(function(pointer)
        pointer[1].value = 9
      end)
      assert.same({ key = 0, value = 9 }, entries:item(1))
    end)

    it("may be empty", function()
      assert.equal(
        0,
        ctx:pinned("f32", 0):map(function(_, count)
          return count
        end)
      )
    end)

    it("refuses every other use meanwhile, through any view", function()
      local x, other = ctx:pinned("u32", 4):fill(1), ctx:zeros("u32", 4)
      local view, graph = x:slice(0, 0, 2), ctx:record(function()
        x:fill(9)
      end)
      x:map(function()
        for _, use in ipairs {
          function()
            double(x)
          end,
          function()
            double(view)
          end,
          function()
            x:fill(9)
          end,
          function()
            x:write { 9 }
          end,
          function()
            other:write(x)
          end,
          function()
            x:toTable()
          end,
          function()
            x:readAsync()
          end,
          function()
            x:clone()
          end,
          function()
            x:map(print)
          end,
          function()
            graph:replay()
          end,
        } do
          helper.raises("state", use, "map")
        end
        assert.same({ 0, 0, 0, 0 }, double(other):toTable())
      end)
      assert.same({ 1, 1, 1, 1 }, x:toTable())
    end)

    for _, victim in ipairs { "buffer", "context" } do
      it("stays while its " .. victim .. " is closed under it", function()
        local own = helper.freshContext()
        local x = own:pinned("u32", 100000):fill(7)
        local seen
        local ok, message = pcall(x.map, x, function(pointer, count)
          (victim == "buffer" and x or own):close()
          if victim == "buffer" then
            own:clearCache()
            own:pinned("u32", count):fill(9):toBytes()
          end
          helper.collect()
          seen = ctx:buffer("u32", pointer, count):item(count - 1)
        end)
        assert(ok or gpu.errorCode(message) == "closed", message)
        assert.equal(7, seen)
        assert.is_true(x:isClosed())
      end)
    end

    it("must be dense and writable", function()
      local x = ctx:pinned("u32", { 2, 3 })
      helper.raises("argument", function()
        x:transpose():map(error)
      end, "dense")
      helper.raises("argument|overlap", function()
        x:broadcast({ 2, 2, 3 }):map(error)
      end)
    end)

    it("cannot lie on the device", function()
      if ctx:info().kind == "cpu" then
        assert.equal(
          2,
          ctx:zeros("u32", 2):map(function(_, count)
            return count
          end)
        )
      else
        helper.raises("argument|unsupported", function()
          ctx:zeros("u32", 2):map(error)
        end, "device")
      end
    end)

    it("raises a fault of the work that it waits for, once", function()
      local y = ctx:pinned("u32", 1)
      ctx:kernel("in u32 items[], out u32 y", "y = items(77);")(ctx:zeros("u32", 3), y)
      helper.raises("bounds", function()
        y:map(error)
      end, "77")
      assert.equal(
        1,
        y:map(function(_, count)
          return count
        end)
      )
    end)
  end)

  describe("that is wrapped", function()
    local function needWrap()
      helper.needFeature "hostImport"
      return helper.needFfi()
    end

    it("is the caller's memory itself", function()
      local data = needWrap().new("float[3]", 1, 2, 3)
      local x = ctx:wrap("f32", data)
      assert.same({ 3, "wrapped" }, { x.count, x.location })
      double(x)
      ctx:synchronize()
      assert.same({ 2, 4, 6 }, elements(data, 3))
      data[1] = 50
      assert.same({ 4, 100, 12 }, double(x):toTable())
      x:map(function(pointer)
        assert.is_true(pointer == data + 0)
      end)
      x:close()
    end)

    it("lies at any address, across pages, and leaves its neighbours alone", function()
      local data = needWrap().new "uint8_t[20000]"
      for _, first in ipairs { 0, 1, 3, 17, 4095, 4096 } do
        helper.ffi.fill(data, 20000, 1)
        double(ctx:wrap("u8", data + first, 9001)):close()
        helper.same(
          helper.sequence(20000, function(position)
            return position >= first and position < first + 9001 and 2 or 1
          end),
          elements(data, 20000)
        )
      end
    end)

    it("is copied from and to, whatever its address", function()
      local data = needWrap().new("uint8_t[200]", helper.sequence(200))
      for _, first in ipairs { 1, 4, 24 } do
        local x, expected = ctx:wrap("u8", data + first, 100), elements(data + first, 100)
        local copy = x:clone()
        helper.same(expected, copy:toTable())
        helper.same(expected, x:fill(0):write(copy):toTable())
        x:close()
      end
    end)

    it("must be aligned as its type is", function()
      local ffi = needWrap()
      local words = ffi.new "uint32_t[4]"
      helper.raises("argument", function()
        ctx:wrap("u32", ffi.cast("void *", ffi.cast("char *", words) + 1), 2)
      end, "multiple of 4")
    end)

    it("takes a light userdata with a count", function()
      helper.needFeature "hostImport"
      local owner = helper.freshContext():pinned("u32", 4):fill(3)
      owner:map(function(pointer)
        -- Some drivers cannot import memory that a driver has itself allocated.
        local ok, x = pcall(ctx.wrap, ctx, "u32", pointer, 3)
        if not ok and ctx:info().kind ~= "cpu" and gpu.errorCode(x) == "unsupported" then
          helper.skip "this driver cannot import another context's pinned memory"
        end
        assert(ok, x)
        double(x):close()
      end)
      assert.same({ 6, 6, 6, 3 }, owner:toTable())
    end)

    it("is finished with when close returns", function()
      local data = needWrap().new "uint32_t[3]"
      local x, _, writeLate = ctx:wrap("u32", data, { wait = false }), slow.copies(ctx)
      ctx:stream():run(writeLate, ctx:buffer("u32", { 4, 5, 6 }), x)
      x:close()
      assert.same({ 4, 5, 6 }, elements(data, 3))
    end)

    it("keeps its data alive for a view, and lets go afterwards", function()
      local ffi, weak = needWrap(), setmetatable({}, { __mode = "v" })
      local function tail(data)
        weak[1] = data
        return ctx:wrap("u32", data):slice(0, 1)
      end
      local held = { tail(ffi.new("uint32_t[3]", 1, 2, 3)) }
      helper.collect()
      assert.is_not_nil(weak[1])
      assert.same({ 4, 6 }, double(held[1]):toTable())
      held[1] = nil
      helper.collect()
      assert.is_nil(weak[1])
    end)

    it("keeps its data alive for queued work and for a graph", function()
      local ffi, y, count = needWrap(), ctx:zeros("u32", 300000), 300000
      local function copyFrom(value)
        y:write(ctx:wrap("u32", ffi.new("uint32_t[?]", count, value), { wait = false }))
      end
      local function churn()
        helper.collect()
        for _ = 1, 4 do
          ffi.new("uint32_t[?]", count, 99)
        end
      end
      copyFrom(5)
      churn()
      assert.equal(5, y:item(count - 1))
      local graph = ctx:record(function()
        copyFrom(6)
      end)
      churn()
      graph:replay()
      assert.equal(6, y:item(count - 1))
      graph:close()
    end)

    it("may not meet memory that is already wrapped, but may lie beside it", function()
      local data = needWrap().new("uint32_t[8]", 1)
      local middle = ctx:wrap("u32", data + 2, 4)
      helper.raises("overlap", function()
        ctx:wrap("u32", data)
      end)
      helper.raises("overlap", function()
        ctx:wrap("u32", data + 5, 2)
      end)
      helper.raises("overlap", function()
        ctx:wrap("u32", data + 3, 1)
      end)
      local before, after = ctx:wrap("u32", data, 2), ctx:wrap("u32", data + 6, 2)
      double(before):close()
      after:fill(5):close()
      middle:close()
      local whole = ctx:wrap("u32", data)
      assert.same({ 2, 2, 1, 1, 1, 1, 5, 5 }, whole:toTable())
      whole:close()
    end)

    it("counts as mapped, against the memory limit", function()
      local ffi, own = needWrap(), helper.freshContext { memoryLimit = 2 ^ 20 }
      local x, more = own:wrap("u8", ffi.new "uint8_t[600000]"), ffi.new "uint8_t[600000]"
      local memory = own:memory()
      assert.same({ 0, 0 }, { memory.active, memory.peak })
      assert.is_true(memory.mapped >= 600000 and memory.peakWithMapped >= 600000)
      helper.raises("memory", function()
        own:wrap("u8", more)
      end)
      helper.raises("memory", function()
        own:zeros("u8", 600000)
      end)
      x:close()
      assert.equal(0, own:memory().mapped)
      own:wrap("u8", more):close()
    end)

    it("may be empty", function()
      assert.same({}, ctx:wrap("f32", needWrap().new "float[1]", 0):toTable())
    end)

    it("must be memory of the right type and length", function()
      local ffi = needWrap()
      local data = ffi.new "float[4]"
      helper.raises("argument", function()
        ctx:wrap("i32", data)
      end, "i32")
      helper.raises("argument", function()
        ctx:wrap("f32", data + 0)
      end, "count")
      helper.raises("argument|bounds", function()
        ctx:wrap("f32", data, 5)
      end, "5")
      helper.raises("argument", function()
        ctx:wrap("f32", data, -1)
      end)
      helper.raises("argument", function()
        ctx:wrap("f32", ffi.cast("float *", 0), 4)
      end)
    end)

    it("is never a table, and never changes a string", function()
      helper.needFeature "hostImport"
      helper.raises("argument", function()
        ctx:wrap("f32", { 1, 2 })
      end, "table")
      helper.raises("argument", function()
        ctx:wrap("f32", 2)
      end)
      local text = ("w"):rep(100)
      helper.raises("argument|readonly", function()
        ctx:wrap("u8", text):fill(0):close()
      end)
      assert.equal(119, text:byte(100))
    end)
  end)

  describe("inUse", function()
    it("is true for what queued work reads or writes, and for its views", function()
      local readLate = slow.copies(ctx)
      local x, y, idle = ctx:zeros("u32", 4), ctx:zeros("u32", 4), ctx:zeros("u32", 4)
      for _, buffer in ipairs { x, y, y:slice(0, 1) } do
        ctx:synchronize()
        assert.is_false(buffer:inUse())
        readLate(x, y)
        assert.is_true(buffer:inUse())
        assert.is_false(idle:inUse())
      end
    end)

    it("turns false by polling alone", function()
      local x, deadline = ctx:pinned("u32", 1), os.time() + 120
      ctx:stream():run(x.fill, x, 5)
      while x:inUse() do
        assert(os.time() < deadline, "polling made no progress")
      end
      assert.equal(5, x:item())
      x:close()
      helper.raises("closed", function()
        x:inUse()
      end)
    end)
  end)

  describe("the wired limit", function()
    it("is recorded, and its setter gives the old one", function()
      local own = helper.freshContext()
      assert.is_boolean(own:canWire())
      assert.equal(own:memory().wiredLimit, own:setWiredLimit(2 ^ 26))
      assert.equal(2 ^ 26, own:memory().wiredLimit)
      assert.equal(2 ^ 26, own:setWiredLimit(own:info().memory))
    end)

    it("bounds what is wired, and never an allocation", function()
      local own = helper.freshContext()
      own:setWiredLimit(2 ^ 20)
      local x = own:zeros("u8", 2 ^ 22):fill(3)
      assert.is_true(own:memory().wired <= (own:canWire() and 2 ^ 20 or 0))
      own:setWiredLimit(0)
      assert.equal(3, x:item(2 ^ 22 - 1))
    end)

    it("refuses more than the device has, and what is not a size", function()
      local own = helper.freshContext()
      own:setWiredLimit(4096)
      helper.raises("argument|memory", function()
        own:setWiredLimit(own:info().memory + 1)
      end)
      for _, bytes in ipairs { -1, 0.5, 0 / 0, "lots" } do
        helper.raises("argument", function()
          own:setWiredLimit(bytes)
        end)
      end
      assert.equal(4096, own:memory().wiredLimit)
    end)
  end)
end)
