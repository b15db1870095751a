-- Fits the passes of a Fourier transform to a device: how long a line may be, and how many lines
-- and threads a workgroup has.
local exchanges = require "gpu.primitives.fft.exchanges"
local lengths = require "gpu.primitives.fft.lengths"
local tuning = require "gpu.op.tuning"

local tiles = {}

---How a workgroup transforms its lines.
---@class gpu.fft.Tile
---@field points integer of a line
---@field radices integer[]
---@field lineThreads integer
---@field lines integer
---@field isDouble boolean
---@field byParts boolean whether real parts are exchanged first and imaginary ones after them,
---which takes half the shared memory
---@field sourceAcross boolean whether neighbouring threads read neighbouring lines
---@field targetAcross boolean
---@field follows boolean whether an earlier pass has begun the transform
---@field convolves boolean? whether it does all of Bluestein's method
---@field untangles "source"|"target"|nil which side is the spectrum of a real row

---@class gpu.fft.Sizes
---@field held integer the most points in a thread's registers
---@field threads integer the most in a workgroup
---@field groupThreads integer the workgroup that short lines fill
---@field leastBytes integer of adjacent memory that lines cover, where threads run across them
---@field wantedBytes integer the same, where up to twice `groupThreads` suffice for it

---A tuning's field `fftSizes` overrides these.
---@type table<string, gpu.fft.Sizes>
local SIZES = {
  nvidia = { held = 16, threads = 512, groupThreads = 128, leastBytes = 64, wantedBytes = 128 },
  gpu = { held = 16, threads = 256, groupThreads = 128, leastBytes = 64, wantedBytes = 128 },
  cpu = { held = 8, threads = 512, groupThreads = 32, leastBytes = 32, wantedBytes = 32 },
}

---@param ctx gpu.Context
---@param points integer of a line, which has a `lengths.greatestFactor`
---@param t gpu.Type complex
---@param across boolean whether lines lie closer together than their points, on either side
---@return gpu.fft.Tile tile without what depends on the views
---@return boolean fits whether it is within the device's limits, and reads memory well
function tiles.fit(ctx, points, t, across)
  local device = tuning.of(ctx)
  local sizes = device.fftSizes or SIZES[device.family]
  -- A short row is shared among several threads, so that together they read adjacent memory.
  local held = across and sizes.held
    or math.min(sizes.held, math.max(4, math.ceil(math.sqrt(points))))
  local radices, lineThreads =
    lengths.radices(points, math.max(held, lengths.greatestFactor(points)))
  local threads, lines = math.min(sizes.threads, device.threads), 1
  local partBytes = exchanges.mostSlots(points) * t.size / 2
  local function holds(count)
    return count * lineThreads <= threads and count * partBytes <= device.sharedBytes
  end
  local function covers(bytes)
    return not across or lines * t.size >= bytes
  end
  while holds(2 * lines) do
    local wanted = covers(sizes.wantedBytes) and sizes.groupThreads or 2 * sizes.groupThreads
    if 2 * lines * lineThreads > wanted and covers(sizes.leastBytes) then
      break
    end
    lines = 2 * lines
  end
  local tile = { points = points, radices = radices, lineThreads = lineThreads, lines = lines }
  tile.isDouble, tile.byParts = t.size == 16, 2 * lines * partBytes > device.sharedBytes
  return tile, holds(lines) and covers(sizes.leastBytes)
end

---The lengths of the lines of each pass over a row.
---@param ctx gpu.Context
---@param length integer which has a `lengths.greatestFactor`
---@param t gpu.Type
---@param across boolean whether rows lie closer together than their points
---@return integer[]
function tiles.passes(ctx, length, t, across)
  if select(2, tiles.fit(ctx, length, t, across)) then
    return { length }
  end
  local most = 2048
  while true do
    local passes, allFit = lengths.split(length, most), true
    for _, points in ipairs(passes) do
      allFit = allFit and select(2, tiles.fit(ctx, points, t, true))
    end
    if allFit or most == 16 then
      return passes
    end
    most = math.floor(most / 2)
  end
end

return tiles
