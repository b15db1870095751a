-- Writes 8-bit RGB pictures as PNG, with no compression, in plain Lua of any version.
local png = {}

---@param a integer
---@param b integer both below 256
---@return integer
local function slowXor(a, b)
  local result, bit = 0, 1
  while a > 0 or b > 0 do
    result = result + (a + b) % 2 * bit
    a, b, bit = math.floor(a / 2), math.floor(b / 2), bit * 2
  end
  return result
end

-- Lua 5.1 has no bit operations, so the checksum is kept as four bytes and combined by a table.
local XOR, CRC = {}, {}
for pair = 0, 65535 do
  XOR[pair] = slowXor(math.floor(pair / 256), pair % 256)
end
for byte = 0, 255 do
  local a, b, c, d = byte, 0, 0, 0
  for _ = 1, 8 do
    local odd = a % 2 == 1
    a, b = math.floor(a / 2) + b % 2 * 128, math.floor(b / 2) + c % 2 * 128
    c, d = math.floor(c / 2) + d % 2 * 128, math.floor(d / 2)
    if odd then
      a, b, c, d =
        XOR[a * 256 + 0x20], XOR[b * 256 + 0x83], XOR[c * 256 + 0xB8], XOR[d * 256 + 0xED]
    end
  end
  CRC[byte] = { a, b, c, d }
end

---@param number integer
---@return string
local function bigEndian(number)
  local bytes = {}
  for place = 4, 1, -1 do
    bytes[place], number = string.char(number % 256), math.floor(number / 256)
  end
  return table.concat(bytes)
end

---@param kind string
---@param data string
---@return string
local function chunk(kind, data)
  local text, a, b, c, d = kind .. data, 255, 255, 255, 255
  for place = 1, #text do
    local row = CRC[XOR[a * 256 + text:byte(place)]]
    a, b, c, d = XOR[b * 256 + row[1]], XOR[c * 256 + row[2]], XOR[d * 256 + row[3]], row[4]
  end
  return bigEndian(#data) .. text .. string.char(255 - d, 255 - c, 255 - b, 255 - a)
end

---A zlib stream of stored blocks.
---@param data string
---@return string
local function stored(data)
  local parts, low, high = { "\120\1" }, 1, 0
  for first = 1, #data, 65535 do
    local block = data:sub(first, first + 65534)
    local lengths = bigEndian((65535 - #block) * 65536 + #block):reverse()
    parts[#parts + 1] = (first + 65535 > #data and "\1" or "\0") .. lengths .. block
  end
  for place = 1, #data do
    low = (low + data:byte(place)) % 65521
    high = (high + low) % 65521
  end
  return table.concat(parts) .. bigEndian(high * 65536 + low)
end

---@param path string
---@param width integer
---@param height integer
---@param pixels string three bytes each, row by row
function png.write(path, width, height, pixels)
  local rows = {}
  for row = 1, height do
    rows[row] = "\0" .. pixels:sub((row - 1) * width * 3 + 1, row * width * 3)
  end
  local file = assert(io.open(path, "wb"))
  assert(file:write("\137PNG\r\n\26\n"))
  assert(file:write(chunk("IHDR", bigEndian(width) .. bigEndian(height) .. "\8\2\0\0\0")))
  assert(file:write(chunk("IDAT", stored(table.concat(rows))), chunk("IEND", "")))
  assert(file:close())
end

return png
