-- The type that operands give a result, by NumPy 2's rules (NEP 50): the first scalar type that
-- holds every value of each, or `f64` where none does. An arrow leads to a type that holds another.
--
--   bool -> u8 -> u16 -> u32 -> u64
--       \      \      \      \
--        -> i8 -> i16 -> i32 -> i64
--              \      \      \
--               -> f16 -> f32 -> f64        and u8 -> f16, u16 -> f32, u32 -> f64
local core = require "gpu.core"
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
local U64, F32, F64 = types.get "u64", types.get "f32", types.get "f64"
local DEFAULTS = { types.get "bool", types.get "i64", F64 }

local mathType = rawget(math, "type")

---From Lua 5.3 on, a `u64` of 2^63 or more is read back as the negative integer of the same bits.
---So beside a `u64`, that is what a negative integer means. A negative float is always itself.
---@param value any
---@param beside gpu.array.Kind? the type of the buffer that the value meets
---@return gpu.array.Weak? kind unless it is neither a number nor a boolean
function promotion.weakKind(value, beside)
  local luaType = type(value)
  if luaType == "number" then
    if value % 1 ~= 0 or value < -2 ^ 63 or value >= 2 ^ 64 then
      return "real"
    elseif beside == U64 and value < 0 and mathType and mathType(value) == "integer" then
      return "large"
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

---@param kind gpu.array.Kind
---@return integer level 1 for booleans, 2 for integers and 3 for floats
function promotion.level(kind)
  return LEVELS[kind] or LEVELS[
    types.info(kind --[[@as gpu.Type]]).class
  ]
end

---Whether every value of the scalar type `inner` is one of `outer`.
---@param outer gpu.Type
---@param inner gpu.Type
---@return boolean
function promotion.holds(outer, inner)
  local wide, narrow = types.info(outer), types.info(inner)
  return LEVELS[wide.class] >= LEVELS[narrow.class]
    and wide.digits >= narrow.digits
    and wide.least <= narrow.least
    and wide.greatest >= narrow.greatest
end

---The float for a result whose operands do not name one: `f64`, or `f32` on a device without it.
---@param ctx gpu.Context? without one, `f64`
---@return gpu.Type
function promotion.defaultFloat(ctx)
  if not ctx then
    return F64
  end
  local kept = core.cache(ctx)
  kept[promotion] = kept[promotion] or ctx:info().features.f64 and F64 or F32
  return kept[promotion]
end

---@param kinds gpu.array.Kind[]
---@param level integer the least that the result may have
---@return gpu.Type
local function join(kinds, level)
  local strong, weak = 0, 0
  for _, kind in ipairs(kinds) do
    if promotion.isWeak(kind) then
      weak = math.max(weak, LEVELS[kind])
    else
      strong = math.max(strong, promotion.level(kind))
    end
  end
  if weak > strong then
    return DEFAULTS[math.max(weak, level)]
  end
  for _, t in ipairs(types.scalars) do
    local holdsAll = promotion.level(t) >= level
    for _, kind in ipairs(kinds) do
      holdsAll = holdsAll
        and (
          promotion.isWeak(kind) or promotion.holds(t, kind --[[@as gpu.Type]])
        )
    end
    if holdsAll then
      return t
    end
  end
  return F64
end

---An operand of `f64` asks for that type by name, so the result keeps it on any device.
---@param t gpu.Type
---@param kinds gpu.array.Kind[]
---@param ctx gpu.Context?
---@return gpu.Type
local function onDevice(t, kinds, ctx)
  for _, kind in ipairs(kinds) do
    if kind == t then
      return t
    end
  end
  return t == F64 and promotion.defaultFloat(ctx) or t
end

---The narrowest type that holds every operand.
---@param kinds gpu.array.Kind[] scalars
---@param ctx gpu.Context? if its device lacks `f64`, `f32` takes the place of that
---@return gpu.Type
function promotion.common(kinds, ctx)
  return onDevice(join(kinds, BOOLEAN), kinds, ctx)
end

---The type in which a function of floats takes the operands.
---@param kinds gpu.array.Kind[] scalars
---@param ctx gpu.Context? as for `common`
---@return gpu.Type
function promotion.float(kinds, ctx)
  return onDevice(join(kinds, FLOAT), kinds, ctx)
end

---The type of a quotient or a mean, which for integers of any width is the default float.
---@param kinds gpu.array.Kind[] scalars
---@param ctx gpu.Context? as for `common`
---@return gpu.Type
function promotion.quotient(kinds, ctx)
  local t = promotion.common(kinds, ctx)
  return promotion.isFloat(t) and t or promotion.defaultFloat(ctx)
end

---The type in which elements of `t` are combined for a result of the type `result`. A narrow float
---has too few digits to add in, so it is reached by one rounding at the end.
---@param t gpu.Type
---@param result gpu.Type
---@return gpu.Type
function promotion.accumulator(t, result)
  if not promotion.isFloat(result) then
    return result
  end
  local wide = types.get(types.info(result).accumulator)
  return wide ~= result and promotion.isFloat(t) and promotion.common { t, wide } or wide
end

return promotion
