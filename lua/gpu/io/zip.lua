-- The records of a ZIP archive, as PKWARE's APPNOTE.TXT describes them. No library reads them for
-- us: Debian 12's minizip misreads the sizes of ZIP64, and its libzip cannot be linked statically.
local binary = require "gpu.io.binary"
local check = require "gpu.check"

local zip = { STORED = 0, DEFLATED = 8, MOST_NAME_BYTES = 65535 }

---What the directory says of a member.
---@class gpu.io.zip.Member
---@field name string
---@field method number
---@field crc number
---@field bytes number
---@field storedBytes number that it takes in the archive
---@field offset number of its own header
---@field start number? of its stored bytes
---@field isEncrypted boolean?

---A record's signature, and then the bytes of each of its numbers.
---@alias gpu.io.zip.Record { signature: string, widths: string }

-- The versions, flags, method, time, date, CRC, stored size, size, and the lengths of the name and
-- of the extra fields. A directory's entry goes on with the length of a comment, the disk, two sets
-- of attributes, and the offset of the member's header.
local HEADER = { signature = "PK\3\4", widths = "2222244422" }
local ENTRY = { signature = "PK\1\2", widths = "2222224442222244" }
-- Two disks' numbers, two counts of entries, and the directory's size and offset. END then has the
-- length of a comment, and END64 starts with its own length and two versions.
local END = { signature = "PK\5\6", widths = "2222442" }
local END64 = { signature = "PK\6\6", widths = "822448888" }
-- A disk, the offset of END64, and the number of disks.
local LOCATOR = { signature = "PK\6\7", widths = "484" }

local ZERO = ("0"):byte()
local END_BYTES, LOCATOR_BYTES, MOST_COMMENT_BYTES = 22, 20, 65535
-- A short field with this value stands for one of 64 bits, in the extra field with the tag.
local SEE_ZIP64, ZIP64_TAG = 2 ^ 32 - 1, 1

---@param file gpu.io.File
---@param holds any
local function expect(file, holds)
  if not holds then
    file.fail "it starts as a .npz archive, but its directory is damaged or cut off"
  end
end

---Gives a function that takes the next bytes from `offset` on, and fails at the file's end.
---@param file gpu.io.File
---@param offset number
---@return fun(bytes: number): string
local function readerAt(file, offset)
  local input = binary.part(file, offset, file.bytes - offset)
  return function(bytes)
    expect(file, bytes <= input.left)
    return input.take(bytes)
  end
end

