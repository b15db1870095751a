-- The parameters of a whole shader that a call may leave out.
local types = require "gpu.types"

local defaults = {}

---Lays a value's scalars out as its type has them.
---@param t gpu.Type
---@param words integer[] one for each scalar, or two for one of 64 bits
---@return string bytes
local function encode(t, words)
  local bytes, taken = {}, 0
  local function place(part, offset)
    local info = types.info(part)
    if info.fields then
      for _, field in ipairs(info.fields) do
        place(field.type, offset + field.offset)
      end
    elseif info.element then
      for index = 0, info.count - 1 do
        place(info.element, offset + index * info.stride)
      end
    else
      for byte = 0, info.size - 1 do
        taken = taken + (byte % 4 == 0 and 1 or 0)
        bytes[offset + byte + 1] = string.char(math.floor(words[taken] / 256 ^ (byte % 4)) % 256)
      end
    end
  end
  place(t, 0)
  for position = 1, t.size do
    bytes[position] = bytes[position] or "\0"
  end
  return table.concat(bytes)
end

---DXC gives every RWStructuredBuffer a block for its counter, whether or not the shader counts.
---@param view gpu.shader.View
---@param parameter gpu.core.Parameter
---@return boolean
local function isIdleCounter(view, parameter)
  local idle = false
  for _, variable in ipairs(view.lists.storage) do
    if variable.set == parameter.set and variable.binding == parameter.binding then
      if variable.used == 1 or not (variable.name or ""):find "^counter[._]var[._]" then
        return false
      end
      idle = true
    end
  end
  return idle
end

---Marks them as optional, and gives the initializers of OpenGL's uniforms as their defaults.
---@param view gpu.shader.View
---@param description gpu.core.Description
function defaults.describe(view, description)
  description.defaults = {}
  for _, default in ipairs(view.lists.default) do
    local place = description.names[default.name]
    local parameter = description.parameters[place]
    if parameter and parameter.role == "value" then
      parameter.optional = true
      description.defaults[place] = encode(parameter.type --[[@as gpu.Type]], default.operands)
    end
  end
  for _, parameter in ipairs(description.parameters) do
    if parameter.role == "storage" and isIdleCounter(view, parameter) then
      parameter.optional = true
    end
  end
end

return defaults
