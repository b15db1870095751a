-- The launches of a radix sort, and the memory between them. shaders/primitives/sort has the
-- algorithms: small.comp for one tile, and for more totals.comp and then pass.comp for each digit.
local call = require "gpu.primitives.call"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local radixPlan = require "gpu.primitives.radix_plan"
local tiles = require "gpu.primitives.tiles"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local radix = {}

local U32, U64 = types.get "u32", types.get "u64"
local DIGIT_BITS, RADIX, STATE_WORDS = radixPlan.DIGIT_BITS, radixPlan.RADIX, radixPlan.STATE_WORDS
local isDense, dispatch = core.classes.Buffer.isDense, core.classes.Kernel.dispatch

-- Up to this many items, half of the board's codes can hold any prefix (see lookback.glsl). A
-- longer sort needs them all, and so clears the board between passes.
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
---@field lengthOf gpu.Buffer a view whose length bounds the sort
---@field otherLengthOf gpu.Buffer?
---@field firstCounter gpu.Buffer|0 gets the length
---@field secondCounter gpu.Buffer|0

---Where items lie before or after a pass: elements, their stride, values, and their stride.
---@alias gpu.primitives.SortStop (gpu.Buffer|integer)[]

---@type gpu.primitives.SortStop
local NOWHERE = { 0, 1, 0, 1 }

---@param view gpu.Buffer?
---@return gpu.Buffer|0 start
---@return integer stride
local function column(view)
  if not view then
    return 0, 1
  elseif isDense(view) or core.alignment(view) < view.type.size then
    -- A launch makes a dense copy of misaligned memory, which only `ctx:wrap` can give.
    return view, 1
  end
  return tiles.strided(view)
end

---@param elements gpu.Buffer?
---@param values gpu.Buffer?
---@return gpu.primitives.SortStop
local function stopAt(elements, values)
  local start, stride = column(elements)
  local valueStart, valueStride = column(values)
  return { start, stride, valueStart, valueStride }
end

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
    local separate = values and not joins and common.scratch(ctx, values.type, count)
    odd = { common.scratch(ctx, t, count), 1, separate or 0, 1 }
  end
  if passes > 2 and (joins or not job.outElements) then
    even = { common.scratch(ctx, t, count), 1, joins and 0 or target[3], target[4] }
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
  local ctx, t = core.facts(job.elements)
  local source, target = stopAt(job.elements, job.values), stopAt(job.outElements, job.outValues)
  local strided = source[2] ~= 1 or source[4] ~= 1 or target[2] ~= 1 or target[4] ~= 1
  local valueBytes = job.outValues and types.info(job.outValues.type).size or 0
  local plan =
    radixPlan.of(ctx, job.keyType, job.keyOffset, types.info(t).size, valueBytes, strided)
  local counter, skip, step, capacity = common.length(job.lengthOf, job.otherLengthOf)
  local state = 0 ---@type gpu.Buffer|0

  local function launch(kernel, groups, from, to, ...)
    -- stylua: ignore
    dispatch(kernel, groups, state, counter, skip, step, capacity,
      job.bits, plan.isSigned, job.descending,
      from[1], from[3], to[1], to[3], from[2], from[4], to[2], to[4], ...)
  end

  -- A long sort of known length need not compile it.
  local mayBeSmall = counter ~= 0 or capacity <= plan.small.items
  local small = mayBeSmall and common.kernel(ctx, radixPlan.small, plan)
  if capacity <= plan.small.items then
    launch(small, 1, source, target, job.firstCounter, job.secondCounter)
    return
  end

  local joins, shape, device = plan.joins, plan.shape, tuning.of(ctx)
  local passes = countPasses(job, joins)
  local tileCount = math.ceil(capacity / plan.middle.items)
  local fitsAtOnce = capacity <= ITEMS_A_PROCESSOR * device.processors
  local runsAtOnce = counter ~= 0 and fitsAtOnce and device.progress and not strided
  -- Idle scratch takes twice its size for a moment, which stays below the peak if stops follow it.
  local take = passes > 1 and not runsAtOnce and common.idleScratch or common.scratch
  local memory = take(ctx, U32, STATE_WORDS + tileCount * RADIX)
  local odd, even = scratchStops(ctx, job, joins, passes, target)
  if runsAtOnce then
    local kernel = common.kernel(ctx, radixPlan.pass, plan, joins, joins, true)
    local evenElements = even == target and 0 or even[1]
    -- Such a sort is bound by the host, so small.comp clears the state and saves a launch.
    state = memory
    launch(small, 1, source, target, job.firstCounter, job.secondCounter)
    launch(kernel, { tileCount, 1 + passes }, source, target, odd[1], evenElements, odd[3])
    return
  end

  local chunks = math.ceil(capacity / plan.totals.items)
  local totalsGroups = math.min(chunks, device.processors * shape.totalsGroups)
  totalsGroups = math.max(totalsGroups, math.ceil(chunks / shape.totalsRounds))
  -- Idle groups are dear here: every pass would start them, each with a tile's shared memory. So a
  -- counted sort takes the grid that totals.comp leaves in the state.
  local groups = counter ~= 0 and memory or common.fold(tileCount)
  local halves = capacity <= (shape.halfCodesServe or HALF_CODES_SERVE)
  local totals = common.kernel(ctx, radixPlan.totals, plan)
  call.hold(memory:slice(0, 0, STATE_WORDS)):fill(0)
  if small then
    launch(small, 1, source, target, job.firstCounter, job.secondCounter)
  end
  state = memory
  launch(totals, totalsGroups, source, NOWHERE)
  local from = source
  for place = 0, passes - 1 do
    local left = passes - 1 - place
    local to = left == 0 and target or left % 2 == 1 and odd or even
    if place > 0 and not halves then
      memory:slice(0, STATE_WORDS):fill(0)
    end
    local kernel = common.kernel(ctx, radixPlan.pass, plan, joins and place > 0, joins and left > 0)
    local firstCode = halves and place % 2 == 1 and 2 ^ 31 or 1
    launch(kernel, groups, from, to, place, firstCode, (halves and 2 ^ 31 or 2 ^ 32) - 1)
    from = to
  end
end

return radix
