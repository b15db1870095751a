-- Element types: the built-in ones, C-like structs, opaque elements and a shader's own.
local check = require "gpu.check"
local core = require "gpu.core"

---@class gpu.types.Field
---@field name string
---@field type gpu.Type
---@field offset integer

---What the library knows of a type.
---@class gpu.types.Info
---@field kind "scalar"|"array"|"struct"|"opaque" vectors and matrices are arrays
---@field name string
---@field size integer
---@field alignment integer
---@field class "bool"|"signed"|"unsigned"|"float"|nil of a scalar
---@field stored string? GLSL's name for it in memory, for a scalar, vector or matrix
---@field seen string? GLSL's name for it in a body, where narrow scalars are 32 bits wide
---@field c string? C's name for a scalar
---@field element gpu.Type? of an array
---@field count integer?
---@field stride integer?
---@field fields gpu.types.Field[]?
---@field reflected boolean? laid out by a shader, not as C would
---@field id integer? differs between types

local types = {}

local MAX_BYTES = 65536

---@type table<gpu.Type, gpu.types.Info>
local infos = {}

---Every type by each of its names, and by itself. The core looks here first.
---@type table<string|gpu.Type, gpu.Type>
local known = core.types

---Types by their layout, so that equal ones are one object.
---@type table<string, gpu.Type>
local interned = {}

---@param info gpu.types.Info
---@param key string
---@return gpu.Type
local function intern(info, key)
  if not interned[key] then
    local made
    made, info.id = core.newType(info)
    infos[made], known[made], interned[key] = info, made, made
  end
  return interned[key]
end

---@param t gpu.Type
---@return gpu.types.Info
function types.info(t)
  return infos[t]
end

-- name, bytes, class, GLSL in memory, GLSL in a body, C, the prefix of its GLSL vectors
local SCALARS = {
  { "bool", 1, "bool", "uint8_t", "bool", "bool" },
  { "i8", 1, "signed", "int8_t", "int", "int8_t", "i8" },
  { "u8", 1, "unsigned", "uint8_t", "uint", "uint8_t", "u8" },
  { "i16", 2, "signed", "int16_t", "int", "int16_t", "i16" },
  { "u16", 2, "unsigned", "uint16_t", "uint", "uint16_t", "u16" },
  { "i32", 4, "signed", "int", "int", "int32_t", "i" },
  { "u32", 4, "unsigned", "uint", "uint", "uint32_t", "u" },
  { "i64", 8, "signed", "int64_t", "int64_t", "int64_t", "i64" },
  { "u64", 8, "unsigned", "uint64_t", "uint64_t", "uint64_t", "u64" },
  { "f16", 2, "float", "float16_t", "float", "uint16_t", "f16" },
  { "f32", 4, "float", "float", "float", "float", "" },
  { "f64", 8, "float", "double", "double", "double", "d" },
}
local WIDE_PREFIX = { signed = "i", unsigned = "u", float = "" }

---The scalar types, narrowest first within integers and floats.
---@type gpu.Type[]
types.scalars = {}

---The scalar under each prefix of a GLSL vector.
---@type table<string, gpu.Type>
local byPrefix = {}

for place, row in ipairs(SCALARS) do
  local name, size = row[1], row[2]
  local info = { kind = "scalar", name = name, size = size, alignment = size, class = row[3] }
  info.stored, info.seen, info.c = row[4], row[5], row[6]
  known[name] = intern(info, name)
  types.scalars[place] = known[name]
  if row[7] then
    byPrefix[row[7]] = known[name]
  end
end
known.float, known.double, known.int, known.uint = known.f32, known.f64, known.i32, known.u32
byPrefix.b = known.bool

---An array type. Strides and sizes other than C's describe a shader's padding.
---@param element gpu.Type
---@param count integer
---@param stride integer? the element's size by default
---@param size integer? `count * stride` by default
---@param name string?
---@return gpu.Type
function types.array(element, count, stride, size, name)
  local inner = infos[element]
  stride = stride or inner.size
  size = size or count * stride
  local info = { kind = "array", element = element, count = count, stride = stride, size = size }
  info.name, info.alignment = name or ("%s[%d]"):format(inner.name, count), inner.alignment
  info.reflected = inner.reflected or stride ~= inner.size or size ~= count * stride
  return intern(info, ("%s %d %d %d %d"):format(info.name, inner.id, count, stride, size))
end

