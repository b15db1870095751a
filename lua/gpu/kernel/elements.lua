-- Element types in GLSL: their declarations, and loads and stores of them by address.
local glsl = require "gpu.types.glsl"
local types = require "gpu.types"

---The declarations that one variant needs, in order.
---@class gpu.kernel.Elements
---@field lines string[]
---@field names table<string|gpu.Type, string>
---@field aligned boolean whether each element lies at a multiple of its size, or of 16
---@field coherent boolean whether invocations may see each other's writes
---@field moves boolean? whether structs are only moved, so that no member is named
local Elements = {}
local META = { __index = Elements }

---@param aligned boolean
---@param coherent boolean
---@return gpu.kernel.Elements
function Elements.new(aligned, coherent)
  return setmetatable({ lines = {}, names = {}, aligned = aligned, coherent = coherent }, META)
end

-- Words that GLSL keeps for itself, but that no compute shader has a use for.
local SPARE = " active asm attribute cast centroid class common enum extern external filter fixed "
  .. "flat goto half inline input interface invariant long namespace output partition patch public "
  .. "resource sample short smooth static template this union unsigned using varying "

---Lets a parameter or a member have such a name.
---@param name string
---@return string name
function Elements:free(name)
  if SPARE:find(" " .. name .. " ", 1, true) then
    self.lines[#self.lines + 1] = ("#define %s gpu_%s_"):format(name, name)
  end
  return name
end

local WORDS = { "uint8_t", "uint16_t", [4] = "uint" }

---Its name as it lies in memory. One that GLSL has no name for is a struct that can only be moved.
---@param t gpu.Type
---@return string
function Elements:stored(t)
  local info = types.info(t)
  if info.stored or self.names[t] then
    return info.stored or self.names[t]
  end
  local name, members = info.name, {}
  if info.kind == "struct" and not info.reflected and not self.moves then
    for place, field in ipairs(info.fields) do
      local member, label = types.info(field.type), self:free(field.name)
      members[place] = member.stored and ("%s %s;"):format(member.stored, label)
        or ("%s %s[%d];"):format(self:stored(member.element), label, member.count)
    end
  else
    local unit = math.min(info.alignment, 4)
    name = ("gpu_Opaque%d"):format(#self.lines)
    members[1] = ("%s gpu_words[%d];"):format(WORDS[unit], math.floor(info.size / unit))
  end
  self.lines[#self.lines + 1] = ("struct %s { %s };"):format(name, table.concat(members, " "))
  self.names[t] = name
  return name
end

---Its name in a body.
---@param t gpu.Type
---@return string
function Elements:seen(t)
  return types.info(t).seen or self:stored(t)
end

---@param t gpu.Type
---@return integer
function Elements:alignment(t)
  local alignment = self.aligned and 16 or types.info(t).alignment
  while t.size % alignment ~= 0 do
    alignment = math.floor(alignment / 2)
  end
  return alignment
end

---The element at an address, in its stored type.
---@param t gpu.Type
---@param address string
---@param writable boolean?
---@param alignment integer? if it is known to be more
---@return string
function Elements:at(t, address, writable, alignment)
  local access = not writable and "readonly " or self.coherent and "coherent " or ""
  local layout = "layout(buffer_reference, scalar, buffer_reference_align = %d) %sbuffer "
  local declaration = layout:format(alignment or self:alignment(t), access)
    .. ("@ { %s gpu_value; };"):format(self:stored(t))
  if not self.names[declaration] then
    self.names[declaration] = ("gpu_At%d"):format(#self.lines)
    self.lines[#self.lines + 1] = declaration:gsub("@", self.names[declaration])
  end
  return ("%s(%s).gpu_value"):format(self.names[declaration], address)
end

---A bool is a byte, which converts only by way of a `uint`.
---@param name string
---@return string?
function Elements.boolCarrier(name)
  return name == "bool" and "uint" or name:find "^bvec" and "uvec" .. name:sub(-1) or nil
end

---@param t gpu.Type
---@param address string
---@param alignment integer?
---@return string
function Elements:load(t, address, alignment)
  return glsl.load(self:at(t, address, false, alignment), t)
end

---@param t gpu.Type
---@param address string
---@param value string
---@param alignment integer?
---@return string
function Elements:store(t, address, value, alignment)
  local target = self:at(t, address, true, alignment)
  return ("%s = %s;"):format(target, glsl.store(value, t))
end

return Elements
