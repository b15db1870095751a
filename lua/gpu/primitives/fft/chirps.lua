-- The tables of Bluestein's method, which a context keeps for the lengths that it used last. They
-- are the only memory that transforms keep: shaders compute all other factors as they need them.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local lengths = require "gpu.primitives.fft.lengths"
local prelude = require "gpu.op.prelude"

local chirps = {}

-- What a context keeps at most. A larger table is made anew in each call.
local MOST_BYTES, MOST_TABLES = 64 * 2 ^ 20, 32

local THREADS = 128

local kernelOf = cache.shader(function(_, t)
  local text = prelude.new({ Complex = t }, { THREADS = THREADS })
  return { file = "primitives/fft/chirp.comp", name = "fft chirp", prelude = text }
end)

---@param ctx gpu.Context
---@param length integer
---@param t gpu.Type
---@return gpu.Buffer
local function make(ctx, length, t)
  local padded = lengths.fast(2 * length - 1)
  local made = ctx:empty(t, { 2, padded })
  local chirp = made:at(0, 0)
  kernelOf(ctx, t):dispatch(
    math.ceil(padded / THREADS),
    chirp,
    math.pi / (4 * length),
    length,
    padded
  )
  chirp:fft { norm = "forward", out = made:at(0, 1) }
  return made
end

---@param ctx gpu.Context
---@return { length: integer, buffer: gpu.Buffer }[] tables the latest first
local function keptBy(ctx)
  local holder = core.cache(ctx)
  holder[chirps] = holder[chirps] or {}
  return holder[chirps]
end

---Two rows: the chirp, and its spectrum. Call it within a frame, and `trim` after the last use.
---@param ctx gpu.Context
---@param length integer
---@param t gpu.Type
---@return gpu.Buffer
function chirps.of(ctx, length, t)
  local kept = keptBy(ctx)
  for place, entry in ipairs(kept) do
    if entry.length == length and entry.buffer.type == t then
      table.insert(kept, 1, table.remove(kept, place))
      return entry.buffer
    end
  end
  local buffer = make(ctx, length, t)
  -- What is made in a recording has no contents until the graph is replayed.
  if not core.isRecording(ctx) and buffer.bytes <= MOST_BYTES then
    table.insert(kept, 1, { length = length, buffer = core.keep(buffer) })
  end
  return buffer
end

---Closes the oldest tables that pass the limits. Queued work and graphs hold on to their memory.
---@param ctx gpu.Context
function chirps.trim(ctx)
  local kept, bytes = keptBy(ctx), 0
  for _, entry in ipairs(kept) do
    bytes = bytes + entry.buffer.bytes
  end
  while bytes > MOST_BYTES or #kept > MOST_TABLES do
    local buffer = table.remove(kept).buffer
    bytes = bytes - buffer.bytes
    buffer:close()
  end
end

return chirps
