-- What the library's shaders assume of a device.
local check = require "gpu.check"
local core = require "gpu.core"

local tuning = {}

---An override may add fields of a primitive's own, such as a tile size, which that primitive
---prefers to its table.
---@class gpu.op.Tuning
---@field family "nvidia"|"gpu"|"cpu" picks a row in a primitive's table of tile sizes
---@field progress boolean whether a workgroup may wait for one that started before it
---@field subgroupSize integer? the size that our shaders get, in full subgroups, where that is sure
---@field leastSubgroupSize integer
---@field processors integer multiprocessors, or a guess
---@field threads integer the most in a workgroup
---@field sharedBytes integer
---@field idleGroups integer how many workgroups with nothing to do cost as much as planning a grid
---@field awaitsKernels boolean? whether no call runs a draft, as specs and warm timings need
---@field launchTerms number? the most products in one launch, with which specs cut small jobs up
---@field made table the entries of `cache.tuned`
---@field [string] any

local NVIDIA, AMD = 0x10de, 0x1002

-- Vulkan promises no progress between workgroups. These vendors' own libraries (CUB, rocPRIM)
-- rely on it; Apple's and Arm's GPUs are known to lack it.
local MAKES_PROGRESS = { [NVIDIA] = true, [AMD] = true }

local FAMILIES = {
  nvidia = { processors = 64, idleGroups = 2048 },
  gpu = { processors = 64, idleGroups = 512 },
  cpu = { processors = 8, idleGroups = 4 },
}

-- The most products in one launch, so that it ends long before a driver's watchdog would reset the
-- device. Only NVIDIA's size is known, and a multiprocessor of theirs takes 50 to 100 ms over its
-- share. For others, a GPU of 100 GFLOP/s takes 0.7 s.
local LAUNCH_TERMS, PROCESSOR_LAUNCH_TERMS = 2 ^ 35, 2 ^ 33
-- How much dearer a product may be if it is 64 bits wide, or is loaded from memory for one use.
local DEAR_TERM = 16

---@param ctx gpu.Context
---@return gpu.op.Tuning
local function choose(ctx)
  local traits, info = core.traits(ctx), ctx:info()
  local family = info.kind == "cpu" and "cpu" or traits.vendor == NVIDIA and "nvidia" or "gpu"
  local least, greatest = traits.subgroupSizes[1], traits.subgroupSizes[2]
  local preferred = math.max(least, math.min(32, greatest))
  return {
    family = family,
    progress = MAKES_PROGRESS[traits.vendor] or false,
    subgroupSize = (traits.fixesSubgroupSize or least == greatest) and preferred or nil,
    leastSubgroupSize = least,
    processors = traits.processors or FAMILIES[family].processors,
    threads = info.limits.threads,
    sharedBytes = info.limits.sharedBytes,
    idleGroups = FAMILIES[family].idleGroups,
    made = {},
  }
end

-- This spares a call of C. A tuning's kernels hold their context, so only the context may hold it
-- strongly.
local current = setmetatable({}, { __mode = "kv" })

---@param ctx gpu.Context
---@param chosen gpu.op.Tuning
---@return gpu.op.Tuning
local function use(ctx, chosen)
  core.cache(ctx)[tuning], current[ctx] = chosen, chosen
  return chosen
end

---@param ctx gpu.Context
---@return gpu.op.Tuning
function tuning.of(ctx)
  return current[ctx] or use(ctx, core.cache(ctx)[tuning] or choose(ctx))
end

---How many products one launch may add up, and still end long before the driver's watchdog acts.
---@param device gpu.op.Tuning
---@param areDear boolean? whether each is 64 bits wide, or is loaded from memory for one use
---@return number
function tuning.mostTerms(device, areDear)
  local most = device.launchTerms
    or device.family == "nvidia" and device.processors * PROCESSOR_LAUNCH_TERMS
    or LAUNCH_TERMS
  return areDear and most / DEAR_TERM or most
end

---@param count number
---@return integer bits the least for which 2^bits is at least `count`
function tuning.bitsFor(count)
  local bits = 0
  while 2 ^ bits < count do
    bits = bits + 1
  end
  return bits
end

local function restore(ctx, previous, ok, ...)
  use(ctx, previous)
  if not ok then
    error((...), 0)
  end
  return ...
end

---Calls `fn` with some fields replaced, so that specs and benchmarks reach every path on any
---device. Equal overrides share their kernels.
---@param ctx gpu.Context
---@param overrides table<string, any>
---@param fn function
---@param ... any
---@return any ...
function tuning.with(ctx, overrides, fn, ...)
  local previous, words = tuning.of(ctx), {}
  local changed = check.copy(previous)
  for place, name in ipairs(check.sortedKeys(overrides)) do
    changed[name], words[place] = overrides[name], name .. "=" .. tostring(overrides[name])
  end
  local key = table.concat(words, " ")
  -- A table stands in the key by its address, so it is kept from being collected.
  changed.made = previous.made[key] or { overrides = overrides }
  previous.made[key] = use(ctx, changed).made
  return restore(ctx, previous, pcall(fn, ...))
end

return tuning
