-- What the core needs to know of LuaJIT's FFI: which cdata is memory or a number, and of what type.
local check = require "gpu.check"
local core = require "gpu.core"
local ffi = require "ffi"
local types = require "gpu.types"

---@class gpu.ffi
local bridge = {}

-- Each member is two arguments of a call, which can have 8,000. A larger struct is only bytes.
local MOST_MEMBERS = 3900

---The FFI tells a ctype's structure only through its text. These are the scalars by their names
---there. Where types share one, as `u16` and `f16` do, it stands for the first.
---@type table<string, gpu.Type>
local SCALARS = {}

---For each real scalar, the one that its ctype stands for.
---@type table<gpu.Type, gpu.Type>
local heldAs = {}

for _, scalar in ipairs(types.scalars) do
  local name = tostring(ffi.typeof(types.info(scalar).c)):match "^ctype<(.*)>$"
  SCALARS[name] = SCALARS[name] or scalar
  -- A complex number is held as its two parts, like a vector.
  heldAs[scalar] = not types.info(scalar).part and SCALARS[name] or nil
end
SCALARS.char, SCALARS["signed char"] = types.get "i8", types.get "i8"

---@class gpu.ffi.Form
---@field text string
---@field scalar gpu.Type? that it is made of
---@field pointer boolean
---@field array boolean
---@field constant boolean
---@field void boolean
---@field memory boolean false for functions, and for pointers to pointers

---@type table<integer, gpu.ffi.Form>
local forms = {}

---@param value ffi.cdata*|ffi.ctype*
---@return gpu.ffi.Form
local function formOf(value)
  local ctype = ffi.typeof(value --[[@as ffi.ctype*]])
  local id = tonumber(ctype) --[[@as integer]]
  if not forms[id] then
    local text = tostring(ctype):match "^ctype<(.*)>$"
    local base, declarator = text:match "^([%w_ ]*)(.*)$"
    local name = base:gsub("const ", ""):gsub("volatile ", ""):gsub(" $", "")
    local _, stars = declarator:gsub("%*", "")
    forms[id] = {
      text = text,
      scalar = SCALARS[name],
      pointer = stars > 0,
      array = declarator:find "%[" ~= nil,
      constant = base:find "const " ~= nil,
      void = name == "void",
      memory = stars <= 1 and not declarator:find "%(%)" and not declarator:find "%*%s*%[",
    }
  end
  return forms[id]
end

---@param t ffi.cdata*|ffi.ctype*
---@return gpu.Type? type nothing for a cdata that is not a ctype with a size
function bridge.elementType(t)
  if not (tonumber(t) and tostring(t):find "^ctype<") then
    return nil
  end
  local form, size = formOf(t), select(2, pcall(ffi.sizeof, t))
  return not form.pointer and not form.array and form.scalar
    or type(size) == "number" and types.opaque(size)
    or nil
end

---@type table<gpu.Type, ffi.ctype*>
local ctypes = {}

---Busted's `ffi.typeof` gives one answer for each text, so the text names the type that it is for.
---@param info gpu.types.Info
---@param text string
---@param ... any
---@return ffi.ctype*
local function declare(info, text, ...)
  return ffi.typeof(("%s /* %d */"):format(text, info.id), ...)
end