---A struct type with the given offsets. Its name is only a label.
---@param name string
---@param size integer
---@param fields gpu.types.Field[]
---@param reflected boolean? whether a shader laid it out
---@return gpu.Type
function types.record(name, size, fields, reflected)
  local key, alignment = { name, size, tostring(reflected) }, 1
  for _, field in ipairs(fields) do
    key[#key + 1] = ("%s %d %d"):format(field.name, infos[field.type].id, field.offset)
    alignment = math.max(alignment, infos[field.type].alignment)
  end
  local info = { kind = "struct", name = name, size = size, alignment = alignment, fields = fields }
  info.reflected = reflected
  return intern(info, table.concat(key, ";"))
end

---@param name string
---@return gpu.Type? type the vector or matrix that GLSL calls so
local function glslType(name)
  local prefix, length = name:match "^(%w-)vec([234])$"
  local scalar = byPrefix[prefix]
  if scalar then
    local vector = types.array(scalar, math.floor(tonumber(length) or 0), nil, nil, name)
    local info, inner = infos[vector], infos[scalar]
    info.stored = (prefix == "b" and "u8" or prefix) .. "vec" .. length
    info.seen = (inner.size < 4 and WIDE_PREFIX[inner.class] or prefix) .. "vec" .. length
    return vector
  end
  local columns, rows
  prefix, columns, rows = name:gsub("mat([234])$", "mat%1x%1"):match "^(d?)mat([234])x([234])$"
  if prefix then
    local spelt = prefix .. "mat" .. columns .. (rows == columns and "" or "x" .. rows)
    local column = types.get(prefix .. "vec" .. rows)
    local matrix = types.array(column, math.floor(tonumber(columns) or 0), nil, nil, spelt)
    infos[matrix].stored, infos[matrix].seen = spelt, spelt
    return matrix
  end
end

---@param name string
---@return gpu.Type?
function types.find(name)
  known[name] = known[name] or glslType(name)
  return known[name]
end

---An element that is only moved.
---@param bytes integer
---@return gpu.Type
function types.opaque(bytes)
  bytes = check.integer(bytes, "bytes", 1, MAX_BYTES)
  local name = ("opaque(%d)"):format(bytes)
  local alignment = bytes % 4 == 0 and 4 or bytes % 2 == 0 and 2 or 1
  return intern({ kind = "opaque", name = name, size = bytes, alignment = alignment }, name)
end

---The type that a name, a type object or an FFI ctype stands for.
---@param t gpu.TypeLike
---@return gpu.Type
function types.get(t)
  local found = known[t]
  if not found and type(t) == "string" then
    found = types.find(t)
  elseif not found and type(t) == "cdata" then
    found = core.require("gpu.ffi").elementType(t)
  end
  if not found then
    check.refuse("the type", 'a scalar such as "f32", a GLSL vector or matrix, or a struct', t)
  end
  return found --[[@as gpu.Type]]
end

---@param offset integer
---@param alignment integer
---@return integer
local function alignUp(offset, alignment)
  return offset + -offset % alignment
end

---@param declaration string one of a struct's, such as "f32 x, y[2]"
---@param fields gpu.types.Field[] gains its members, with no offsets yet
local function parseMembers(declaration, fields)
  local typeName, declarators = declaration:match "^%s*([A-Za-z0-9_]+)%s+(%S.*)$"
  local base = typeName and types.find(typeName)
  if not base or infos[base].kind == "struct" then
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

---Lays out members as C does.
---@param name string
---@param members string
---@return gpu.Type
local function layOut(name, members)
  local fields, taken, size, alignment = {}, {}, 0, 1
  for declaration in members:gmatch "[^;]+" do
    if declaration:find "%S" then
      parseMembers(declaration, fields)
    end
  end
  for _, field in ipairs(fields) do
    local info = infos[field.type]
    if taken[field.name] then
      check.fail("argument", "struct %s has two members named '%s'", name, field.name)
    end
    field.offset, taken[field.name] = alignUp(size, info.alignment), true
    size, alignment = field.offset + info.size, math.max(alignment, info.alignment)
  end
  if size == 0 or size > MAX_BYTES then
    check.fail("argument", "struct %s must take 1 to %d bytes, got %d", name, MAX_BYTES, size)
  end
  return types.record(name, alignUp(size, alignment), fields)
end

-- Words that a parameter list or GLSL would read as something else.
local RESERVED = { "^%u$", "^in$", "^out$", "^inout$", "^void$", "^u?int%d+_t$", "^float%d+_t$" }

---Defines a struct for this Lua state.
---@param name string
---@param members string such as "vec3 pos; f32 mass; u32 cell[2]"
---@return gpu.Type
function types.struct(name, members)
  check.type(members, "string", "members")
  if not check.type(name, "string", "name"):find "^[A-Za-z_][A-Za-z0-9_]*$" then
    check.refuse("a struct's name", "an identifier", name)
  end
  local existing = types.find(name)
  local builtIn = existing and infos[existing].kind ~= "struct"
  for _, pattern in ipairs(RESERVED) do
    builtIn = builtIn or name:find(pattern) ~= nil
  end
  if builtIn then
    check.refuse("a struct's name", "neither a built-in name nor a lone capital", name)
  end
  local made = layOut(name, members)
  if existing and existing ~= made then
    check.fail("argument", "struct %s is already defined with other members", name)
  end
  known[name] = made
  return made
end

types.KeyValue = types.struct("KeyValue", "u32 key; u32 value")

core.hooks.resolveType = types.get

---The fields of a type object other than `name` and `size`.
---@param t gpu.Type
---@param key any
---@return any
function core.hooks.indexType(t, key)
  local info = infos[t]
  if key == "fields" and info.fields then
    local fields = {}
    for place, field in ipairs(info.fields) do
      fields[place] = { name = field.name, type = field.type, offset = field.offset }
    end
    return fields
  elseif key == "ctype" and package.loaded["gpu.ffi"] then
    return core.require("gpu.ffi").ctype(t)
  end
end

return types
