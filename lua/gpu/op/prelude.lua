-- The GLSL that fits one of our shaders to its element types and its operation.
local check = require "gpu.check"
local core = require "gpu.core"
local glsl = require "gpu.types.glsl"
local types = require "gpu.types"

local prelude = {}

local F64 = types.get "f64"

---A file of `shaders` in which "Element" stands for `name`, in each way of writing it.
---@param file string
---@param name string
---@return string
function prelude.instantiate(file, name)
  local text = core.require("gpu.glsl")[file]
  text = text:gsub("Element", name):gsub("ELEMENT", name:upper())
  return ('#line 1 "%s"\n%s'):format(file, text)
end

---@param macros table<string, string|integer|boolean|nil>
---@return string
function prelude.defines(macros)
  local lines = {}
  for place, name in ipairs(check.sortedKeys(macros)) do
    local value = macros[name]
    if type(value) ~= "string" then
      value = ("%.0f"):format(value == true and 1 or value or 0)
    end
    lines[place] = ("#define %s %s\n"):format(name, value)
  end
  return table.concat(lines)
end

---The macros of shaders/op/element.glsl, from a type's row, and then that file.
---@param name string
---@param t gpu.Type
---@return string
local function element(name, t)
  local info, upper = types.info(t), name:upper()
  local isFloat = info.class == "float"
  -- A bool is a byte, which element.glsl makes 0 or 1.
  local held = info.class == "bool" and types.get "u8" or t
  local rounded, header = glsl.round("given", t)
  return header
    .. prelude.defines {
      [name] = types.info(held).seen,
      [upper .. "_STORED"] = info.stored,
      [upper .. "_BYTES"] = info.size,
      [upper .. "_DIGITS"] = info.digits,
      [upper .. "_IS_BOOL"] = info.class == "bool",
      [upper .. "_IS_SIGNED"] = info.class == "signed",
      [upper .. "_IS_FLOAT"] = isFloat,
      [upper .. "_IS_COMPLEX"] = info.part ~= nil,
      [upper .. "_FROM_DOUBLE(given)"] = info.fromDouble and glsl.convert("given", F64, t),
      [upper .. "_LOAD(given)"] = glsl.load("given", held),
      [upper .. "_STORE(given)"] = glsl.store("given", held),
      [upper .. "_ROUND(given)"] = isFloat and rounded or "given",
      [upper .. "_FROM_BITS(given)"] = glsl.fromBits("given", held),
    }
    .. prelude.instantiate("op/element.glsl", name)
end

---shaders/op/common.glsl, and then element.glsl for each scalar type under its name.
---@param elements table<string, gpu.Type> such as `{ Key = x.type }`
---@param macros table<string, string|integer|boolean>? which come first; booleans are 0 and 1
---@return string
function prelude.new(elements, macros)
  local parts, hasDouble = {}, false
  for place, name in ipairs(check.sortedKeys(elements)) do
    parts[place] = element(name, elements[name])
    hasDouble = hasDouble or types.info(elements[name]).seen == "double"
  end
  local shared = '#extension GL_GOOGLE_include_directive : require\n#include "op/common.glsl"\n'
  shared = hasDouble and shared .. '#include "types/odd.glsl"\n' or shared
  return prelude.defines(macros or {}) .. shared .. table.concat(parts)
end

---shaders/op/operation.glsl for an element of `prelude.new`, which it must follow.
---@param name string
---@param op "sum"|"product"|"min"|"max"
---@return string
function prelude.operation(name, op)
  return ("#define OPERATION %s\n"):format(op:upper())
    .. prelude.instantiate("op/operation.glsl", name)
end

return prelude
