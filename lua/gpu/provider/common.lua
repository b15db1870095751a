-- What our providers share in opening a device.
local check = require "gpu.check"

local common = {}

---@return integer|string device an index, or part of a name
function common.defaultDevice()
  local named = check.setting "LUA_GPU_DEVICE"
  return named and (named:find "^%d%d?$" and tonumber(named) or named) or 0
end

---Whether a context can be opened, as `available` answers.
---@param open fun(...): gpu.Context
---@param ... any
---@return boolean
---@return string? reason
function common.canOpen(open, ...)
  local ok, result = pcall(open, ...)
  if not ok then
    return false, tostring(result):match "gpu: %a+: (.*)" or tostring(result)
  end
  result:close()
  return true
end

return common
