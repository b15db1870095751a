-- The launches of a radix sort, and the sizes of their tiles. The algorithms are in
-- shaders/primitives/sort.
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local prelude = require "gpu.primitives.prelude"
local tiles = require "gpu.primitives.tiles"
local tuning = require "gpu.primitives.tuning"
local types = require "gpu.types"

local radix = {}

local U32, U64 = types.get "u32", types.get "u64"
local DIGIT_BITS, RADIX = 8, 256

local SHAPES = {
  nvidia = {
    threads = 256, rows = { 42, 22, 14, 10 }, windows = { 1, 1, 1, 1 }, groups = 2,
    smallThreads = 256, smallWords = 32,
    totalThreads = 1024, totalRows = 8, totalGroups = 2, columns = 32,
    patience = 2048, stride = 4, rounds = 65536,
  },
  gpu = {
    threads = 256, rows = { 20, 10, 6, 5 }, windows = { 1, 1, 1, 1 }, groups = 4,
    smallThreads = 256, smallWords = 16,
    totalThreads = 256, totalRows = 8, totalGroups = 4, columns = 16,
    patience = 64, stride = 4, rounds = 65536,
  },
  cpu = {
    threads = 64, rows = { 84, 42, 28, 21 }, windows = { 1, 1, 1, 1 }, groups = 1,
    smallThreads = 64, smallWords = 32,
    totalThreads = 64, totalRows = 64, totalGroups = 1, columns = 8,
    patience = 4, stride = 1, rounds = 4,
  },
}

local function planOf(ctx, elementBytes, keyType, keyOffset, valueBytes, strided)
  local device = tuning.of(ctx)
  local node = common.branch(common.branch(device.kernels, SHAPES), keyType)
  local code = ((elementBytes * 16 + keyOffset) * 16 + valueBytes) * 2 + (strided and 1 or 0)
  if node[code] then
    return node[code]
  end
  local shape = setmetatable({}, { __index = function(_, name)
    local value = device["sort_" .. name]
    if value == nil then value = SHAPES[device.family][name] end
    return value
  end })
  local words = math.ceil(elementBytes / 4) + math.ceil(valueBytes / 4)
  local class = types.info(keyType).class
  local function pick(value) return type(value) == "table" and value[words] or value end
  local plan = {
    shape = shape, rows = pick(shape.rows), windows = pick(shape.windows),
    smallRows = math.floor(shape.smallWords / words),
    joins = elementBytes == 4 and valueBytes == 4 and not shape.split,
    processors = device.processors,
    threads = shape.threads, groups = shape.groups, rounds = shape.rounds,
    chunk = shape.totalThreads * shape.totalRows, totalGroups = shape.totalGroups,
  }
  plan.tile, plan.small = shape.threads * plan.rows, shape.smallThreads * plan.smallRows
  plan.macros = {
    ELEMENT_BYTES = elementBytes, VALUE_BYTES = valueBytes, VALUE_ALIGNMENT = math.max(valueBytes, 1),
    KEY_BYTES = keyType.size, KEY_OFFSET = keyOffset,
    KEY_IS_FLOAT = class == "float", KEY_IS_BOOL = class == "bool", IS_STRIDED = strided,
    UNROLLS = device.family ~= "cpu", SMALL = plan.small,
    LEAST_LANES = device.subgroupSize or device.leastSubgroupSize, MOST_LANES = device.subgroupSize or 128,
  }
  node[code] = plan
  return plan
end

local function describe(ctx, name, plan, macros)
  return {
    file = "primitives/sort/" .. name .. ".comp",
    name = "sort " .. name,
    prelude = prelude.defines(macros) .. prelude.new(ctx, {}, plan.macros),
    subgroupSize = tuning.of(ctx).subgroupSize,
  }
end

local function describeSmall(ctx, plan)
  return describe(ctx, "small", plan, { THREADS = plan.shape.smallThreads, ROWS = plan.smallRows, WINDOWS = 1 })
end

local function describeTotals(ctx, plan)
  local shape = plan.shape
  return describe(ctx, "totals", plan, { THREADS = shape.totalThreads, ROWS = shape.totalRows, COLUMNS = shape.columns })
end

