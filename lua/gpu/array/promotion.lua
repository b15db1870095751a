-- The type and shape that operands give a result, by NumPy 2's rules (NEP 50).
local types = require "gpu.types"

local promotion = {}

---A Lua value has no type of its own, and takes a buffer's if that is of its level or higher.
---A "large" integer fits only `u64`.
---@alias gpu.array.Weak "boolean"|"natural"|"negative"|"large"|"real"
---@alias gpu.array.Kind gpu.Type|gpu.array.Weak

local BOOLEAN, INTEGER, FLOAT = 1, 2, 3
local LEVELS = {
  bool = BOOLEAN,
  boolean = BOOLEAN,
  signed = INTEGER,
  unsigned = INTEGER,
  natural = INTEGER,
  negative = INTEGER,
  large = INTEGER,
  float = FLOAT,
  real = FLOAT,
}
local DEFAULTS = { types.get "bool", types.get "i64", types.get "f64" }

---@param value any
---@return gpu.array.Weak? kind unless it is neither a number nor a boolean
function promotion.weakKind(value)
  local luaType = type(value)
  if luaType == "number" then
    if value % 1 ~= 0 or value < -2 ^ 63 or value >= 2 ^ 64 then
      return "real"
    end
  elseif luaType == "boolean" then
    return "boolean"
  elseif luaType ~= "cdata" or not tostring(value):find "^%-?%d+U?LL$" then
    return nil
  elseif value > 0 then
    return value / 2 >= 2 ^ 62 and "large" or "natural"
  end
  return value < 0 and "negative" or value < 2 ^ 63 and "natural" or "large"
end

---@param kind gpu.array.Kind
---@return boolean
function promotion.isWeak(kind)
  return type(kind) == "string"
end

---@param kind gpu.array.Kind
---@return boolean
function promotion.isFloat(kind)
  return kind == "real" or type(kind) ~= "string" and types.info(kind).class == "float"
end

---The bytes that each class needs, the narrowest float that holds them all, and the highest levels.
---@param kinds gpu.array.Kind[]
---@return table<string, integer>
local function survey(kinds)
  local most = { bool = 0, signed = 0, unsigned = 0, float = 0, holder = 2, strong = 0, weak = 0 }
  for _, kind in ipairs(kinds) do
    if type(kind) == "string" then
      most.weak = math.max(most.weak, LEVELS[kind])
    else
      local class, size = assert(types.info(kind).class), kind.size
      most[class] = math.max(most[class], size)
      most.holder = math.max(most.holder, class == "float" and size or math.min(2 * size, 8))
      most.strong = math.max(most.strong, LEVELS[class])
    end
  end
  return most
end

---The narrowest type that holds every operand, or `f64` where no integer does.
---@param kinds gpu.array.Kind[] scalars
---@return gpu.Type
function promotion.common(kinds)
  local most = survey(kinds)
  if most.weak > most.strong or most.strong == BOOLEAN then
    return DEFAULTS[math.max(most.weak, BOOLEAN)]
  elseif most.strong == FLOAT then
    return types.get("f" .. 8 * most.holder)
  elseif most.signed == 0 then
    return types.get("u" .. 8 * most.unsigned)
  end
  local bytes = math.max(most.signed, 2 * most.unsigned)
  return bytes > 8 and DEFAULTS[FLOAT] or types.get("i" .. 8 * bytes)
end

---The type in which a function of floats takes the operands.
---@param kinds gpu.array.Kind[] scalars
---@return gpu.Type
function promotion.float(kinds)
  local most = survey(kinds)
  return most.weak > most.strong and DEFAULTS[FLOAT] or types.get("f" .. 8 * most.holder)
end

---@param a integer[]
---@param b integer[]
---@return integer[]? shape unless they do not broadcast
function promotion.broadcast(a, b)
  local shape, rank = {}, math.max(#a, #b)
  for axis = 1, rank do
    local first, second = a[axis - rank + #a] or 1, b[axis - rank + #b] or 1
    if first ~= second and first ~= 1 and second ~= 1 then
      return nil
    end
    shape[axis] = first == 1 and second or first
  end
  return shape
end

return promotion
