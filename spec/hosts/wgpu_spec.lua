local helper = require "spec.support.helper"

local CHOSEN = { LUA_GPU_PROVIDERS = "gpu.provider.wgpu" }

local function needModule()
  local file = io.open(helper.build .. "/gpu/wgpu.so")
  if file then
    file:close()
    return
  end
  local expected = os.getenv "CI" and (os.getenv "WGPU_DIR" or "") ~= ""
  assert(not expected, "CI and WGPU_DIR are set, but gpu/wgpu.so was not built")
  helper.skip "gpu.wgpu is not built; set WGPU_DIR as docs/providers.md says"
end

local function unavailability(variables)
  variables.LUA_GPU_PROVIDERS = CHOSEN.LUA_GPU_PROVIDERS
  local source = [[
    local gpu = require "gpu"
    print(gpu.providerName, gpu.errorCode(select(2, pcall(gpu.open))), gpu.available())
  ]]
  return helper.output(source, { env = variables })
end

-- A provider is chosen once in a Lua state, so its specs run in a process of their own.
local function passes(specs)
  needModule()
  local command = ('%s "$(command -v busted)" %s'):format(helper.lua, specs)
  local output, status = helper.shell(command, { env = CHOSEN })
  assert(status == 0 and output:find "[1-9]%d* successes / 0 failures / 0 errors", output)
end

describe("the wgpu provider", function()
  it("passes the conformance spec", function()
    passes "spec/hosts/conformance"
  end)

  it("passes its own specs", function()
    passes "spec/hosts/wgpu/provider.lua spec/hosts/wgpu/wgsl.lua"
  end)

  it("says how to build it, where it is not built", function()
    local folder = helper.folder()
    local core = helper.quote(helper.build .. "/gpu/core.so")
    helper.shell(("cd %s && mkdir gpu && cp %s gpu"):format(helper.quote(folder), core))
    local output = unavailability { LUA_CPATH = folder .. "/?.so" }
    helper.contains(output, "gpu.provider.wgpu\tunavailable\tfalse\t", "wgpu-native", "WGPU_DIR")
  end)

  it("says what to install, where there is no device", function()
    needModule()
    local output =
      unavailability { VK_DRIVER_FILES = "/nonexistent", VK_ICD_FILENAMES = "/nonexistent" }
    helper.contains(output, "gpu.provider.wgpu\tunavailable\tfalse\t", "driver")
  end)
end)
