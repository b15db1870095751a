-- Element types to and from NumPy's descriptions of them.
local check = require "gpu.check"
local core = require "gpu.core"
local literal = require "gpu.io.npy.literal"
local types = require "gpu.types"

local dtype = {}

local MAX_BYTES, MAX_RANK = types.MAX_BYTES, check.MAX_RANK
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

---@param fields gpu.types.Field[]
---@param size integer
---@return string? description of a struct whose members are plain or arrays
local function describeStruct(fields, size)
  local entries, reached = {}, 0
  local function padTo(offset)
    entries[#entries + 1] = offset > reached and ("('', '|V%d')"):format(offset - reached) or nil
  end
  for _, field in ipairs(fields) do
    local axes = {}
    local member = describePlain(unwrap(field.type, axes))
    if not member or field.offset < reached then
      return nil
    end
    padTo(field.offset)
    member = #axes > 0 and member .. ", " .. literal.tuple(axes) or member
    entries[#entries + 1] = ("(%s, %s)"):format(literal.quote(field.name), member)
    reached = field.offset + field.type.size
  end
  padTo(size)
  return "[" .. table.concat(entries, ", ") .. "]"
end

---A header's `descr`. The axes of a vector or matrix join the array's.
---@param t gpu.Type
---@param shape integer[] gains them
---@return string
function dtype.describe(t, shape)
  local info = unwrap(t, shape)
  local description = info.fields and describeStruct(info.fields, info.size) or describePlain(info)
  if info.encoded then
    local advice = "save it to a .safetensors file, or use astype first"
    check.fail("argument", "cannot save %s: NumPy's files have no bf16; %s", t.name, advice)
  elseif not description then
    check.fail("argument", "cannot save %s: it has a nested struct or a padded array", t.name)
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
    fail "its type is neither a scalar nor a flat struct"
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

---@param entry any
---@param fail fun(format: string, ...: any)
---@return string name
---@return gpu.Type
---@return integer unit
local function readMember(entry, fail)
  ---@type any
  local name = type(entry) == "table" and entry.kind ~= "dict" and #entry <= 3 and entry[1]
  -- A member with a title has the pair of both for its name.
  name = type(name) == "table" and name[2] or name
  if type(name) ~= "string" or name:find "%z" then
    fail "a member of its type is not a name, a type and perhaps a shape"
  end
  local member, unit = readPlain(entry[2], fail)
  if entry[3] ~= nil then
    local shape, count = dtype.readShape(entry[3], "the shape of " .. check.describe(name), fail)
    if count == 0 or count * member.size > MAX_BYTES then
      fail("its member %s must take 1 to %d bytes", check.describe(name), MAX_BYTES)
    end
    for axis = #shape, 1, -1 do
      member = types.array(member, shape[axis])
    end
  end
  return name, member, unit
end

---A body sees any other struct as it sees a shader's own: as an element that is only moved.
---@param fields gpu.types.Field[]
---@return boolean
local function fitsGlsl(fields)
  for _, field in ipairs(fields) do
    local scalar = types.info(types.info(field.type).element or field.type)
    if not (scalar.stored and field.name:find "^[A-Za-z_][A-Za-z0-9_]*$") then
      return false
    end
  end
  return true
end

---A file does not name its struct. It gets the first that the program defined with the same
---members, so that kernels take what was saved, or else a name made from those members.
---@param fields gpu.types.Field[]
---@param size integer
---@return gpu.Type
local function findStruct(fields, size)
  local description = assert(describeStruct(fields, size))
  local ownName = "Record_" .. core.hash(description):sub(1, 12)
  local found
  for name, t in pairs(core.types) do
    local info = types.info(t)
    local fits = type(name) == "string" and name ~= ownName and info.fields and info.size == size
    if fits and describeStruct(info.fields, size) == description then
      found = found and types.info(found).id < info.id and found or t
    end
  end
  found = found or types.record(ownName, size, fields, not fitsGlsl(fields))
  core.types[found.name] = found
  return found
end

---@param entries gpu.io.npy.Collection
---@param fail fun(format: string, ...: any)
---@return gpu.Type
---@return integer
---@return gpu.io.npy.Run[]
local function readStruct(entries, fail)
  local fields, runs, taken, from = {}, {}, {}, 0
  for _, entry in ipairs(entries) do
    local name, member, unit = readMember(entry, fail)
    if from > MAX_BYTES then
      break
    elseif taken[name] then
      fail("its type has two members named %s", check.describe(name))
    elseif name ~= "" or types.info(member).kind ~= "opaque" then
      fields[#fields + 1], taken[name] = { name = name, type = member }, true
      runs[#fields] = { from = from, field = fields[#fields], unit = unit }
    end
    from = from + member.size
  end
  local size = types.layOut(fields)
  if math.max(from, size) > MAX_BYTES then
    fail("its elements pass the limit of %d bytes", MAX_BYTES)
  elseif #fields == 0 then
    fail "its type has no members"
  end
  return findStruct(fields, size), from, runs
end

---Reads a header's `descr`.
---@param description any
---@param fail fun(format: string, ...: any)
---@return gpu.Type
---@return integer size of an element in the file
---@return gpu.io.npy.Run[]
function dtype.read(description, fail)
  if type(description) == "table" and description.kind == "list" then
    return readStruct(description, fail)
  end
  local t, unit = readPlain(description, fail)
  local whole = { type = t, offset = 0 }
  return t, t.size, { { from = 0, field = whole, unit = unit } }
end

return dtype