---Padding makes a shader's own types match too.
---@param info gpu.types.Info
---@return ffi.ctype*
local function declareStruct(info)
  local whole, members, arguments, filled = { offset = info.size }, {}, {}, 0
  for place = 1, #info.fields + 1 do
    local field = info.fields[place] or whole
    if field.offset > filled and info.reflected then
      members[#members + 1] = ("uint8_t gpu_padding%d[%d];"):format(place, field.offset - filled)
    end
    if field.type then
      members[#members + 1], filled = "$ $;", field.offset + field.type.size
      arguments[#arguments + 1] = bridge.ctype(field.type)
      arguments[#arguments + 1] = field.name
    end
  end
  return declare(info, "struct {" .. table.concat(members) .. "}", unpack(arguments))
end

---@param t gpu.Type
---@return ffi.ctype*
function bridge.ctype(t)
  if not ctypes[t] then
    local info = types.info(t)
    if info.kind == "scalar" then
      ctypes[t] = ffi.typeof(info.c)
    elseif info.kind == "struct" and #info.fields <= MOST_MEMBERS then
      ctypes[t] = declareStruct(info)
    elseif info.kind == "array" and info.size == info.count * info.element.size then
      ctypes[t] = declare(info, "$[$]", bridge.ctype(info.element), info.count)
    else
      ctypes[t] = declare(info, "struct { uint8_t bytes[$]; }", info.size)
    end
  end
  return ctypes[t]
end

---Indexing gives a reference to anything but a scalar, and so touches no memory.
---@param value any
---@param form gpu.ffi.Form
---@return integer?
local function innermostSize(value, form)
  while form.pointer or form.array do
    value = value[0]
    form = formOf(value)
  end
  return ffi.sizeof(value)
end

---@param value ffi.cdata*
---@param form gpu.ffi.Form
---@param t gpu.Type
---@return boolean
local function holds(value, form, t)
  local kind = types.info(t).kind
  if heldAs[form.scalar] then
    return form.scalar == types.onlyScalar(t, heldAs)
      or kind == "opaque" and t.size % form.scalar.size == 0
  elseif form.scalar then
    return not heldAs[t] and form.scalar.size == t.size
  end
  return form.void or not heldAs[t] and select(2, pcall(innermostSize, value, form)) == t.size
end

---@param value ffi.cdata*
---@param t gpu.Type?
---@return ffi.cdata* pointer
---@return integer? bytes nil for a pointer
---@return boolean constant
function core.hooks.readMemory(value, t)
  local form = formOf(value)
  if tonumber(value) or not form.memory then
    check.fail("argument", "FFI data must be an array, a struct or a pointer, got '%s'", form.text)
  elseif t and not holds(value, form, t) then
    check.fail("argument", "the FFI data must hold %s, got '%s'", t.name, form.text)
  end
  local bytes = not form.pointer and ffi.sizeof(value) or nil
  return ffi.cast("const void *", value), bytes, form.constant
end

---@param value ffi.cdata*
---@return number|boolean|nil result a number, or whether a 64-bit integer is signed
function core.hooks.readNumber(value)
  local number = tonumber(value)
  local text = number and tostring(value) or ""
  if text:find "^%-?%d+U?LL$" then
    return not text:find "U"
  end
  return text:find "^cdata<" and number or nil
end

---@param high integer
---@param low integer
---@param signed boolean
---@return ffi.cdata*
function core.hooks.makeInteger(high, low, signed)
  local bits = ffi.cast("uint64_t", high) --[[@as any]] * 2 ^ 32 + low
  return signed and ffi.cast("int64_t", bits) or bits
end

---@type table<gpu.Type, ffi.ctype*>
local pointers = {}

---@param address lightuserdata
---@param t gpu.Type
---@return ffi.cdata*
function core.hooks.makePointer(address, t)
  pointers[t] = pointers[t] or declare(types.info(t), "$ *", bridge.ctype(t))
  return ffi.cast(pointers[t], address)
end

---The types whose every value the FFI gives as a Lua number, and whether a number must fit them
---exactly. A float takes any number, rounded.
---@type table<gpu.Type, boolean>
local EXACT = {}
for scalar, held in pairs(heldAs) do
  local info = types.info(scalar)
  if held == scalar and info.class ~= "bool" and info.digits <= 53 then
    EXACT[scalar] = info.class ~= "float"
  end
end

---The interpreter would take longer over these loops than the core does.
---@param address lightuserdata
---@param t gpu.Type
---@return any? elements
---@return boolean? exact
local function numbersAt(address, t)
  local exact = EXACT[t]
  return exact ~= nil and jit.status() and core.hooks.makePointer(address, t) or nil, exact
end

---At anything but a number that fits it gives up, and the core says what is wrong.
---@param list table
---@param address lightuserdata
---@param count integer
---@param t gpu.Type
---@return true?
function core.hooks.storeNumbers(list, address, count, t)
  local elements, exact = numbersAt(address, t)
  if not elements then
    return nil
  end
  for place = 1, count do
    local value = rawget(list, place)
    if type(value) ~= "number" then
      return nil
    end
    elements[place - 1] = value
    if exact and elements[place - 1] ~= value then
      return nil
    end
  end
  -- Items may follow a nil. A traversal starts with the array part, and only that is in order.
  local last = math.max(count - 60, 1)
  for key in next, list, last do
    if key ~= last + 1 then
      break
    end
    last = key
  end
  for key in next, list, last == count and count or nil do
    if type(key) == "number" and key > count then
      return nil
    end
  end
  return true
end

---@param list table
---@param address lightuserdata
---@param count integer
---@param t gpu.Type
---@return true?
function core.hooks.loadNumbers(list, address, count, t)
  local elements = numbersAt(address, t)
  if not elements then
    return nil
  end
  for place = 1, count do
    rawset(list, place, elements[place - 1])
  end
  return true
end

types.bridge = bridge

return bridge
