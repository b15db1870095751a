local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("two contexts", function()
  local here, there

  setup(function()
    here, there = helper.context(), gpu.open()
  end)

  teardown(function()
    there:close()
  end)

  it("pass a view as a dense copy of its type and shape", function()
    local x = here:buffer("i16", { { 1, 2, 3 }, { 4, 5, 6 } })
    local copy = x:transpose():to(there)
    x:fill(0):close()
    assert.equal(there, copy.context)
    assert.is_true(copy:isDense())
    assert.equal("i16", gpu.type(copy.type).name)
    assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, copy:toTable())
  end)

  it("pass structs, broadcasts, pinned memory and empty buffers", function()
    local entries = { { key = 1, value = 2 }, { key = 3, value = 4 } }
    assert.same(entries, here:buffer(gpu.KeyValue, entries):to(there):toTable())
    assert.same({ 7, 7, 7 }, here:pinned("u8", 1):fill(7):broadcast({ 3 }):to(there):toTable())
    assert.same({ 5, 0, 5 }, here:zeros("f32", { 5, 0, 5 }):to(there):dimensions())
  end)

  it("pass what another stream has yet to write", function()
    local x = here:zeros("u32", 2)
    here:stream():run(x.fill, x, 8)
    assert.same({ 8, 8 }, x:to(there):toTable())
  end)

  it("make a copy even within one context", function()
    local x = here:buffer("u32", { 1 })
    x:to(here):fill(2)
    assert.equal(1, x:item())
  end)

  it("leave a copy alive when its source's context ends", function()
    local source = helper.freshContext()
    local copy = source:buffer("u32", { 1, 2 }):to(here)
    source:close()
    assert.same({ 1, 2 }, copy:toTable())
  end)

  it("pass tens of megabytes #slow", function()
    local bytes = ("0123456789abcdefg"):rep(2400001)
    local x = here:buffer("u8", bytes)
    local copy = x:to(there)
    x:close()
    assert.is_true(copy:toBytes() == bytes)
    copy:close()
  end)

  it("refuse a target that is no context, has ended or has no room", function()
    local x, small = here:zeros("u8", 100000), helper.freshContext { memoryLimit = 4096 }
    helper.raises("argument", function()
      x:to(0)
    end)
    helper.raises("argument", function()
      x:to(x)
    end)
    helper.raises("memory", function()
      x:to(small)
    end)
    assert.equal(0, small:memory().active)
    small:close()
    helper.raises("closed", function()
      x:to(small)
    end)
  end)

  it("refuse each other's buffers and kernels, and change nothing", function()
    local ours, theirs = here:buffer("u32", { 1, 1, 1 }), there:buffer("u32", { 2, 2, 2 })
    local copy = here:kernel("in u32 x, out u32 y", "y = x;")
    local whole = here:kernel("out u32 y[]", "y(0) = 0u;")
    for _, use in ipairs {
      function()
        copy(theirs, ours)
      end,
      function()
        copy(ours, theirs)
      end,
      function()
        copy { x = theirs, y = ours }
      end,
      function()
        whole:launch(1, theirs)
      end,
      function()
        whole:dispatch(theirs, ours)
      end,
      function()
        ours:write(theirs)
      end,
      function()
        ours:counted(theirs:slice(0, 0, 1))
      end,
      function()
        here:upload(theirs, { 0, 0, 0 })
      end,
      function()
        here:download(theirs, {})
      end,
      function()
        here:enqueueDownload(theirs)
      end,
      function()
        here:readDownloaded(theirs, {})
      end,
      function()
        here:record(function()
          copy(theirs, ours)
        end)
      end,
    } do
      helper.raises("foreign", use)
    end
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 } }, { ours:toTable(), theirs:toTable() })
  end)
end)

describe("several devices", function()
  it("each get a context, and pass buffers but no other use", function()
    drivers.run(
      { lavapipes = 2 },
      [[
      assert(gpu.deviceCount() == 2)
      local first, second = gpu.open { device = 0 }, gpu.open { device = 1 }
      assert(first:info().index == 0 and second:info().index == 1)
      local function doubler(ctx)
        return ctx:kernel("inout u32 x", "x *= 2u;")
      end
      local there = doubler(first)(first:buffer("u32", { 1, 2, 3 })):to(second)
      helper.raises("foreign", function() doubler(first)(there) end)
      local back = doubler(second)(there):to(first)
      assert(there.context == second and back.context == first)
      second:close()
      helper.same({ 8, 16, 24 }, doubler(first)(back):toTable())
      helper.raises("unavailable|argument", function() gpu.open { device = 2 } end, "2")
    ]]
    )
  end)

  it("each have a shared context, which follows the selected device", function()
    drivers.run(
      { lavapipes = 2, env = { LUA_GPU_DEVICE = "1" } },
      [[
      assert(gpu.currentDevice() == 1 and gpu.open():info().index == 1)
      local second = gpu.shared()
      gpu.selectDevice(0)
      local first = gpu.shared()
      assert(first:info().index == 0 and second:info().index == 1 and not second:isClosed())
      gpu.selectDevice(1)
      assert(gpu.shared() == second)
    ]]
    )
  end)

  it("are ranked discrete, integrated, CPU, whatever order the driver gives", function()
    drivers.run(
      { lavapipes = 3, changes = "rising-kinds" },
      [[
      local seen = {}
      for place, device in ipairs(gpu.devices()) do
        assert(device.index == place - 1)
        seen[place] = device.name .. " " .. device.kind
      end
      helper.same({ "Listed 2 discrete", "Listed 1 integrated", "Listed 0 cpu" }, seen)
      assert(gpu.open():info().kind == "discrete")
      assert(gpu.open({ device = 2 }):info().kind == "cpu")
      local named = gpu.open { device = "ted 1" }
      assert(named:info().kind == "integrated" and named:driver() == "vulkan: Listed 1")
      helper.same({ 1, 2 }, named:buffer("u8", { 1, 2 }):toTable())
    ]]
    )
  end)
end)
