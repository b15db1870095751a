-- Element types to and from NumPy's descriptions of them.
local check = require "gpu.check"
local core = require "gpu.core"
local literal = require "gpu.io.npy.literal"
local types = require "gpu.types"

local dtype = {}

local MAX_BYTES, MAX_RANK = types.MAX_BYTES, check.MAX_RANK
-- Each kind of struct in a file becomes a type, and is compared with all that the program knows.
local MAX_STRUCTS = 1024
local FOREIGN = {
  O = "Python objects",
  c = "complex numbers of another width",
  S = "byte strings",
  U = "strings",
  M = "dates",
  m = "durations",
}

---The scalars by NumPy's codes, such as "f4".
---@type table<string, gpu.Type>
local byCode = {}
for _, scalar in ipairs(types.scalars) do
  local code = types.info(scalar).numpy
  if code then
    byCode[code] = scalar
  end
end

---@param t gpu.Type
---@param axes integer[] gains the lengths of `t`, if that is an array with no padding
---@return gpu.types.Info element
local function unwrap(t, axes)
  local info = types.info(t)
  while info.kind == "array" and not info.reflected do
    axes[#axes + 1], info = info.count, types.info(info.element)
  end
  return info
end

---@param info gpu.types.Info
---@return string? description of a scalar or an opaque element
local function describePlain(info)
  local code = info.kind == "opaque" and ("V%d"):format(info.size) or info.numpy
  local order = (info.kind == "opaque" or info.size == 1) and "|" or "<"
  return code and ("'%s%s'"):format(order, code)
end

---@param info { fields: gpu.types.Field[]?, size: integer }
---@return string? description of anything but an array, if NumPy has such a type
local function describeElement(info)
  if not info.fields then
    return describePlain(info --[[@as gpu.types.Info]])
  end
  local entries, reached = {}, 0
  local function padTo(offset)
    entries[#entries + 1] = offset > reached and ("('', '|V%d')"):format(offset - reached) or nil
  end
  for _, field in ipairs(info.fields) do
    local axes = {}
    local member = describeElement(unwrap(field.type, axes))
    if not member or field.offset < reached then
      return nil
    end
    padTo(field.offset)
    member = #axes > 0 and member .. ", " .. literal.tuple(axes) or member
    entries[#entries + 1] = ("(%s, %s)"):format(literal.quote(field.name), member)
    reached = field.offset + field.type.size
  end
  padTo(info.size)
  return "[" .. table.concat(entries, ", ") .. "]"
end

---A header's `descr`. The axes of a vector or matrix join the array's.
---@param t gpu.Type
---@param shape integer[] gains them
---@return string
function dtype.describe(t, shape)
  local info = unwrap(t, shape)
  local description = describeElement(info)
  if info.encoded and not description then
    local advice = "save it to a .safetensors file, or use astype first"
    check.fail("argument", "cannot save %s: NumPy's files have no bf16; %s", t.name, advice)
  elseif not description then
    check.fail("argument", "cannot save %s: it has a padded array", t.name)
  end
  return description --[[@as string]]
end

---@param value any
---@param name string
---@param fail fun(format: string, ...: any)
---@return integer[] shape
---@return number count
function dtype.readShape(value, name, fail)
  if type(value) ~= "table" or value.kind ~= "tuple" then
    fail("%s is not a tuple", name)
  elseif #value > MAX_RANK then
    fail("%s has %d axes, more than the limit of %d", name, #value, MAX_RANK)
  end
  local shape, product, empty = {}, 1.0, false
  for axis, length in ipairs(value) do
    if type(length) ~= "number" or length < 0 then
      fail("%s has the length %s", name, check.describe(length))
    end
    shape[axis], product, empty = length, product * math.max(length, 1), empty or length == 0
  end
  if product >= 2 ^ 32 then
    fail("%s passes the limit of 2^32 - 1 elements", name)
  end
  return shape, empty and 0 or product
end

---@param code any
---@param fail fun(format: string, ...: any)
---@return gpu.Type
---@return integer unit the bytes that are to be reversed at a time
local function readPlain(code, fail)
  if type(code) ~= "string" then
    fail "its type is neither a scalar nor a struct"
  end
  local order, letter, digits = code:match "^([<>|=]?)(%a)(.*)$"
  local bytes = letter == "V" and digits:find "^%d+$" and tonumber(digits) or 0
  if bytes >= 1 and bytes <= MAX_BYTES then
    return types.opaque(bytes), 1
  elseif not (letter and byCode[letter .. digits]) then
    local what = FOREIGN[letter] or "elements of an unknown type"
    fail("it holds %s (%s), which a buffer cannot", what, check.describe(code))
  end
  local t = byCode[letter .. digits]
  return t, order == ">" and (types.info(t).part or t).size or 1
end

---A run of scalars in an element of a file.
---@class gpu.io.npy.Run
---@field from integer its offset there
---@field field { type: gpu.Type, offset: integer } what it is in our element
---@field unit integer the bytes that are to be reversed at a time

---@class gpu.io.npy.TypeReader
---@field fail fun(format: string, ...: any)
---@field structs table<string, gpu.Type> those that the file has had so far, by description
---@field count integer of them

---Gives a type, the size of an element in the file, and its runs.
---@type fun(description: any, reader: gpu.io.npy.TypeReader): gpu.Type, integer, gpu.io.npy.Run[]
local readElement

---@param entry any
---@param reader gpu.io.npy.TypeReader
---@return { name: string, type: gpu.Type, item: gpu.Type, size: integer, runs: gpu.io.npy.Run[] }
---member whose size in the file and runs are those of each item, if it is an array
local function readMember(entry, reader)
  local fail = reader.fail
  ---@type any
  local name = type(entry) == "table" and entry.kind ~= "dict" and #entry <= 3 and entry[1]
  -- A member with a title has the pair of both for its name.
  name = type(name) == "table" and name[2] or name
  if type(name) ~= "string" or name:find "%z" then
    fail "a member of its type is not a name, a type and perhaps a shape"
  end
  local item, size, runs = readElement(entry[2], reader)
  local member = item
  if entry[3] ~= nil then
    local shape, count = dtype.readShape(entry[3], "the shape of " .. check.describe(name), fail)
    if count == 0 or count * math.max(size, item.size) > MAX_BYTES then
      fail("its member %s must take 1 to %d bytes", check.describe(name), MAX_BYTES)
    end
    for axis = #shape, 1, -1 do
      member = types.array(member, shape[axis])
    end
  end
  return { name = name, type = member, item = item, size = size, runs = runs }
end

---A body sees any other struct as it sees a shader's own: as an element that is only moved.
---@param fields gpu.types.Field[]
---@return boolean
local function fitsGlsl(fields)
  for _, field in ipairs(fields) do
    local item = types.info(types.info(field.type).element or field.type)
    local hasName = item.stored or item.fields and not item.reflected
    if not (hasName and field.name:find "^[A-Za-z_][A-Za-z0-9_]*$") then
      return false
    end
  end
  return true
end

---A file does not name its struct. It gets the first that the program defined with the same
---members, so that kernels take what was saved, or else a name made from those members.
---@param fields gpu.types.Field[]
---@param size integer
---@param description string
---@return gpu.Type
local function findStruct(fields, size, description)
  local ownName = "Record_" .. core.hash(description):sub(1, 12)
  local found
  for name, t in pairs(core.types) do
    local info = types.info(t)
    local fits = type(name) == "string" and name ~= ownName and info.fields and info.size == size
    if fits and describeElement(info) == description then
      found = found and types.info(found).id < info.id and found or t
    end
  end
  found = found or types.record(ownName, size, fields, not fitsGlsl(fields))
  core.types[found.name] = found
  return found
end

---@param fields gpu.types.Field[]
---@param size integer
---@param reader gpu.io.npy.TypeReader
---@return gpu.Type
local function structOf(fields, size, reader)
  local description = assert(describeElement { fields = fields, size = size })
  if not reader.structs[description] then
    reader.count = reader.count + 1
    if reader.count > MAX_STRUCTS then
      reader.fail("its type has more than %d kinds of struct", MAX_STRUCTS)
    end
    reader.structs[description] = findStruct(fields, size, description)
  end
  local t = reader.structs[description]
  if types.info(t).depth > types.MAX_DEPTH then
    reader.fail("its type passes the limit of %d nested structs", types.MAX_DEPTH)
  end
  return t
end

---@param entries gpu.io.npy.Collection
---@param reader gpu.io.npy.TypeReader
---@return gpu.Type
---@return integer
---@return gpu.io.npy.Run[]
local function readStruct(entries, reader)
  local fields, members, taken, from = {}, {}, {}, 0
  for _, entry in ipairs(entries) do
    local member = readMember(entry, reader)
    if from > MAX_BYTES then
      break
    elseif taken[member.name] then
      reader.fail("its type has two members named %s", check.describe(member.name))
    elseif member.name ~= "" or types.info(member.type).kind ~= "opaque" then
      fields[#fields + 1], taken[member.name] = { name = member.name, type = member.type }, true
      members[#fields] = { from = from, item = member.item, size = member.size, runs = member.runs }
    end
    from = from + math.floor(member.type.size / member.item.size) * member.size
  end
  local size, runs = types.layOut(fields), {}
  if math.max(from, size) > MAX_BYTES then
    reader.fail("its elements pass the limit of %d bytes", MAX_BYTES)
  elseif #fields == 0 then
    reader.fail "its type has no members"
  end
  for place, member in ipairs(members) do
    for item = 0, math.floor(fields[place].type.size / member.item.size) - 1 do
      for _, run in ipairs(member.runs) do
        local offset = fields[place].offset + item * member.item.size + run.field.offset
        local start = member.from + item * member.size + run.from
        local field = { type = run.field.type, offset = offset }
        runs[#runs + 1] = { from = start, field = field, unit = run.unit }
      end
    end
  end
  return structOf(fields, size, reader), from, runs
end

function readElement(description, reader)
  if type(description) == "table" and description.kind == "list" then
    return readStruct(description, reader)
  end
  local t, unit = readPlain(description, reader.fail)
  local whole = { type = t, offset = 0 }
  return t, t.size, { { from = 0, field = whole, unit = unit } }
end

---Reads a header's `descr`.
---@param description any
---@param fail fun(format: string, ...: any)
---@return gpu.Type
---@return integer size of an element in the file
---@return gpu.io.npy.Run[]
function dtype.read(description, fail)
  return readElement(description, { fail = fail, structs = {}, count = 0 })
end

return dtype
