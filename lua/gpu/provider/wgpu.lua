-- The provider on wgpu-native, which runs a generated kernel's WGSL. It offers only the SPI.
local check = require "gpu.check"
local common = require "gpu.provider.common"
local core = require "gpu.core"

local wgpu = {}

local OPTIONS = { device = "any" }

---@return lightuserdata
local function loadBackend()
  local ok, backend = pcall(core.require, "gpu.wgpu")
  if not ok then
    local message = "cannot load gpu.wgpu; install wgpu-native and build with WGPU_DIR set to its "
      .. "folder (%s)"
    check.fail("unavailable", message, (tostring(backend):gsub(":?\n\tno .*", "")))
  end
  return backend
end

---Opens a device through wgpu-native, or raises `unavailable`.
---@param options { device: integer|string? }? an index, best first, or part of a name
---@return gpu.Context
function wgpu.open(options, ...)
  check.noFurther("open", ...)
  local device = check.options(options, OPTIONS, "gpu.open").device
  local ctx, info =
    core.openBackend(device == nil and common.defaultDevice() or device, loadBackend())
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
