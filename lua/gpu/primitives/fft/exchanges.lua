-- Writes the GLSL with which the threads of a line hand points to each other through shared memory,
-- and lays that memory out so that neighbouring threads meet in no bank.
local exchanges = {}

---Where a line's places lie in shared memory: `gap` slots are left free after every `block`.
---@alias gpu.fft.Padding { block: integer, gap: integer }

---A point of a line that a thread loads or stores.
---@class gpu.fft.Access
---@field place string in GLSL
---@field offset integer further slots, which the compiler can make part of the instruction
---@field guard string? what makes a store skip the threads that have no such point
---@field value string? of a store

---@type gpu.fft.Padding
exchanges.UNPADDED = { block = 1, gap = 0 }

-- Shared memory serves this many adjacent bytes at once.
local BANK_BYTES = 128

---@param points integer
---@return number slots that a line takes at most, with its gaps
function exchanges.mostSlots(points)
  return 1.25 * points + BANK_BYTES / 4
end

---@param tile gpu.fft.Tile
---@return integer slots that shared memory serves at once
local function banksOf(tile)
  return math.floor(BANK_BYTES / (tile.isDouble and 16 or 8) * (tile.byParts and 2 or 1))
end

---After a stage, neighbouring threads store runs of `before` results, which start `before * radix`
---apart. The gaps make each run start at the bank where the last one ended.
---@param tile gpu.fft.Tile
---@param before integer
---@param radix integer
---@param following integer the next radix. A block must divide the distance between its points.
---@return gpu.fft.Padding
function exchanges.padding(tile, before, radix, following)
  local banks, block = banksOf(tile), before * radix
  local gap = before == 1 and 1 - radix % 2 or (before - block) % banks
  if banks % block == 0 and tile.points / following % banks == 0 then
    block, gap = banks, before
  end
  return 4 * gap <= block and { block = block, gap = gap } or exchanges.UNPADDED
end

---The slots from one line to the next. The threads that are served at once may span several lines,
---which must then start in different banks.
---@param tile gpu.fft.Tile
---@param padding gpu.fft.Padding
---@param across boolean whether threads run across the lines, as they store or as they load
---@return integer
local function pitchOf(tile, padding, across)
  local banks, gaps = banksOf(tile), math.floor(tile.points / padding.block) * padding.gap
  -- The spectrum of a real row has one point more than its line.
  local pitch = tile.points + gaps + (tile.untangles == "source" and 1 or 0)
  local skew = across and math.ceil(banks / tile.lines) or tile.lineThreads
  return pitch + (tile.lines > 1 and (skew - pitch) % math.min(banks, 2 * skew) or 0)
end

---@param code gpu.fft.Code
---@param accesses gpu.fft.Access[]
---@param padding gpu.fft.Padding
---@param pitch integer
---@return string[]
local function slotsOf(code, accesses, padding, pitch)
  local slots, form = {}, "line * %du + %s + %s / %du * %du"
  for order, access in ipairs(accesses) do
    local place = code:declare("uint", "%s", access.place)
    local start = code:declare("uint", form, pitch, place, place, padding.block, padding.gap)
    slots[order] = ("slots[%s + %du]"):format(start, access.offset)
  end
  return slots
end

---@param writer gpu.fft.Writer
---@param padding gpu.fft.Padding
---@param stores gpu.fft.Access[]
---@param loads gpu.fft.Access[]
---@param isLast boolean whether no exchange follows, so that the threads must now suit the target
---@return string[] values one for each load
function exchanges.write(writer, padding, stores, loads, isLast)
  local code, tile, values = writer.code, writer.tile, {}
  local turns = isLast and tile.targetAcross ~= tile.sourceAcross
  local pitch = pitchOf(tile, padding, tile.sourceAcross or turns)
  local targets = slotsOf(code, stores, padding, pitch)
  if turns then
    code:add "takeLine(TARGET_ACROSS != 0);"
    code.names = {}
  end
  local sources = slotsOf(code, loads, padding, pitch)
  for _, member in ipairs(tile.byParts and { ".x", ".y" } or { "" }) do
    if writer.slots > 0 then
      code:add "barrier();"
    end
    for order, store in ipairs(stores) do
      code:add("%s%s = %s%s;", store.guard, targets[order], store.value, member)
    end
    code:add "barrier();"
    for order, source in ipairs(sources) do
      values[order] = values[order] or code:variable "Complex"
      code:add("%s%s = %s;", values[order], member, source)
    end
    writer.slots = math.max(writer.slots, pitch * tile.lines)
  end
  return values
end

return exchanges
