-- The CPU time and peak memory of jobs at a size and at ten times that size, as a Markdown table:
-- luajit bench/scaling.lua. Each figure comes from a fresh process with no cache of kernels, and
-- counts only if the job's result is right.
local counter = require "bench.harness.counter"
local gpu = require "gpu"
local host = require "bench.harness.host"
local measure = require "bench.harness.measure"
local verify = require "bench.harness.verify"

---@class bench.Job
---@field name string
---@field size integer the smaller one
---@field run fun(ctx: any, size: integer) does the work and checks it

---@type bench.Job[]
local JOBS = {
  {
    name = "elements",
    size = 3e6,
    run = function(ctx, size)
      verify.near("the sum", (ctx:arange("u32", size) + 1):sum():item(), size * (size + 1) / 2)
    end,
  },
  {
    name = "live buffers",
    size = 20000,
    run = function(ctx, size)
      local buffers = {}
      for index = 1, size do
        buffers[index] = ctx:buffer("u32", { index })
      end
      for index, buffer in ipairs(buffers) do
        verify.near("a buffer", buffer:item(), index)
      end
    end,
  },
  {
    name = "depth of views",
    size = 20000,
    run = function(ctx, size)
      local view = ctx:arange("u32", size + 1)
      for _ = 1, size do
        view = view:slice(0, 1)
      end
      verify.near("the last view", view:item(), size)
    end,
  },
  {
    name = "commands in a graph",
    size = 5000,
    run = function(ctx, size)
      local launch, expect = counter(ctx, 1)
      local graph = ctx:record(function()
        for index = 1, size do
          launch(index)
        end
      end)
      graph:replay()
      expect(size)
    end,
  },
  {
    name = "kernels",
    size = 30,
    run = function(ctx, size)
      local x, kernels = ctx:zeros("u32", 1), {}
      for index = 1, size do
        kernels[index] = ctx:kernel("inout u32 x", ("x += %du;"):format(size + index))
        kernels[index](x)
      end
      verify.near("the sum", x:item(), size * size + size * (size + 1) / 2)
    end,
  },
  {
    name = "streams",
    size = 1000,
    run = function(ctx, size)
      local launch, expect = counter(ctx, 1)
      local streams = {}
      for index = 1, size do
        streams[index] = ctx:stream()
        streams[index]:run(launch, index)
      end
      expect(size)
    end,
  },
  {
    name = "members of a struct",
    size = 1600,
    run = function(ctx, size)
      local members, element = {}, {}
      for index = 1, size do
        members[index], element["m" .. index] = "u32 m" .. index, index
      end
      local struct = gpu.struct("Wide" .. size, table.concat(members, "; "))
      local copy = ctx:buffer(struct, { element }):item()
      for name, value in pairs(element) do
        verify.near(name, copy[name], value)
      end
    end,
  },
}

---A small run comes first, to start the compiler and make the kernels that all sizes share.
---@param job bench.Job
---@param size integer
local function measureHere(job, size)
  local ctx = gpu.open()
  job.run(ctx, job.size / 10)
  measure.settle(ctx)
  ctx:clearCache()
  local start = os.clock()
  local bytes = host.peakGrowth(function()
    job.run(ctx, size)
  end)
  print(("measured %.3f %.1f"):format(os.clock() - start, bytes / 2 ^ 20))
end

---@param index integer of the job
---@param size integer
---@return string seconds
---@return string mebibytes
local function measureApart(index, size)
  local uncached = { "LUA_GPU_CACHE=off", "MESA_SHADER_CACHE_DISABLE=true" }
  local output, status =
    host.run { "env", uncached[1], uncached[2], arg[-1], arg[0], tostring(index), tostring(size) }
  assert(status == 0, output)
  return output:match "measured (%S+) (%S+)"
end

if arg[1] then
  return measureHere(JOBS[tonumber(arg[1])], assert(tonumber(arg[2])))
end

print(("On %s.\n"):format(gpu.shared():info().name))
print "| job | size | CPU seconds | at ten times | peak growth, MiB | at ten times |"
print "| --- | --- | --- | --- | --- | --- |"
for index, job in ipairs(JOBS) do
  local seconds, memory = measureApart(index, job.size)
  local moreSeconds, moreMemory = measureApart(index, job.size * 10)
  local cells = { job.name, job.size, seconds, moreSeconds, memory, moreMemory }
  print("| " .. table.concat(cells, " | ") .. " |")
end
