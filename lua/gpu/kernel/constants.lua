-- A body's constants as macros, so that they serve in `#if` too.
local check = require "gpu.check"
local core = require "gpu.core"
local glsl = require "gpu.types.glsl"
local signature = require "gpu.kernel.signature"
local types = require "gpu.types"

local constants = {}

---@param number number
---@return string
local function doubleLiteral(number)
  if number ~= number or math.abs(number) == math.huge then
    return ("%s.0 / 0.0"):format(number ~= number and "0" or number > 0 and "1" or "-1")
  end
  -- Whatever the locale puts between the digits becomes a point.
  return (("%.17e"):format(number):gsub("[^%de+-]+", "."))
end

---@param t gpu.Type
---@param value any that fits it
---@param name string
---@return string
local function literal(t, value, name)
  local info = types.info(t)
  if info.kind == "array" then
    local flat, items = #value ~= info.count, {}
    local element = assert(flat and types.info(info.element).element or info.element)
    for place, item in ipairs(value) do
      items[place] = literal(element, item, name)
    end
    return ("%s(%s)"):format(info.seen, table.concat(items, ", "))
  elseif info.part then
    local parts = type(value) == "table" and value or { re = value }
    local re, im = literal(info.part, parts.re or 0, name), literal(info.part, parts.im or 0, name)
    return ("%s(%s, %s)"):format(info.seen, re, im)
  elseif info.class == "bool" then
    -- To `#if`, the word `true` is only a macro that is not defined.
    return core.encode(t, value, name) == "\1" and "0 == 0" or "0 == 1"
  elseif info.class == "float" then
    local text = doubleLiteral(tonumber(value) --[[@as number]])
    return info.seen == "double" and text:gsub("%d$", "%0lf") or text
  elseif info.size < 8 then
    return ("%.0f"):format(tonumber(value)) .. (info.class == "unsigned" and "u" or "")
  end
  return glsl.literal(value, t, name)
end

---@param key any
---@param value any
---@return string name
---@return gpu.Type
local function nameAndType(key, value)
  check.type(key, "string", "each key of constants")
  local typeName, name = key:match "^(%S+) +(%S+)$"
  signature.checkName(name or key, "a constant's name")
  local fractional = type(value) == "number" and value % 1 ~= 0
  local t =
    types.get(typeName or type(value) == "boolean" and "bool" or fractional and "f32" or "i32")
  if not types.info(t).seen then
    check.refuse("the type of the constant " .. name, "a scalar, vector or matrix", typeName)
  end
  return name or key, t
end

---@param given table
---@return string macros
---@return table<string, true> names
function constants.define(given)
  local lines, taken = {}, {}
  for key, value in pairs(given) do
    local name, t = nameAndType(key, value)
    if taken[name] then
      check.fail("argument", "two constants are named '%s'", name)
    end
    core.encode(t, value, "the constant " .. name)
    taken[name], lines[#lines + 1] =
      true, ("#define %s (%s)\n"):format(name, literal(t, value, name))
  end
  table.sort(lines)
  return table.concat(lines), taken
end

return constants
