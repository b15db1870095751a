local gpu = require "gpu"
local helper = require "spec.support.helper"

-- A provider is chosen once in a Lua state, so each case runs in a process of its own.
local PRELUDE = [[
  local spi = require "gpu.spi"
  local function provider(priority, available)
    return {
      priority = priority,
      available = function() return available end,
      open = function(options) return options end,
    }
  end
]]

local function run(source, env)
  return helper.output(PRELUDE .. source, { env = env or { LUA_GPU_PROVIDERS = false } })
end

-- The variables under which modules of these names and priorities can be required.
local function modules(priorities, listed)
  local folder = helper.folder()
  for name, priority in pairs(priorities) do
    local source = "return { priority = %d, available = function() end, open = function() end }"
    helper.writeFile(("%s/%s.lua"):format(folder, name), source:format(priority))
  end
  return { LUA_PATH = folder .. "/?.lua;" .. package.path, LUA_GPU_PROVIDERS = listed }
end

local PRINT_CHOICE = 'print(require("gpu").providerName)'
local PRINT_REFUSAL = 'print(select(2, pcall(require, "gpu")))'

describe("the provider", function()
  it("is gpu.provider.vulkan when none is registered", function()
    local output = run [[
      local gpu, vulkan = require "gpu", require "gpu.provider.vulkan"
      print(gpu.open == vulkan.open, gpu.available == vulkan.available, gpu.providerName)
    ]]
    assert.matches("^true\ttrue\t%S*vulkan\n$", output)
  end)

  it("is the one of the highest priority, whatever the order", function()
    local output = run([[
      spi.register("low", provider(1))
      spi.register("high", provider(7))
      spi.register("middle", provider(3))
    ]] .. PRINT_CHOICE)
    assert.equal("high\n", output)
  end)

  it("has priority 0 when it gives none", function()
    local register = 'spi.register("plain", provider()) spi.register("other", provider(%d)) '
    assert.equal("plain\n", run(register:format(-1) .. PRINT_CHOICE))
    assert.equal("other\n", run(register:format(1) .. PRINT_CHOICE))
    helper.contains(run(register:format(0) .. PRINT_REFUSAL), "gpu: ", "plain", "other")
  end)

  it("replaces the default even at a negative priority", function()
    assert.equal("meek\n", run('spi.register("meek", provider(-5)) ' .. PRINT_CHOICE))
  end)

  it("is refused on a tie for the top, naming both", function()
    local message = run([[
      spi.register("castor", provider(2))
      spi.register("lesser", provider(1))
      spi.register("pollux", provider(2))
    ]] .. PRINT_REFUSAL)
    assert.is_string(gpu.errorCode(message))
    helper.contains(message, "castor", "pollux")
  end)

  it("is chosen despite a tie below the top", function()
    local output = run([[
      spi.register("castor", provider(1))
      spi.register("pollux", provider(1))
      spi.register("zeus", provider(2))
    ]] .. PRINT_CHOICE)
    assert.equal("zeus\n", output)
  end)

  it("is chosen without asking whether it is available", function()
    local output = run([[
      local absent = provider(2)
      function absent.available() print "asked" return false end
      spi.register("absent", absent)
      spi.register("present", provider(1, true))
    ]] .. PRINT_CHOICE)
    assert.equal("absent\n", output)
  end)

  it("lends gpu its own functions", function()
    local output = run [[
      local mine = provider(1, true)
      spi.register("mine", mine)
      local gpu = require "gpu"
      print(gpu.open == mine.open, gpu.available == mine.available, gpu.layout.new({ 2, 3 }).count)
    ]]
    assert.equal("true\ttrue\t6\n", output)
  end)

  it("that is not ours leaves the other device functions unsupported", function()
    local output = run [[
      spi.register("mine", provider(1, true))
      local gpu = require "gpu"
      for _, name in ipairs { "devices", "deviceCount", "currentDevice", "shared" } do
        print(gpu.errorCode(select(2, pcall(gpu[name]))))
      end
      print(gpu.errorCode(select(2, pcall(gpu.selectDevice, 0))))
    ]]
    assert.equal(("unsupported\n"):rep(5), output)
  end)

  it("may be named in LUA_GPU_PROVIDERS", function()
    local env = modules({ slower = 1, faster = 5 }, "slower,faster")
    assert.equal("faster\n", run(PRINT_CHOICE, env))
    assert.equal("mine\n", run('spi.register("mine", provider(6)) ' .. PRINT_CHOICE, env))
  end)

  it("is the default when LUA_GPU_PROVIDERS is empty", function()
    helper.contains(run(PRINT_CHOICE, { LUA_GPU_PROVIDERS = "" }), "vulkan")
  end)

  it("is refused by name when LUA_GPU_PROVIDERS names no module", function()
    local message = run(PRINT_REFUSAL, { LUA_GPU_PROVIDERS = "no_such_provider" })
    assert.is_string(gpu.errorCode(message))
    helper.contains(message, "no_such_provider")
  end)

  it("is refused when it is ill-formed, and then takes no part", function()
    local output = run([[
      local good = provider(9)
      for _, bad in ipairs {
        "provider",
        { priority = 9, open = good.open },
        { priority = 9, available = good.available },
        { priority = 9.5, available = good.available, open = good.open },
        { priority = "9", available = good.available, open = good.open },
      } do
        print(select(2, pcall(spi.register, "bad", bad)):match "gpu: (%a+):")
      end
      print(select(2, pcall(spi.register, 7, good)):match "gpu: (%a+):")
      spi.register("good", provider(1.0))
    ]] .. PRINT_CHOICE)
    assert.equal(("argument\n"):rep(6) .. "good\n", output)
  end)

  it("cannot take another's name, and may register itself as its module loads", function()
    local output = run([[
      package.preload.own = function() spi.register("mine", provider(1)) end
      spi.register("taken", provider(0))
      print(select(2, pcall(spi.register, "taken", provider(9))):match "gpu: (%a+):")
    ]] .. PRINT_CHOICE, { LUA_GPU_PROVIDERS = "own" })
    assert.equal("argument\nmine\n", output)
  end)

  it("cannot be registered once gpu is loaded", function()
    local chosen = gpu.providerName
    helper.raises("state", function()
      require("gpu.spi").register("late", { priority = 99, available = print, open = print })
    end)
    assert.equal(chosen, gpu.providerName)
  end)
end)
