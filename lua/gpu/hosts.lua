-- Borrowing the Vulkan device and the buffers of a host that has its own.
local check = require "gpu.check"
local core = require "gpu.core"

local hosts = {}

local DEVICE = {
  instance = "any",
  physicalDevice = "any",
  device = "any",
  queueFamily = "any",
  queue = "any",
  features = "table",
}
local RANGE = { buffer = "any", offset = "any", count = "any" }

---@param features table
---@return string names between spaces, as the core takes them
local function joinNames(features)
  local names, length = {}, #features
  for key, name in pairs(features) do
    if type(key) ~= "number" or key < 1 or key > length then
      check.fail("argument", "vulkan.features must be a list, got the key %s", check.describe(key))
    elseif type(name) ~= "string" or not name:find "^[%w_]+$" then
      check.refuse("an item of vulkan.features", "the name of a feature or extension", name)
    end
    names[#names + 1] = name
  end
  return " " .. table.concat(names, " ") .. " "
end

---@param host gpu.HostDevice
---@return gpu.Context
function hosts.borrow(host)
  check.options(host, DEVICE, "gpu.open's vulkan")
  local enabled = host.features and joinNames(host.features)
  local family = host.queueFamily
  return core.borrow(host.instance, host.physicalDevice, host.device, host.queue, family, enabled)
end

---@param ctx gpu.Context
---@param elementType gpu.TypeLike
---@param range gpu.HostRange
---@return gpu.Buffer
function hosts.adopt(ctx, elementType, range, ...)
  check.noFurther("adopt", ...)
  check.context(ctx)
  check.options(check.type(range, "table", "the range to adopt"), RANGE, "adopt")
  local offset = range.offset == nil and 0 or range.offset --[[@as integer]]
  return core.adopt(ctx, elementType, range.buffer, offset, range.count)
end

return hosts
