---@meta
-- Sharing a Vulkan device and its buffers with a host. docs/hosts.md has the rules.

---A Vulkan handle: a light userdata, or an FFI pointer.
---@alias gpu.NativeHandle lightuserdata|ffi.cdata*

---A host's own device, for the option `vulkan` of `gpu.open`. It must outlive the context.
---@class gpu.HostDevice
---@field instance gpu.NativeHandle a VkInstance made with an `apiVersion` of at least 1.2
---@field physicalDevice gpu.NativeHandle
---@field device gpu.NativeHandle
---@field queueFamily integer the family of `queue`, which must be able to compute
---@field queue gpu.NativeHandle submitted to only inside calls of the library
---@field features string[]? the features and extensions that the host enabled; without it, the required ones

---What a host enables on its device, by Vulkan's own names.
---@class gpu.Requirements
---@field features string[] required
---@field extensions string[] required; there are none at present
---@field optionalFeatures string[] used if the host names them in `features`
---@field optionalExtensions string[] likewise

---Elements in a host's buffer.
---@class gpu.HostRange
---@field buffer gpu.NativeHandle a VkBuffer for storage, device addresses and transfers both ways
---@field offset integer? in bytes; 0 by default
---@field count integer|integer[] of elements, or their shape

---@class gpu
local gpu = {}

---The Vulkan features and extensions that a host enables to lend its device. It touches no driver.
---@return gpu.Requirements
function gpu.requirements() end

---@class gpu.Context
local Context = {}

---A Buffer over a host's VkBuffer, with no copy. Close it before the host destroys that.
---@param type gpu.TypeLike
---@param range gpu.HostRange
---@return gpu.Buffer
function Context:adopt(type, range) end

---@class gpu.Buffer
local Buffer = {}

---Where a dense buffer lies, for a host's own work. Keep it open until that work is submitted.
---@return lightuserdata buffer a VkBuffer, which other buffers may share
---@return integer offset in bytes
---@return integer size in bytes
function Buffer:native() end
