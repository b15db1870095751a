-- What shaders/primitives/sort/key.glsl needs to know of a type of key.
local types = require "gpu.types"

local keys = {}

---@param macros table<string, string|integer|boolean>
---@param keyType gpu.Type
---@return table<string, string|integer|boolean> macros
function keys.addMacros(macros, keyType)
  local info = types.info(keyType)
  macros.KEY_BYTES, macros.KEY_DIGITS = info.size, info.digits
  macros.KEY_IS_FLOAT, macros.KEY_IS_BOOL = info.class == "float", info.class == "bool"
  return macros
end

---This is an argument and no macro, so that signed and unsigned keys share their shaders.
---@param keyType gpu.Type
---@return boolean
function keys.isSigned(keyType)
  return types.info(keyType).class == "signed"
end

return keys