local function describePass(ctx, plan, fromJoined, toJoined)
  local shape = plan.shape
  return describe(ctx, "pass", plan, {
    THREADS = shape.threads, ROWS = plan.rows, WINDOWS = plan.windows, ROUNDS = shape.rounds,
    X_BARRIER = shape.barrier or 0, X_RANK = shape.rank or 0, X_MATCH = shape.match or 0,
    X_TICKETS = not shape.noTickets, X_PREFETCH = shape.prefetch or false, X_LINEAR = shape.linear or false,
    PATIENCE = shape.patience, STRIDE = shape.stride,
    SOURCE_IS_JOINED = fromJoined or false, TARGET_IS_JOINED = toJoined or false,
  })
end

local function column(view)
  if not view then
    return 0, 1
  elseif core.alignment(view) < view.type.size then
    return view, 1
  end
  return tiles.strided(view)
end

local function side(elements, values)
  local made = {}
  made.elements, made.elementStride = column(elements)
  made.values, made.valueStride = column(values)
  return made
end

local function launch(kernel, groups, job, from, to, ...)
  -- stylua: ignore
  kernel:dispatch(groups, job.state, job.counter, job.skip, job.step, job.capacity,
    job.bits, job.isSigned, job.descending,
    from.elements, from.values, to.elements, to.values,
    from.elementStride, from.valueStride, to.elementStride, to.valueStride, ...)
end

local function route(ctx, job, plan, source, target)
  local passes, count = math.max(1, math.ceil(job.bits / DIGIT_BITS)), job.capacity
  if job.inPlace and (passes == 1 or passes % 2 == 1 and not plan.joins) then
    passes = passes + 1
  end
  local odd, even
  if plan.joins then
    odd = passes > 1 and side(common.scratch(ctx, U64, count))
    even = passes > 2 and side(common.scratch(ctx, U64, count))
  elseif passes > 1 then
    local t, values = job.elements.type, job.outValues
    odd = side(common.scratch(ctx, t, count), values and common.scratch(ctx, values.type, count))
    even = passes > 2 and not job.outElements and side(common.scratch(ctx, t, count), values) or target
  end
  local stops = { [0] = source, [passes] = target }
  for stop = 1, passes - 1 do
    stops[stop] = (passes - stop) % 2 == 1 and odd or even
  end
  return stops, passes
end

local function gridOf(plan, pieces, perProcessor, rounds)
  return math.max(math.min(pieces, plan.processors * perProcessor), math.ceil(pieces / rounds))
end

function radix.run(job)
  local ctx, keyType = job.elements.context, job.keyType
  local source, target = side(job.elements, job.values), side(job.outElements, job.outValues)
  local strided = source.elementStride ~= 1 or source.valueStride ~= 1 or target.elementStride ~= 1 or target.valueStride ~= 1
  local valueBytes = job.outValues and job.outValues.type.size or 0
  local plan = planOf(ctx, job.elements.type.size, keyType, job.keyOffset, valueBytes, strided)
  local small = common.kernel(ctx, describeSmall, plan)
  job.state, job.isSigned = 0, types.info(keyType).class == "signed"
  if job.capacity <= plan.small then
    return launch(small, 1, job, source, target, job.firstCounter or 0, job.secondCounter or 0)
  end
  local tileCount = math.ceil(job.capacity / plan.tile)
  local stops, passes = route(ctx, job, plan, source, target)
  job.state = common.scratch(ctx, U32, (1 + keyType.size + tileCount) * RADIX)
  launch(small, 1, job, source, target, job.firstCounter or 0, job.secondCounter or 0)
  local totalGroups = gridOf(plan, math.ceil(job.capacity / plan.chunk), plan.totalGroups, plan.macros.UNROLLS and 65536 or 32)
  launch(common.kernel(ctx, describeTotals, plan), totalGroups, job, source, side(), plan.tile)
  local groups = common.fold(gridOf(plan, tileCount, plan.groups, plan.rounds))
  for place = 0, passes - 1 do
    local kernel = common.kernel(ctx, describePass, plan, plan.joins and place > 0, plan.joins and place < passes - 1)
    launch(kernel, groups, job, stops[place], stops[place + 1], place, place % 2 == 0 and 1 or 2 ^ 31, 2 ^ 31 - 1)
  end
end

return radix
