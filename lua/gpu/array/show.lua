-- A preview of a buffer in NumPy's manner. Of a large one it reads only what it shows.
local check = require "gpu.check"
local core = require "gpu.core"
local types = require "gpu.types"

local show = {}

local WHOLE_COUNT, EDGE, LINE_WIDTH = 1000, 3, 75
local MOST_DIGITS = 9
local GAP = {}

---@param value number
---@param bits integer of its significand
---@return string
local function formatFloat(value, bits)
  if value ~= value then
    return "nan"
  end
  -- A decimal digit is worth 3.32 bits. This gives `f16` 4 digits, and `f32` 7.
  local digits = math.min(math.floor(bits / 3.32 + 0.7), MOST_DIGITS)
  local text = ("%." .. digits .. "g"):format(value):gsub("[^%w+-]+", ".")
  return text:find "^%-?%d+$" and text .. "." or text
end

---@param value any
---@param info gpu.types.Info
---@return string
local function formatElement(value, info)
  local parts = {}
  if info.class == "float" then
    return formatFloat(value, info.digits)
  elseif info.part then
    local im = formatFloat(value.im, info.digits)
    return formatFloat(value.re, info.digits) .. (im:find "^%-" and "" or "+") .. im .. "i"
  elseif info.class == "unsigned" and value < 0 then
    -- Lua 5.3 holds the upper half of u64 as negative integers, which only %u writes as they are.
    return ("%u"):format(value)
  elseif info.class then
    return type(value) == "number" and ("%d"):format(value) or (tostring(value):gsub("U?LL$", ""))
  elseif info.kind == "opaque" then
    return (value:gsub(".", function(byte)
      return ("%02x"):format(byte:byte())
    end))
  end
  for place = 1, info.count or #info.fields do
    local field = info.fields and info.fields[place] or { name = place, type = info.element }
    parts[place] = formatElement(value[field.name], types.info(field.type))
  end
  return "(" .. table.concat(parts, ", ") .. ")"
end

---Puts the second nested table after the first along an axis, with a gap between them.
---@param head table
---@param tail table
---@param axis integer
---@return table head
local function join(head, tail, axis)
  if axis == 0 then
    head[#head + 1] = GAP
  end
  for place, item in ipairs(tail) do
    if axis == 0 then
      head[#head + 1] = item
    else
      join(head[place], item, axis - 1)
    end
  end
  return head
end

---Nested tables of the elements, with only the ends of each long axis from `axis` on.
---@param view gpu.Buffer
---@param shape integer[]
---@param axis integer
---@return table
local function readEnds(view, shape, axis)
  local length = shape[axis + 1]
  if not length then
    return view:toTable()
  elseif length <= 2 * EDGE then
    return readEnds(view, shape, axis + 1)
  end
  local head = readEnds(view:slice(axis, 0, EDGE), shape, axis + 1)
  return join(head, readEnds(view:slice(axis, length - EDGE, EDGE), shape, axis + 1), axis)
end

---Replaces each element by its text.
---@param items table
---@param rank integer
---@param info gpu.types.Info
---@return integer width of the widest
local function formatAll(items, rank, info)
  local width = 0
  for place, item in ipairs(items) do
    if item ~= GAP and rank > 1 then
      width = math.max(width, formatAll(item, rank - 1, info))
    elseif item ~= GAP then
      items[place] = formatElement(item, info)
      width = math.max(width, #items[place])
    end
  end
  return width
end

---@param items table
---@param rank integer
---@param width integer
---@param indent string
---@return string
local function layOut(items, rank, width, indent)
  local parts, perLine = {}, math.max(1, math.floor((LINE_WIDTH - #indent) / (width + 1)))
  for place, item in ipairs(items) do
    local breaks = rank > 1 and rank - 1 or (place - 1) % perLine == 0 and 1 or 0
    local before = place == 1 and "" or ("\n"):rep(breaks) .. (breaks > 0 and indent or " ")
    parts[place] = before
      .. (
        item == GAP and "..."
        or rank > 1 and layOut(item, rank - 1, width, indent .. " ")
        or (" "):rep(width - #item) .. item
      )
  end
  return "[" .. table.concat(parts) .. "]"
end

---@param x gpu.Buffer
---@return string
function show.show(x, ...)
  check.noFurther("show", ...)
  local shape, count = check.buffer(x, "self").shape, 1
  shape[1] = core.counting(x) and #x or shape[1]
  for _, length in ipairs(shape) do
    count = count * length
  end
  if count == 0 then
    return "[]"
  end
  local items = count <= WHOLE_COUNT and x:toTable() or x.context:scope(readEnds, x, shape, 0)
  return layOut(items, #shape, formatAll(items, #shape, types.info(x.type)), " ")
end

return show
