-- A context on a host's device. The host is examples/c_host/share.c, with real Vulkan work.
local gpu = require "gpu"
local helper = require "spec.support.helper"

local PRELUDE = table.concat({
  "package.loaded.busted = { subscribe = function() end, fail = error }",
  'local engine, gpu, helper = ..., require "gpu", require "spec.support.helper"',
  "local function open(changes)",
  "  local vulkan = {}",
  "  for key, value in pairs(engine.vulkan) do vulkan[key] = value end",
  "  for key, value in pairs(changes or {}) do vulkan[key] = value or nil end",
  "  return gpu.open { vulkan = vulkan }",
  "end",
  "local function words(...) return string.char(...):gsub('.', '%0\\0\\0\\0') end ",
}, " ")

local function inHost(source)
  local path =
    helper.writeFile(helper.folder() .. "/main.lua", PRELUDE .. source .. " io.write 'end'")
  local output, status =
    helper.shell(helper.quote(helper.build .. "/spec/share") .. " " .. helper.quote(path))
  assert.same({ "end", 0 }, { output, status })
end

describe("gpu.requirements", function()
  it("names features and extensions, with no driver", function()
    local source = 'print(table.concat(require("gpu").requirements().features, " "))'
    assert.equal(
      "robustBufferAccess shaderInt64 storageBuffer16BitAccess storageBuffer8BitAccess "
        .. "bufferDeviceAddress scalarBlockLayout timelineSemaphore\n",
      helper.output(source, { env = helper.NO_DEVICE })
    )
    local requirements = gpu.requirements()
    assert.same({}, requirements.extensions)
    helper.contains(table.concat(requirements.optionalFeatures, " "), "shaderFloat64")
    helper.contains(table.concat(requirements.optionalExtensions, " "), "VK_EXT_robustness2")
  end)
end)

