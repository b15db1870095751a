-- Structs that a program declares, with their members laid out as C would.
local check = require "gpu.check"
local core = require "gpu.core"
local types = require "gpu.types"

local structs = {}

local MAX_BYTES = types.MAX_BYTES

---@param declaration string one of a struct's, such as "f32 x, y[2]"
---@param fields gpu.types.Field[] gains its members, with no offsets yet
local function parseMembers(declaration, fields)
  local typeName, declarators = declaration:match "^%s*([A-Za-z0-9_]+)%s+(%S.*)$"
  local base = typeName and types.find(typeName)
  if not base or types.info(base).kind == "struct" then
    check.refuse("a struct's member", "a scalar, vector or matrix type and a name", declaration)
  end
  ---@cast base gpu.Type
  for declarator in (declarators .. ","):gmatch "([^,]*)," do
    local name, rest = declarator:match "^%s*([A-Za-z_][A-Za-z0-9_]*)%s*(.*)$"
    local length = rest and tonumber(rest:match "^%[%s*(%d+)%s*%]%s*$" or "")
    if not name or (rest ~= "" and not length) then
      check.refuse("a struct's member", "a name, or a name and a length in brackets", declarator)
    end
    local member = base
    if length then
      member = types.array(base, check.integer(length, "the length of " .. name, 1, MAX_BYTES))
    end
    fields[#fields + 1] = { name = name, type = member, offset = 0 }
  end
end

---@param name string
---@param members string
---@return gpu.Type
local function parse(name, members)
  local fields, taken = {}, {}
  for declaration in members:gmatch "[^;]+" do
    if declaration:find "%S" then
      parseMembers(declaration, fields)
    end
  end
  for _, field in ipairs(fields) do
    if taken[field.name] then
      check.fail("argument", "struct %s has two members named '%s'", name, field.name)
    end
    taken[field.name] = true
  end
  local size = types.layOut(fields)
  if size == 0 or size > MAX_BYTES then
    check.fail("argument", "struct %s must take 1 to %d bytes, got %d", name, MAX_BYTES, size)
  end
  return types.record(name, size, fields)
end

-- Words that a parameter list or GLSL would read as something else.
local RESERVED = { "^%u$", "^in$", "^out$", "^inout$", "^void$", "^u?int%d+_t$", "^float%d+_t$" }

---Defines a struct for this Lua state.
---@param name string
---@param members string such as "vec3 pos; f32 mass; u32 cell[2]"
---@return gpu.Type
function structs.define(name, members)
  check.type(members, "string", "members")
  if not check.type(name, "string", "name"):find "^[A-Za-z_][A-Za-z0-9_]*$" then
    check.refuse("a struct's name", "an identifier", name)
  end
  local existing = types.find(name)
  local builtIn = existing and types.info(existing).kind ~= "struct"
  for _, pattern in ipairs(RESERVED) do
    builtIn = builtIn or name:find(pattern) ~= nil
  end
  if builtIn then
    check.refuse("a struct's name", "neither a built-in name nor a lone capital", name)
  end
  local made = parse(name, members)
  if existing and existing ~= made then
    check.fail("argument", "struct %s is already defined with other members", name)
  end
  core.types[name] = made
  return made
end

return structs