---@param file gpu.io.File
---@param take fun(bytes: number): string
---@param record gpu.io.zip.Record
---@return number[] fields
---@return number bytes
local function readRecord(file, take, record)
  local ends = { [0] = #record.signature }
  for place = 1, #record.widths do
    ends[place] = ends[place - 1] + record.widths:byte(place) - ZERO
  end
  local bytes, fields = take(ends[#ends]), {}
  expect(file, bytes:sub(1, ends[0]) == record.signature)
  for place = 1, #ends do
    fields[place] = binary.decode(bytes:sub(ends[place - 1] + 1, ends[place]))
  end
  return fields, #bytes
end

---@param file gpu.io.File
---@return number count of the entries, or its last 16 bits
---@return number bytes
---@return number offset
local function findDirectory(file)
  local first = math.max(file.bytes - LOCATOR_BYTES - END_BYTES - MOST_COMMENT_BYTES, 0)
  local tail = readerAt(file, first)(file.bytes - first)
  local at = tail:match("^.*()" .. END.signature .. ("."):rep(END_BYTES - #END.signature))
  expect(file, at)
  local before = at - LOCATOR_BYTES
  if before >= 1 and tail:sub(before, before + 3) == LOCATOR.signature then
    local locator = readRecord(file, readerAt(file, first + before - 1), LOCATOR)
    local fields = readRecord(file, readerAt(file, locator[2]), END64)
    return fields[7], fields[8], fields[9]
  end
  local fields = readRecord(file, readerAt(file, first + at - 1), END)
  return fields[4], fields[5], fields[6]
end

---@param file gpu.io.File
---@param member gpu.io.zip.Member gains its sizes of 64 bits
---@param extra string fields, each with a tag and a length
local function readZip64(file, member, extra)
  local at = 1
  while at <= #extra and binary.decode(extra:sub(at, at + 1)) ~= ZIP64_TAG do
    at = at + 4 + binary.decode(extra:sub(at + 2, at + 3))
  end
  for _, key in ipairs { "bytes", "storedBytes", "offset" } do
    if member[key] == SEE_ZIP64 then
      expect(file, at + 11 <= #extra)
      member[key], at = binary.decode(extra:sub(at + 4, at + 11)), at + 8
    end
  end
end

---Finds each member's bytes. Members that shared them would let a small file ask for any amount of
---memory.
---@param file gpu.io.File
---@param members gpu.io.zip.Member[]
local function locate(file, members)
  table.sort(members, function(a, b)
    return a.offset < b.offset
  end)
  local reached, before = 0, nil
  for _, member in ipairs(members) do
    local name, take = check.describe(member.name), readerAt(file, member.offset)
    if member.offset < reached then
      file.fail("its members %s and %s overlap", before, name)
    end
    local fields, bytes = readRecord(file, take, HEADER)
    expect(file, take(fields[9]) == member.name)
    member.start = member.offset + bytes + fields[9] + fields[10]
    reached, before = member.start + member.storedBytes, name
    if reached > file.bytes then
      file.fail("its member %s ends at byte %.0f, past the file's %.0f", name, reached, file.bytes)
    end
  end
end

---@param file gpu.io.File
---@return gpu.io.zip.Member[] members which lie apart, within the file
function zip.list(file)
  local count, left, offset = findDirectory(file)
  local take, members = readerAt(file, offset), {}
  while left > 0 do
    local fields, bytes = readRecord(file, take, ENTRY)
    local member = { name = take(fields[10]), method = fields[4], isEncrypted = fields[3] % 2 == 1 }
    member.crc, member.storedBytes, member.bytes = fields[7], fields[8], fields[9]
    member.offset = fields[16]
    readZip64(file, member, take(fields[11]))
    left = left - bytes - fields[10] - fields[11] - #take(fields[12])
    members[#members + 1] = member
  end
  expect(file, left == 0 and (#members - count) % 2 ^ 16 == 0)
  locate(file, members)
  return members
end

---@param record gpu.io.zip.Record
---@param ... number
---@return string
local function pack(record, ...)
  local fields = {}
  for place, value in ipairs { ... } do
    fields[place] = binary.encode(value, record.widths:byte(place) - ZERO)
  end
  return record.signature .. table.concat(fields)
end

-- Every archive is written as ZIP64, with names in UTF-8. A member is a Unix file with the mode
-- 644, and is dated 1980, so that equal contents give equal archives.
local VERSION, MADE_BY, UTF8_FLAG, FIRST_DAY, ATTRIBUTES = 45, 0x32d, 0x800, 0x21, 0x81a4 * 2 ^ 16
local ZIP64_FIELD = { signature = binary.encode(ZIP64_TAG, 2), widths = "2888" }

---The header of a stored member. Its length does not depend on the CRC.
---@param member gpu.io.zip.Member
---@return string
function zip.formatHeader(member)
  local extra = pack(ZIP64_FIELD, 16, member.bytes, member.bytes)
  -- stylua: ignore
  return pack(HEADER, VERSION, UTF8_FLAG, zip.STORED, 0, FIRST_DAY, member.crc,
    SEE_ZIP64, SEE_ZIP64, #member.name, #extra) .. member.name .. extra
end

---All that follows the last of some stored members.
---@param members gpu.io.zip.Member[]
---@param offset number at which it will stand
---@return string
function zip.formatDirectory(members, offset)
  -- NumPy knows an empty archive only by a short END at its start.
  if #members == 0 then
    return pack(END, 0, 0, 0, 0, 0, 0, 0)
  end
  local entries = {}
  for place, member in ipairs(members) do
    local extra = pack(ZIP64_FIELD, 24, member.bytes, member.bytes, member.offset)
    -- stylua: ignore
    entries[place] = pack(ENTRY, MADE_BY, VERSION, UTF8_FLAG, zip.STORED, 0, FIRST_DAY, member.crc,
      SEE_ZIP64, SEE_ZIP64, #member.name, #extra, 0, 0, 0, ATTRIBUTES, SEE_ZIP64)
      .. member.name .. extra
  end
  local directory = table.concat(entries)
  return directory
    .. pack(END64, 44, MADE_BY, VERSION, 0, 0, #members, #members, #directory, offset)
    .. pack(LOCATOR, 0, offset + #directory, 1)
    .. pack(END, 0, 0, 0xffff, 0xffff, SEE_ZIP64, SEE_ZIP64, 0)
end

return zip
