local helper = require "spec.support.helper"
local support = require "spec.hosts.support"

local NOWHERE = "/nonexistent/?"

-- What threads could share by mistake: the compiler, the cache, messages, and the copying threads.
local BUSY_WORKER = [[
  local number, gpu = ..., require "gpu"
  assert(gpu.available())
  for _ = 1, 2 do
    local ctx = gpu.open()
    local _, mistake = pcall(ctx.kernel, ctx, "out i32 y", "y = missing" .. number .. ";")
    assert(mistake:find("missing" .. number) and gpu.lastError() == mistake)
    local x, step = ctx:zeros("i32", 1000), ctx:kernel("i32 by, inout i32 y", "y += by;")
    local graph = ctx:record(function() step(number, x) end)
    ctx:stream():run(function() for _ = 1, 20 do graph:replay() end end)
    assert(x:readAsync():wait()[1000] == 20 * number)
    for index = 1000 * number, 1000 * number + 999 do
      assert(select(2, pcall(x.at, x, 0, index)):find(index))
    end
    local bytes = tostring(number):rep(2 ^ 24)
    assert(ctx:buffer("u8", bytes):toBytes() == bytes)
    step(1, x)
  end
  io.write "."
]]

-- Builds the example by its own Makefile. With `settings`, against a static library made with them.
local function build(settings, flags)
  local folder = helper.folder()
  local env = { MAKEFLAGS = false, PKG_CONFIG_PATH = folder .. "/lib/pkgconfig" }
  if settings then
    support.run(env, "make -j2 install-static PREFIX=%s " .. settings, folder)
  end
  local command = "make -C examples/c_host OUT=%s STATIC=%s CFLAGS=%s"
  support.run(env, command, folder, settings and "1" or "", flags or "-O2 -Wall -Wextra -Werror")
  return folder
end

local function countsPrimes(env, folder)
  local output = support.run(env, "%s/threads examples/c_host/worker.lua", folder)
  for number = 1, 4 do
    local primes = support.primesBelow(50000 * number) - support.primesBelow(50000 * (number - 1))
    helper.contains(output, ("worker %d: %d primes"):format(number, primes))
  end
end

describe("a C host", function()
  it("shares its device with the installed rock, and the validation layer is content", function()
    local folder = build()
    helper.writeFile(
      folder .. "/vk_layer_settings.txt",
      "khronos_validation.report_flags = error,warn,perf,info\n"
        .. "khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n"
    )
    local output = support.run({
      VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation",
      VK_LAYER_ENABLES = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
      VK_LAYER_SETTINGS_PATH = folder,
    }, "%s/share examples/c_host/share.lua", folder)
    helper.contains(output, "Validation Layer Active", "the host reads 600000")
    assert(
      not output:find "Validation Error" and not output:find "Validation [%a ]*Warning",
      output
    )
    countsPrimes({}, folder)
  end)

  it("links the whole library in, and needs no file", function()
    local folder = build ""
    local symbols = support.run({}, "nm -g --defined-only -j %s/lib/liblua-gpu.a", folder)
    assert.equal("lua_gpu_preload\n", symbols)
    local env = { LUA_PATH = NOWHERE, LUA_CPATH = NOWHERE, LUA_GPU_CACHE = "off" }
    helper.contains(support.run(env, "%s/share examples/c_host/share.lua", folder), "reads 600000")
    local script = helper.writeFile(
      folder .. "/main.lua",
      '\nprint(pcall(function() require("gpu").open { wrong = 1 } end))'
    )
    helper.contains(support.run(env, "%s/share %s", folder, script), "main.lua:2: gpu: argument")
  end)

  it("runs states on several threads, and ThreadSanitizer finds no race", function()
    -- The compiler's own copies of memcpy and its like would go unseen.
    local flags = "-O1 -g -fsanitize=thread -fno-builtin"
    -- A library that a suppression names must stay loaded, which preload.c sees to.
    local settings = "BUILD=build/threads LTO= CFLAGS='" .. flags .. "'"
    local folder = build(settings, flags .. " ../../tools/preload.c ../../spec/hosts/unmoved.c")
    helper.contains(support.run({}, "nm -u %s/lib/liblua-gpu.a", folder), "__tsan_write")
    local env = {
      LUA_PATH = NOWHERE,
      LUA_CPATH = NOWHERE,
      LUA_GPU_CACHE = folder .. "/cache",
      TSAN_OPTIONS = "suppressions=spec/hosts/threads.supp",
    }
    local script = helper.writeFile(folder .. "/main.lua", BUSY_WORKER)
    assert.equal("....", support.run(env, "%s/threads %s", folder, script))
  end)
end)
