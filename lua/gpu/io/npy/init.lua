-- NumPy's .npy files, as numpy.lib.format describes them. The data moves in pieces, so the host
-- never holds a whole array.
local cache = require "gpu.op.cache"
local check = require "gpu.check"
local core = require "gpu.core"
local dtype = require "gpu.io.npy.dtype"
local files = require "gpu.files"
local literal = require "gpu.io.npy.literal"

local npy = {}

local MAGIC = "\147NUMPY"
local MAX_HEADER_BYTES = 2 ^ 20
local HEADER_ALIGNMENT = 64
local PIECE_BYTES = 4 * 1024 * 1024
local KEYS = { "descr", "fortran_order", "shape" }

---An open file.
---@class gpu.io.npy.Input
---@field file file*
---@field bytes number
---@field fail fun(format: string, ...: any)

---@class gpu.io.npy.Header
---@field type gpu.Type
---@field size integer of an element in the file
---@field runs gpu.io.npy.Run[]
---@field shape integer[]
---@field isFortran boolean

---@param input gpu.io.npy.Input
---@param bytes integer
---@param part string
---@return string
local function read(input, bytes, part)
  local text, cause = input.file:read(bytes)
  if #(text or "") < bytes then
    input.fail("%s", cause or ("it is truncated in its " .. part))
  end
  return text or ""
end

