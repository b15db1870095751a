-- A kernel's methods that describe it, or are made of others.
local check = require "gpu.check"
local core = require "gpu.core"

local methods = {}

---@param kernel gpu.Kernel
---@return gpu.core.Description
local function describe(kernel)
  core.check(kernel, "Kernel", "self")
  return core.description(kernel)
end

---@param kernel gpu.Kernel
---@return gpu.Parameter[]
function methods.parameters(kernel, ...)
  check.noFurther("parameters", ...)
  local list = {}
  for place, listed in ipairs(describe(kernel).listing) do
    list[place] = check.copy(listed)
  end
  return list
end

---@param kernel gpu.Kernel
---@return string
function methods.spirv(kernel, ...)
  check.noFurther("spirv", ...)
  local message = "kernel '%s' has letter types, and has not run yet"
  return describe(kernel).spirv or check.fail("state", message, kernel.name) --[[@as string]]
end

---@param kernel gpu.Kernel
---@param name string
---@return gpu.Type
function methods.typeOf(kernel, name, ...)
  check.noFurther("typeOf", ...)
  return (describe(kernel).elementTypes or {})[check.type(name, "string", "the name")]
    or check.fail(
      "argument",
      "kernel '%s' has no parameter '%s' of a fixed type",
      kernel.name,
      name
    ) --[[@as gpu.Type]]
end

---@param kernel gpu.Kernel
local function synchronize(kernel)
  if core.kind(kernel) ~= "Kernel" then
    check.refuse("self", "a Kernel", kernel)
  end
  kernel.context:synchronize()
end

---@param kernel gpu.Kernel
---@param ... any the range and the arguments
---@return gpu.LaunchResult
function methods.launchAndSynchronize(kernel, ...)
  local launched, launchError = pcall(core.classes.Kernel.launch, kernel, ...)
  local synchronized, synchronizeError = pcall(synchronize, kernel)
  return {
    ok = launched and synchronized,
    launchError = not launched and launchError or nil,
    synchronizeError = not synchronized and synchronizeError or nil,
  }
end

return methods
