-- The launches of a radix sort, and the memory between them. shaders/primitives/sort has the
-- algorithms: small.comp for one tile, and for more totals.comp and then pass.comp for each digit.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local radixPlan = require "gpu.primitives.sort.plan"
local tiles = require "gpu.primitives.tiles"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local radix = {}

local U32, U64 = types.get "u32", types.get "u64"
local DIGIT_BITS, RADIX, STATE_WORDS = radixPlan.DIGIT_BITS, radixPlan.RADIX, radixPlan.STATE_WORDS
local dispatch = core.classes.Kernel.dispatch

-- Up to this many items, half of the status array's codes can hold any prefix (see lookback.glsl).
-- A longer sort needs them all, and so clears the status array between passes.
local HALF_CODES_SERVE = 2 ^ 31 - 2 ^ 17

-- A counted sort runs all its passes in one launch if its capacity is at most about a tile for each
-- multiprocessor. A longer one would lose more by waiting for turns than it saves on launches.
local ITEMS_A_PROCESSOR = 10240

---Elements and values have 1, 2, 4 or 8 bytes. All views have rank 1 and the same capacity.
---@class gpu.primitives.SortJob
---@field elements gpu.Buffer which hold the keys
---@field values gpu.Buffer? with none, `outValues` gets positions
---@field outElements gpu.Buffer?
---@field outValues gpu.Buffer?
---@field inPlace boolean whether an output is an input
---@field keyType gpu.Type
---@field keyOffset integer in an element, in bytes
---@field bits integer
---@field descending boolean
---@field length gpu.Buffer a view that is as long as the sort. If its capacity is less than that of
---the others, those are dense and not counted, and each stretch of that length is sorted by itself.
---@field firstCounter gpu.Buffer? gets that length, if it is counted
---@field secondCounter gpu.Buffer?

---Where items lie before or after a pass: their elements and their values, either of which may be
---nil.
---@alias gpu.primitives.SortStop gpu.Buffer[]

---@type gpu.primitives.SortStop
local NOWHERE = {}

---The two stops that the passes take turns to write, counting back from the target.
---@param ctx gpu.Context
---@param job gpu.primitives.SortJob
---@param joins boolean
---@param passes integer
---@param target gpu.primitives.SortStop
---@return gpu.primitives.SortStop odd
---@return gpu.primitives.SortStop even
local function scratchStops(ctx, job, joins, passes, target)
  local _, own, count = core.facts(job.elements)
  local t, values = joins and U64 or own, job.outValues
  local odd, even = NOWHERE, target
  if passes > 1 then
    local separate = values and not joins and ctx:empty(values.type, count) or nil
    odd = { ctx:empty(t, count), separate }
  end
  if passes > 2 and (joins or not job.outElements) then
    even = { ctx:empty(t, count), not joins and target[2] or nil }
  end
  return odd, even
end

---@param job gpu.primitives.SortJob
---@param joins boolean
---@return integer
local function countPasses(job, joins)
  local passes = math.max(1, math.ceil(job.bits / DIGIT_BITS))
  -- The first pass must not write the input. One more, on a digit of no bits, only copies.
  local firstWritesTarget = passes == 1 or passes % 2 == 1 and not joins
  return job.inPlace and firstWritesTarget and passes + 1 or passes
end

