-- The provider on wgpu-native, which runs a generated kernel's WGSL. It offers only the SPI.
local check = require "gpu.check"
local common = require "gpu.provider.common"
local core = require "gpu.core"

local wgpu = {}

local OPTIONS = { device = "any" }
local MISSING = "cannot load gpu.wgpu; install wgpu-native and build with its folder as WGPU_DIR"

---Opens a device through wgpu-native, or raises `unavailable`.
---@param options { device: integer|string? }? an index, best first, or part of a name
---@return gpu.Context
function wgpu.open(options, ...)
  check.noFurther("open", ...)
  local device = check.options(options, OPTIONS, "gpu.open").device
  local backend = check.load("gpu.wgpu", MISSING)
  local ctx, info = core.openBackend(device == nil and common.defaultDevice() or device, backend)
  ---@type gpu.kernel.Compiler
  core.cache(ctx).compiler = function(self, artifacts, request)
    if not artifacts.wgsl then
      check.fail("unsupported", "the wgpu provider runs WGSL, and the artifacts have none")
    end
    return core.require("gpu.wgsl").compile(self, artifacts.wgsl, request, info.limits)
  end
  return ctx
end

---Whether `open` would work now. It never raises, and leaves nothing open.
---@return boolean
---@return string? reason
function wgpu.available(...)
  check.noFurther("available", ...)
  return common.canOpen(wgpu.open)
end

return wgpu
