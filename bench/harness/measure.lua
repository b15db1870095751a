-- The clock and the timing method. The peers' harnesses follow the same steps with these numbers.
local ffi = require "ffi"

local measure = { repetitions = 7, warmSeconds = 0.02, timedSeconds = 0.03 }

ffi.cdef "int clock_gettime(int clock, long *time);"
local MONOTONIC = ffi.os == "OSX" and 6 or 1
local time = ffi.new "long[2]"

---@return number seconds on a clock that all processes share
function measure.now()
  ffi.C.clock_gettime(MONOTONIC, time)
  return tonumber(time[0]) + tonumber(time[1]) * 1e-9
end

---Warms up, then takes at least `repetitions` samples, and more while they are quick.
---@param sample fun(): number
---@return number
function measure.median(sample)
  local deadline = measure.now() + measure.warmSeconds
  repeat
    sample()
  until measure.now() >= deadline
  local samples = {}
  deadline = measure.now() + measure.timedSeconds
  while #samples < measure.repetitions or measure.now() < deadline do
    samples[#samples + 1] = sample()
  end
  table.sort(samples)
  return samples[math.floor(#samples / 2) + 1]
end

local WAKE_SECONDS, AWAKE_SECONDS, IDLE_SECONDS = 0.5, 3, 1
local wokenAt, timedAt = -math.huge, -math.huge

---An H100 lowers its clock to a sixth after an idle second or two, as during a long compile, and
---needs heavy work to raise it again. The peers' times have not shown this.
---@param ctx any
function measure.wake(ctx)
  local isAwake = measure.now() < math.min(wokenAt + AWAKE_SECONDS, timedAt + IDLE_SECONDS)
  if isAwake or ctx:info().kind == "cpu" then
    return
  end
  local ballast, deadline = ctx:empty("u32", 2 ^ 26), measure.now() + WAKE_SECONDS
  repeat
    for _ = 1, 64 do
      ballast:fill(0)
    end
    ctx:synchronize()
  until measure.now() >= deadline
  ballast:close()
  wokenAt = measure.now()
end

---The median seconds of one call, when `calls` of them are queued and then awaited.
---@param ctx any
---@param calls integer
---@param call fun(index: integer): ... the index starts at 0, and results are dropped
---@return number
function measure.time(ctx, calls, call)
  measure.wake(ctx)
  ctx:synchronize()
  return measure.median(function()
    local start = measure.now()
    for index = 0, calls - 1 do
      call(index)
    end
    ctx:synchronize()
    timedAt = measure.now()
    return (timedAt - start) / calls
  end)
end

---The seconds that `calls` calls take, with the wait for their work.
---@param ctx any
---@param calls integer
---@param call function
---@return number
function measure.once(ctx, calls, call)
  local start = measure.now()
  for _ = 1, calls do
    call()
  end
  ctx:synchronize()
  timedAt = measure.now()
  return timedAt - start
end

local BATCH_SECONDS = 0.05

---Calls for at least `seconds`. Collections are rare and long, so a median would hide them.
---@param ctx any
---@param seconds number
---@param call function
---@return number mean the seconds of one call
---@return integer calls
function measure.mean(ctx, seconds, call)
  local elapsed, calls, batch = 0, 0, 4
  while elapsed < seconds do
    local taken = measure.once(ctx, batch, call)
    elapsed, calls = elapsed + taken, calls + batch
    batch = math.ceil(batch * BATCH_SECONDS / taken)
  end
  return elapsed / calls, calls
end

---Enough calls in a repetition that the wait at its end is a small part of it.
---@param count integer the elements of one call
---@param scale bench.Scale
---@return integer
function measure.calls(count, scale)
  local fewest, most = scale.full and 4 or 1, scale.full and 200 or 20
  return math.max(fewest, math.min(most, math.floor(scale.large / count)))
end

---Lets dropped objects give their memory back. The second pass frees what finalizers let go.
---@param ctx any
function measure.settle(ctx)
  collectgarbage()
  collectgarbage()
  ctx:synchronize()
end

return measure