---Queues a sort. Whatever can run out of memory comes before the first write to an output.
---@param job gpu.primitives.SortJob
function radix.run(job)
  local ctx, t, total = core.facts(job.elements)
  local _, _, capacity = core.facts(job.length)
  local isBatch = capacity < total
  local source, target = { job.elements, job.values }, { job.outElements, job.outValues }
  local strided = tiles.isStrided(source[1], source[2], target[1], target[2])
  local valueBytes = job.outValues and types.info(job.outValues.type).size or 0
  local plan =
    radixPlan.of(ctx, job.keyType, job.keyOffset, types.info(t).size, valueBytes, strided, isBatch)
  local isCounted = job.firstCounter ~= nil
  local state = nil ---@type gpu.Buffer?

  local function launch(kernel, groups, from, to, ...)
    -- stylua: ignore
    dispatch(kernel, groups, state, job.length, job.bits, plan.isSigned, job.descending,
      from[1], from[2], to[1], to[2], ...)
  end

  if capacity <= plan.small.items and not isBatch then
    local small = cache.shaders(ctx, plan, radixPlan.describe, "small").small
    launch(small, 1, source, target, job.firstCounter, job.secondCounter)
    return
  end

  local joins, shape, device = plan.joins, plan.shape, tuning.of(ctx)
  local passes = countPasses(job, joins)
  local rowCount, tileCount = total / capacity, math.ceil(capacity / plan.middle.items)
  local fitsAtOnce = capacity <= ITEMS_A_PROCESSOR * device.processors
  local runsAtOnce = isCounted and fitsAtOnce and device.progress and not strided
  -- Idle memory can be cleared while the sort before this one still runs.
  local take = passes > 1 and not runsAtOnce and core.idle or ctx.empty
  local memory = take(ctx, U32, rowCount * (STATE_WORDS + tileCount * RADIX))
  local odd, even = scratchStops(ctx, job, joins, passes, target)
  if runsAtOnce then
    local kernels = cache.shaders(ctx, plan, radixPlan.describe, "small", "all")
    local evenElements = even ~= target and even[1] or nil
    -- Such a sort is bound by the host, so small.comp clears the state and saves a launch.
    state = memory
    launch(kernels.small, 1, source, target, job.firstCounter, job.secondCounter)
    launch(kernels.all, { tileCount, 1 + passes }, source, target, odd[1], evenElements, odd[2])
    return
  end

  local chunks = math.ceil(capacity / plan.totals.items)
  local totalsGroups =
    math.min(chunks, math.ceil(device.processors * shape.totalsGroups / rowCount))
  totalsGroups = math.max(totalsGroups, math.ceil(chunks / shape.totalsRounds))
  -- Idle groups are dear here: every pass would start them, each with a tile's shared memory. So a
  -- counted sort takes the grid that totals.comp leaves in the state.
  local groups = isCounted and memory or rowCount * tileCount
  local halves = capacity <= (shape.halfCodesServe or HALF_CODES_SERVE)
  local isJoined = joins and passes > 1
  -- stylua: ignore
  local kernels = cache.shaders(ctx, plan, radixPlan.describe, "totals", isCounted and "small",
    isJoined and "joining" or "plain", isJoined and passes > 2 and "joined",
    isJoined and "splitting")
  local states, axis = isBatch and memory:reshape { rowCount, -1 } or memory, isBatch and 1 or 0
  states:slice(axis, 0, STATE_WORDS):fill(0)
  if isCounted then
    launch(kernels.small, 1, source, target, job.firstCounter, job.secondCounter)
  end
  state = memory
  if isBatch then
    launch(kernels.totals, rowCount * totalsGroups, source, NOWHERE, totalsGroups, rowCount)
  else
    launch(kernels.totals, totalsGroups, source, NOWHERE)
  end
  local from = source
  for place = 0, passes - 1 do
    local left = passes - 1 - place
    local to = left == 0 and target or left % 2 == 1 and odd or even
    if place > 0 and not halves then
      states:slice(axis, STATE_WORDS):fill(0)
    end
    local name = place == 0 and "joining" or left == 0 and "splitting" or "joined"
    local kernel = kernels[isJoined and name or "plain"]
    local firstCode = halves and place % 2 == 1 and 2 ^ 31 or 1
    local codeCount = (halves and 2 ^ 31 or 2 ^ 32) - 1
    if isBatch then
      launch(kernel, groups, from, to, place, firstCode, codeCount, rowCount)
    else
      launch(kernel, groups, from, to, place, firstCode, codeCount)
    end
    from = to
  end
end

return radix