---@param input gpu.io.npy.Input
---@return table<string, any>
local function readEntries(input)
  local magic = input.file:read(#MAGIC) or ""
  if magic ~= MAGIC then
    input.fail(magic:find "^PK" and "it is a .npz archive; unzip it" or "it is not a .npy file")
  end
  local major, minor = read(input, 2, "header"):byte(1, 2)
  if major < 1 or major > 3 or minor ~= 0 then
    input.fail("its format version is %d.%d, not 1.0, 2.0 or 3.0", major, minor)
  end
  local length = 0
  for digit in read(input, major == 1 and 2 or 4, "header"):reverse():gmatch "." do
    length = length * 256 + digit:byte()
  end
  if length > MAX_HEADER_BYTES then
    input.fail("its header claims %.0f bytes, more than the limit of 1 MiB", length)
  end
  local dict = literal.parse(read(input, length, "header"), major < 3, input.fail)
  local entries = {}
  if type(dict) == "table" and dict.kind == "dict" and #dict == 2 * #KEYS then
    for place = 1, #dict, 2 do
      entries[dict[place]] = dict[place + 1]
    end
  end
  for _, key in ipairs(KEYS) do
    if entries[key] == nil then
      input.fail("its header is not a dict of exactly %s", table.concat(KEYS, ", "))
    end
  end
  return entries
end

---Leaves the file at its data, which is all there.
---@param input gpu.io.npy.Input
---@return gpu.io.npy.Header
local function readHeader(input)
  local entries = readEntries(input)
  if type(entries.fortran_order) ~= "boolean" then
    input.fail "its fortran_order is neither True nor False"
  end
  local shape, count = dtype.readShape(entries.shape, "its shape", input.fail)
  local t, size, runs = dtype.read(entries.descr, input.fail)
  local start = input.file:seek()
  local wanted, present = count * size, input.bytes - start
  -- Several arrays may be saved to one file. As in NumPy, the first is loaded.
  local isFirst = present > wanted
    and input.file:seek("cur", math.floor(wanted))
    and input.file:read(#MAGIC) == MAGIC
  if present ~= wanted and not isFirst then
    local format = "its %s: the header describes %.0f bytes of data, but %.0f follow"
    input.fail(format, present < wanted and "data is truncated" or "size is wrong", wanted, present)
  end
  input.file:seek("set", start)
  shape[1] = shape[1] or 1
  return { type = t, size = size, runs = runs, shape = shape, isFortran = entries.fortran_order }
end

---For each byte of our element, the byte of the file's that it comes from, or -1 for padding.
---@param header gpu.io.npy.Header
---@return integer[]? places unless the two are laid out alike
local function planBytes(header)
  local places, differs = {}, header.size ~= header.type.size
  for byte = 1, header.type.size do
    places[byte] = -1
  end
  for _, run in ipairs(header.runs) do
    for byte = 0, run.field.type.size - 1 do
      places[run.field.offset + byte + 1] = run.from + byte + run.unit - 1 - 2 * (byte % run.unit)
    end
    differs = differs or run.unit > 1 or run.from ~= run.field.offset
  end
  return differs and places or nil
end

---@type fun(ctx: gpu.Context): gpu.Kernel
local rearranger = cache.body(function()
  local parameters = "in u8 stored[], u32 size, in i32 place, out u8 loaded"
  return parameters, "loaded = place < 0 ? 0u : stored(coord[0] * size + place);", { name = "load" }
end)

---Changes the byte order and padding of some elements, on the device.
---@param header gpu.io.npy.Header
---@param places gpu.Buffer
---@param bytes string
---@return gpu.Buffer
local function rearrange(header, places, bytes)
  local ctx, range = places.context, { #bytes / header.size, places.count }
  local loaded = rearranger(ctx):launch(range, ctx:buffer("u8", bytes), header.size, places)
  return loaded:reinterpret(header.type)
end

---@param ctx gpu.Context
---@param input gpu.io.npy.Input
---@return gpu.Buffer
local function readArray(ctx, input)
  local header = readHeader(input)
  local result, plan = ctx:empty(header.type, header.shape), planBytes(header)
  local target = header.isFortran and result:transpose() or result
  local places = plan and ctx:buffer("i32", plan)
  local step = math.floor(PIECE_BYTES / header.size)
  for first = 0, result.count - 1, step do
    local bytes = read(input, math.min(step, result.count - first) * header.size, "data")
    ctx:scope(function()
      target:write(places and rearrange(header, places, bytes) or bytes, first)
    end)
  end
  return result
end

---@param ctx gpu.Context
---@param path string
---@return gpu.Buffer
function npy.load(ctx, path, ...)
  check.noFurther("load", ...)
  check.context(ctx)
  local function fail(format, ...)
    check.fail("io", "cannot load '%s': %s", path, format:format(...))
  end
  local bytes, cause = core.inspectFile(files.checkPath(path, "the path"))
  if not bytes then
    fail("%s", cause)
  end
  local file, problem = io.open(path, "rb")
  local input = { file = file or fail("%s", problem), bytes = bytes, fail = fail }
  local ok, result = pcall(ctx.scope, ctx, readArray, ctx, input)
  input.file:close()
  return ok and result or error(result, 0)
end

---The header in the oldest version that can hold it, padded so that the data is aligned.
---@param t gpu.Type
---@param shape integer[]
---@return string
local function formatHeader(t, shape)
  local description = dtype.describe(t, shape)
  local format = "{'descr': %s, 'fortran_order': False, 'shape': %s, }"
  local text = format:format(description, literal.tuple(shape))
  local version = text:find "[\128-\255]" and 3 or #text < 2 ^ 16 - HEADER_ALIGNMENT and 1 or 2
  local start, digits = MAGIC .. string.char(version, 0), version == 1 and 2 or 4
  text = text .. (" "):rep(-(#start + digits + #text + 1) % HEADER_ALIGNMENT) .. "\n"
  for digit = 0, digits - 1 do
    start = start .. string.char(math.floor(#text / 256 ^ digit) % 256)
  end
  return start .. text
end

---@param view gpu.Buffer
---@param rows integer its length along the first axis
---@param write fun(bytes: string)
local function writeRows(view, rows, write)
  if view.bytes <= PIECE_BYTES then
    write(view:toBytes())
    return
  end
  local step = math.floor(PIECE_BYTES / (view.bytes / view.shape[1]))
  for first = 0, rows - 1, math.max(step, 1) do
    local part = step > 0 and view:slice(0, first, math.min(step, rows - first))
      or view:at(0, first)
    writeRows(part, part.shape[1], write)
    part:close()
  end
end

---@param buffer gpu.Buffer
---@param path string
function npy.save(buffer, path, ...)
  check.noFurther("save", ...)
  local shape = check.buffer(buffer, "self").shape
  files.checkPath(path, "the path")
  shape[1] = core.counting(buffer) and #buffer or shape[1]
  local header = formatHeader(buffer.type, shape)
  files.replace(path, function(write)
    write(header)
    buffer.context:scope(writeRows, buffer, shape[1], write)
  end)
end

return npy
