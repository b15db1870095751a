-- Runs a Fourier transform whose arguments lua/gpu/array/fourier.lua has checked.
local cache = require "gpu.op.cache"
local chirps = require "gpu.primitives.fft.chirps"
local core = require "gpu.core"
local plan = require "gpu.primitives.fft.plan"

local fft = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---A request is made for one layout of the input, so it stands for that among the keys.
local planOf = cache.tuned(function(ctx, request, _, overlap, x, result)
  return plan.new(ctx, request, x, result, overlap == "same")
end, 3)

---Queues the transform, within a frame.
---@param ctx gpu.Context
---@param request gpu.fft.Request
---@param x gpu.Buffer not empty
---@param result gpu.Buffer
---@param isGiven boolean whether the result is the caller's view, and not a new buffer
function fft.run(ctx, request, x, result, isGiven)
  local layout, overlap = isGiven and core.layoutKey(result), isGiven and core.overlap(result, x)
  local made = planOf(ctx, request, layout, overlap, x, result)
  -- All memory is taken first, so that a call which lacks it leaves its result as it was.
  local buffers, tables = { x, result }, {}
  for holder, count in pairs(made.scratch) do
    buffers[holder] = ctx:empty(request.complex, count)
  end
  for length in pairs(made.chirps) do
    tables[length] = chirps.of(ctx, length, request.complex)
  end
  for _, launch in ipairs(made.launches) do
    local step = launch.step
    local factors = tables[step.chirp]
    local source, target = buffers[launch.source.holder], buffers[launch.target.holder]
    -- stylua: ignore
    launch.kernel:dispatch(launch.groups, source, target,
      step.sourceFactors and factors:at(0, step.sourceFactors),
      step.targetFactors and factors:at(0, step.targetFactors), unpack(launch.arguments))
  end
  if next(tables) then
    chirps.trim(ctx)
  end
end

return fft
