-- Plans and queues shaders/primitives/convolve/small.comp, for a small kernel on a large array.
local arguments = require "gpu.primitives.convolve.arguments"
local cache = require "gpu.op.cache"
local prelude = require "gpu.op.prelude"
local tuning = require "gpu.op.tuning"

local small = {}

-- A workgroup's threads, the bytes of each one's results, and the most bytes of a kernel. A CPU
-- takes seconds to compile a long run.
local SIZES = { threads = 128, runBytes = 64, cpuRunBytes = 16, tapBytes = 7 * 7 * 4 }
-- Each shape of kernel is a shader to compile, which fewer results would not repay.
local LEAST_RESULTS = 2 ^ 18
-- The shader numbers its invocations in 32 bits, those of a folded grid's spare workgroups too.
local MOST_THREADS = 2 ^ 31

---@type fun(ctx: gpu.Context, macros: string, ...: gpu.Type): gpu.Kernel
local kernelOf = cache.shader(function(_, macros, source, weight, sum, result)
  return {
    file = "primitives/convolve/small.comp",
    prelude = macros .. arguments.prelude({}, source, weight, sum, result),
    name = "convolve small",
    strided = "all",
  }
end)

---@param count integer
---@param write fun(place: integer): string
---@return string text of each place from 0, with spaces between
local function each(count, write)
  local parts = {}
  for place = 0, count - 1 do
    parts[place + 1] = write(place)
  end
  return table.concat(parts, " ")
end

---The macros with which the shader writes out its loops.
---@param x integer taps
---@param y integer
---@param z integer
---@param run integer
---@return string
local function loopsOf(x, y, z, run)
  ---@type table<string, integer|string>
  local macros = { TAPS_X = x, TAPS_Y = y, TAPS_Z = z, RUN = run }
  for name, count in pairs { X = x, Y = y, Z = z, ITEM = run } do
    macros[("EACH_%s(DO)"):format(name)] = each(count, function(place)
      return ("DO(%d)"):format(place)
    end)
  end
  macros["EACH_IN_PLANE(DO, a, b)"] = each(x * y, function(place)
    return ("DO(%d, %d, a, b)"):format(place % x, math.floor(place / x))
  end)
  macros.SCHEDULE = each(run + z - 1, function(plane)
    return "LOAD_PLANE "
      .. each(z, function(tap)
        local item = plane - tap
        return item >= 0 and item < run and ("ADD_PLANE(%d, %d)"):format(item, tap) or ""
      end)
  end)
  return prelude.defines(macros)
end

---@class gpu.convolve.Small
---@field kernel gpu.Kernel
---@field groups integer
---@field edge integer
---@field lists table<string, integer[]> each field of the axes, as the shader takes it

---@param ctx gpu.Context
---@param problem gpu.convolve.Problem
---@return gpu.convolve.Small? plan unless tiles suit the problem better
function small.plan(ctx, problem)
  local x, y, z, batch = problem.axes[1], problem.axes[2], problem.axes[3], problem.axes[4]
  -- A run lies along the first axis of the kernel.
  if z.taps == 1 then
    y, z = z, y
  end
  local size, device = problem.sum.size, tuning.of(ctx)
  local run = (device.family == "cpu" and SIZES.cpuRunBytes or SIZES.runBytes) / size
  local lines = x.results * y.results * batch.results
  local threads = lines * math.ceil(z.results / run)
  local repays = device.convolveRoute == "small"
    or not device.convolveRoute and z.taps > 1 and lines * z.results >= LEAST_RESULTS
  if not repays or x.taps * y.taps * z.taps * size > SIZES.tapBytes or threads > MOST_THREADS then
    return nil
  end
  local macros = loopsOf(x.taps, y.taps, z.taps, run)
    .. prelude.defines { THREADS = SIZES.threads, IS_DENSE = x.sourceStride == 1 }
  return {
    kernel = kernelOf(ctx, macros, problem.source, problem.weight, problem.sum, problem.result),
    groups = math.ceil(threads / SIZES.threads),
    edge = problem.edge,
    lists = arguments.lists { x, y, z, batch },
  }
end

---@param plan gpu.convolve.Small
---@param x gpu.Buffer
---@param weights gpu.Buffer
---@param result gpu.Buffer
function small.queue(plan, x, weights, result)
  local lists = plan.lists
  -- stylua: ignore
  plan.kernel:dispatch(plan.groups, x, weights, result, lists.sourceStride, lists.resultStride,
    lists.results, lists.weightStride, lists.size, lists.before, plan.edge)
end

return small