describe("a context on a host's device", function()
  it("uses only what the host says that it enabled", function()
    inHost [[
      local bare, named = open { features = false }, gpu.requirements().features
      for _, feature in ipairs { "f16", "f64", "floatAtomics", "hostImport" } do
        assert(bare:info().features[feature] == false, feature)
      end
      helper.raises("unsupported", function() bare:kernel("out f64 y", "y = i;"):launch(2) end)
      helper.raises("unsupported", function() bare:wrap("u8", "abcd") end)

      named[#named + 1] = "samplerAnisotropy"
      named[#named + 1] = "not_shaderFloat64"
      assert(not open({ features = named }):info().features.f64)

      local full = open():info()
      local offered = gpu.devices()[full.index + 1]
      assert(full.name == offered.name and not full.features.f16)
      assert(full.features.f64 == offered.features.f64)
      assert(full.features.hostImport == offered.features.hostImport)
    ]]
  end)

  it("runs primitives and array math on the required features alone #slow", function()
    inHost [[
      local ctx, random = open { features = false }, helper.random(5)
      local keys, total = helper.sequence(30000, function() return random(0, 255) end), 0
      local x = ctx:buffer("u8", keys)
      local sums = {}
      for at, key in ipairs(keys) do
        total = total + key
        sums[at] = total
      end
      helper.same(sums, x:scan():toTable())
      helper.same(total, x:sum():item())
      helper.same(total / 2, (x:astype "f32" * 0.5):sum():item())
      table.sort(keys)
      helper.same(keys, x:sort():toTable())
    ]]
  end)

  it("refuses a wrong description, and leaves the device usable", function()
    inHost [[
      local function refuses(code, changes, ...)
        helper.raises(code, function() open(changes) end, ...)
      end
      for _, name in ipairs { "instance", "physicalDevice", "device", "queue" } do
        refuses("argument", { [name] = false }, "vulkan." .. name, "got nil")
        refuses("argument", { [name] = 7 }, "vulkan." .. name, "got 7")
        refuses("argument", { [name] = io.stdout }, "vulkan." .. name)
      end
      refuses("argument", { queueFamily = false }, "queueFamily")
      refuses("argument", { queueFamily = 2 ^ 32 }, "queueFamily", "4294967296")
      refuses("argument", { allocator = 1 }, "allocator")
      refuses("argument", { features = { shaderInt64 = true } }, "list", "shaderInt64")
      refuses("argument", { features = { "two names" } }, "two names")
      refuses("unavailable", { features = { "robustBufferAccess" } }, "shaderInt64")
      refuses("unavailable", { physicalDevice = engine.vulkan.queue }, "physicalDevice")
      helper.raises("argument", function() gpu.open { vulkan = engine.vulkan, device = 0 } end)
      helper.same({ 1, 2 }, open():buffer("u32", { 1, 2 }):clone():toTable())
    ]]
  end)

  it("takes handles as FFI pointers", function()
    helper.needFfi()
    inHost [[
      local ffi = require "ffi"
      ffi.cdef "struct VkDevice_T;"
      local ctx = open { device = ffi.cast("struct VkDevice_T *", engine.vulkan.device) }
      local buffer = engine.newBuffer(8)
      ctx:adopt("u32", { buffer = ffi.cast("void *", buffer), count = 2 }):fill(4):close()
      assert(engine.contents(buffer) == words(4, 4))
      for _, wrong in ipairs { ffi.new "void *", ffi.new "int[2]", ffi.new("uint64_t", 8) } do
        helper.raises("argument", function() open { queue = wrong } end)
      end
    ]]
  end)

  it("alternates with the host's work, in streams and graphs too", function()
    inHost [[
      local ctx = open()
      local count = ctx:info().kind == "cpu" and 4096 or 2 ^ 24
      local x, y = ctx:zeros("u32", count), ctx:zeros("u32", count)
      local step = ctx:kernel("in u32 x, out u32 y", "y = x + 1u;")
      local stream, graph = ctx:stream(), ctx:record(function() step(x, y) end)
      local ways = {
        function() step(x, y) end,
        function() stream:run(function() step(x, y) end) end,
        function() graph:replay() end,
      }
      local to, offset = x:native()
      for round = 1, 60 do
        ways[round % 3 + 1]()
        ctx:flush()
        engine.copy(to, offset, y:native())
      end
      assert(x:toBytes() == words(60):rep(count))
    ]]
  end)

  it("follows the host's work when it reads, writes or maps host memory", function()
    inHost [[
      local ctx = open()
      local x, ballast = ctx:pinned("u32", 4), ctx:empty("u32", 2 ^ 23)
      local function fillLate(word)
        engine.fill(0, ballast:native())
        engine.fill(word, x:native())
      end
      for word = 1, 5 do
        fillLate(word)
        assert(x:item(3) == word)
        fillLate(0)
        x:write { 1, 2, 3, 4 }
        engine.contents(engine.newBuffer(4))
        helper.same({ 1, 2, 3, 4 }, x:toTable())
        fillLate(word)
        x:map(function(pointer) assert(ctx:buffer("u32", pointer, 4):item(3) == word) end)
      end
    ]]
  end)
end)

describe("the collector, on a host's queue,", function()
  it("submits nothing for a buffer, a graph or a context", function()
    inHost [[
      local ctx, watched = open(), engine.newBuffer(8)
      local x = ctx:adopt("u32", { buffer = watched, count = 2 })
      local dropped = { ctx:adopt("u32", { buffer = engine.newBuffer(4), count = 1 }) }
      local recorded = ctx:adopt("u32", { buffer = engine.newBuffer(4), count = 1 })
      dropped[2] = ctx:record(function() recorded:fill(1) end)
      x:fill(9)
      dropped[1]:fill(1)
      recorded:fill(1):close()
      dropped = nil
      helper.collect()
      assert(ctx:memory().mapped == 8)
      assert(engine.contents(watched) == words(0, 0))

      ctx:flush()
      x:fill(5)
      local seen = setmetatable({ ctx }, { __mode = "v" })
      ctx, x, recorded = nil, nil, nil
      helper.collect()
      assert(seen[1] == nil and engine.contents(watched) == words(9, 9))
    ]]
  end)

  it("keeps wrapped memory for the work that it could not start", function()
    helper.needFeature "hostImport"
    helper.needFfi()
    inHost [[
      local ctx, ffi = open(), require "ffi"
      local seen, copy = setmetatable({}, { __mode = "v" }), ctx:zeros("u32", 2)
      local function queue()
        local data = { ffi.new("uint32_t[2]", 7, 8) }
        seen[1] = ffi.gc(data[1], function() seen.freed = true end)
        copy:write(ctx:wrap("u32", data[1], { wait = false }))
      end
      queue()
      helper.collect()
      assert(ctx:memory().mapped == 0 and ctx:inFlight() == 0 and not seen.freed)
      helper.same({ 7, 8 }, copy:toTable())
      copy:close()
      helper.collect()
      assert(seen.freed)
    ]]
  end)

  it("leaves no work behind for a later adoption of the same memory to overtake", function()
    inHost [[
      local ctx, range = open(), { buffer = engine.newBuffer(4), count = 1 }
      ;(function() ctx:adopt("u32", range):fill(3) end)()
      helper.collect()
      ctx:adopt("u32", range)
      assert(engine.contents(range.buffer) == words(3))
    ]]
  end)
end)

describe("ctx:adopt", function()
  it("works on part of a buffer, and finishes that work when it is closed", function()
    inHost [[
      local ctx, buffer = open(), engine.newBuffer(28)
      engine.fill(1, buffer, 0, 28)
      local x = ctx:adopt("u32", { buffer = buffer, offset = 4, count = { 2, 2 } })
      assert(x.location == "wrapped" and ctx:memory().mapped == 16)
      helper.same({ buffer, 12, 8 }, { x:at(0, 1):native() })
      local last = ctx:adopt("u32", { buffer = buffer, offset = 24, count = 1 }):fill(6)
      ctx:kernel("inout u32 x", "x += i;")(x:transpose())
      local glsl = "#version 450\nlayout(binding = 0) buffer X { uint x[]; };"
        .. "void main() { x[3] = x.length() * 10; }"
      ctx:shader({ glsl = glsl }):dispatch(1, { x = x })
      x:close()
      local seen = { engine.contents(buffer):byte(1, -1) }
      helper.same({ words(1, 1, 3, 2, 40, 1, 6):byte(1, -1) }, seen)
      last:fill(7)
      ctx:close()
      assert(engine.contents(buffer) == words(1, 1, 3, 2, 40, 1, 7))
    ]]
  end)

  it("refuses what it cannot borrow, and keeps nothing", function()
    inHost [[
      local ctx, buffer = open(), engine.newBuffer(64)
      local held = ctx:adopt("u32", { buffer = buffer, offset = 8, count = 2 })
      local function refuses(code, range, ...)
        helper.raises(code, function() ctx:adopt("u32", range) end, "main.lua", ...)
      end
      refuses("argument", nil, "table")
      refuses("argument", { count = 1 }, "buffer", "got nil")
      refuses("argument", { buffer = buffer }, "count")
      refuses("argument", { buffer = buffer, count = 1, size = 4 }, "size")
      refuses("argument", { buffer = buffer, count = 1, offset = -4 }, "offset", "-4")
      refuses("argument", { buffer = buffer, count = 1, offset = 18 }, "multiple of 4", "18")
      refuses("bounds", { buffer = buffer, count = 2 ^ 20, offset = 16 }, "4194304")
      refuses("bounds", { buffer = buffer, count = 1, offset = 2 ^ 40 })
      refuses("overlap", { buffer = buffer, count = 3 })
      local own = ctx:zeros("u32", 1)
      refuses("overlap", { buffer = own:native(), count = 1 }, "own")
      ctx:setMemoryLimit(12)
      refuses("memory", { buffer = buffer, count = 1 })
      assert(ctx:memory().mapped == held.bytes)
      assert(ctx:adopt("u32", { buffer = buffer, count = 0 }).count == 0)
    ]]
  end)

  it("needs a host's device", function()
    local ctx = helper.context()
    helper.raises("unsupported", function()
      ctx:adopt("u32", { buffer = ctx:zeros("u32", 1):native(), count = 1 })
    end, "vulkan")
  end)
end)

describe("buffer:native", function()
  it("may be closed or dropped as soon as the host has submitted its work", function()
    inHost [[
      local ctx, seen = open(), engine.newBuffer(4)
      local ballast = ctx:empty("u32", 2 ^ 23)
      local endings = {
        function(x) x:close() ctx:pinned("u32", 2 ^ 20) end,
        function() end,
        function() ctx:close() end,
      }
      for word, ending in ipairs(endings) do
        local held = { ctx:pinned("u32", 2 ^ 20):fill(word) }
        local buffer, offset = held[1]:native()
        ctx:setCacheLimit(word == 1 and 2 ^ 30 or 0)
        ctx:synchronize()
        for _ = 1, 8 do engine.fill(0, ballast:native()) end
        engine.copy(seen, 0, buffer, offset, 4)
        ending(table.remove(held))
        helper.collect()
        assert(engine.contents(seen) == words(word))
      end
    ]]
  end)

  it("follows a dense view, and refuses a strided, counted or closed one", function()
    local ctx = helper.context()
    local x = ctx:zeros("f32", 10)
    local buffer, offset, size = x:native()
    assert.equal(40, size)
    assert.same({ buffer, offset + 12, 8 }, { x:slice(0, 3, 2):native() })
    local counted = x:counted(ctx:zeros("u32", 1))
    for code, view in pairs { argument = x:slice(0, 0, 3, 2), unsupported = counted } do
      helper.raises(code, function()
        view:native()
      end, "native")
    end
    x:close()
    helper.raises("closed", function()
      x:native()
    end)
  end)
end)
