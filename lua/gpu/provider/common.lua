-- What our providers share in opening a device.
local common = {}

---An environment variable, unless it is empty.
---@param name string
---@return string?
function common.setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@return integer|string device an index, or part of a name
function common.defaultDevice()
  local named = common.setting "LUA_GPU_DEVICE"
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
