-- Mixed work of random sizes, with every result checked and nothing closed by hand:
-- luajit bench/soak.lua [SECONDS]. After each tenth of its time it prints the memory in use, and
-- what is left of it once garbage and the cache are gone, where a leak would show.
local ffi = require "ffi"
local gpu = require "gpu"
local host = require "bench.harness.host"
local measure = require "bench.harness.measure"

local seconds, ctx = tonumber(arg[1] or 60), gpu.open()
local most = ctx:info().kind == "cpu" and 2 ^ 14 or 2 ^ 22
local streams, array = { ctx:stream(), ctx:stream() }, ffi.new("uint32_t[?]", most)

local mirror = ctx:kernel("in u32 t[], out u32 y", "y = t(uint(t_shape[0]) - 1u - i);")
local squares = gpu.fuse(function(x, y)
  return ((x - y) * (x - y)):sum()
end)

---@type fun(count: integer, x: gpu.Buffer)[] each gets the numbers from 0 to `count` - 1
local JOBS = {
  function(count, x)
    assert(mirror:launch(count, x):sort():eq(x):all():item())
  end,
  function(count, x)
    local half = math.floor(count / 2)
    local _, lengths = x:floorDivide(2):filter("<", half):runLengthEncode()
    assert(#lengths == half and lengths:reduce("sum"):item() == 2 * half)
  end,
  function(count, x)
    assert(x:band(255):histogram(256):scan():item(255) == count)
  end,
  function(count, x)
    assert(squares(x:astype "i64", x:astype "i64" + 3):item() == 9 * count)
  end,
  function(count, x)
    local copy = streams[1]:run(x.clone, x)
    local future = streams[2]:run(copy.readAsync, copy, array, count)
    assert(future:wait()[count - 1] == count - 1)
    assert(ctx:pinned("u32", count):write(array, 0, count):eq(x):all():item())
  end,
  function(count, x)
    local graph, last = ctx:record(function()
      return (x + 1):max()
    end)
    for _ = 1, 3 do
      graph:replay()
    end
    assert(last:item() == count)
  end,
  function(count)
    local side = math.floor(math.sqrt(count) / 4) + 1
    local ones = ctx:empty("f32", { side, side }):fill(1)
    assert(ones:matmul(ones:transpose()):min():item() == side)
  end,
}

---@return string mebibytes of the process, and of buffers
local function inUse()
  local memory = ctx:memory()
  return ("%9.1f %11.1f"):format(host.memory() / 2 ^ 20, (memory.active + memory.cached) / 2 ^ 20)
end

math.randomseed(1)
print(("On %s."):format(ctx:info().name))
print "seconds      jobs  host MiB  device MiB host left device left"
local started, jobs = measure.now(), 0
for tenth = 1, 10 do
  repeat
    local count = math.ceil(2 * (most / 2) ^ math.random())
    JOBS[jobs % #JOBS + 1](count, ctx:arange("u32", count))
    jobs = jobs + 1
  until measure.now() - started >= seconds * tenth / 10
  local used = inUse()
  measure.settle(ctx)
  ctx:clearCache()
  print(("%7.1f %9d %s %s"):format(measure.now() - started, jobs, used, inUse()))
end
