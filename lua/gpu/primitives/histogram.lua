-- `histogram`: its checks, its edges and its launch.
local cache = require "gpu.op.cache"
local check = require "gpu.check"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local glsl = require "gpu.types.glsl"
local prelude = require "gpu.op.prelude"
local promotion = require "gpu.types.promotion"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"
local values = require "gpu.types.values"

local histogram = {}

local U32, I64, F64 = types.get "u32", types.get "i64", types.get "f64"
local MAX_BINS = 2 ^ 24

---@class gpu.primitives.HistogramShape
---@field threads integer
---@field vectors integer of 16 bytes, that a thread loads before it counts any
---@field groups integer for each multiprocessor
---@field rounds integer the most such loads in a thread, which keeps lavapipe's loops short

---@type table<string, gpu.primitives.HistogramShape>
local SHAPES = {
  nvidia = { threads = 1024, vectors = 4, groups = 1, rounds = 2 ^ 20 },
  gpu = { threads = 256, vectors = 4, groups = 8, rounds = 2 ^ 20 },
  cpu = { threads = 128, vectors = 4, groups = 1, rounds = 16 },
}

-- Up to this many bins, the host works out the edges sooner than it could queue a launch to do it.
local FEW_BINS = 32

-- Beyond every integer of 32 bits, and exact in a double.
local FAR = 2 ^ 33

---@param device gpu.op.Tuning
---@return gpu.primitives.HistogramShape shape
---@return integer threads
---@return integer words of shared memory
local function shapeOf(device)
  local shape = device.histogramShape or SHAPES[device.family]
  return shape, math.min(shape.threads, device.threads), math.min(device.sharedBytes / 4, 8192)
end

---@type fun(ctx: gpu.Context, t: gpu.Type, edgeType: gpu.Type?, binsFit: boolean): gpu.Kernel
local kernelOf = cache.shader(function(ctx, t, edgeType, binsFit)
  local device = tuning.of(ctx)
  local shape, threads, words = shapeOf(device)
  local text = prelude.new(ctx, { Sample = t, Edge = edgeType or U32 }, {
    THREADS = threads,
    VECTORS = shape.vectors,
    UNROLL = device.family == "cpu" and "[[dont_unroll]]" or "[[unroll]]",
    HAS_EDGES = edgeType ~= nil,
    BINS_FIT = binsFit,
    SLOTS = binsFit and words or words / 2,
  })
  return { file = "primitives/histogram.comp", prelude = text }
end)

---@param options table
---@param name "min"|"max"
---@param t gpu.Type of the samples
---@return number
local function rangeEnd(options, name, t)
  local kind = promotion.weakKind(options[name])
  if not kind or kind == "boolean" then
    check.refuse(("option '%s' of histogram"):format(name), "a number", options[name])
  end
  return values.toFloat(options[name], t)
end

---@param options table
---@param t gpu.Type of the samples
---@return number? low
---@return number high
local function checkRange(options, t)
  if options.min == nil and options.max == nil then
    return nil, 0
  elseif options.min == nil or options.max == nil then
    check.fail("argument", "histogram takes both of the options 'min' and 'max', or neither")
  end
  local low, high = rangeEnd(options, "min", t), rangeEnd(options, "max", t)
  if not (low <= high and high - low < math.huge) then
    local message = "options 'min' and 'max' must be in order and a finite way apart, got %s and %s"
    check.fail("argument", message, check.describe(options.min), check.describe(options.max))
  end
  -- NumPy widens an empty range in this way.
  if low == high then
    return low - 0.5, high + 0.5
  end
  return low, high
end

local EDGE_BODY = [[
  precise double exact = i == bins ? high : double(i) * width + low;
  edge = %s;
]]
local WHOLE_EDGE = "int64_t(clamp(i == bins ? floor(exact) : ceil(exact), -%.0f.lf, %.0f.lf))"

---@type fun(ctx: gpu.Context, edgeType: gpu.Type): gpu.Kernel
local edgeKernel = cache.body(function(_, edgeType)
  local value, header = glsl.convert("exact", F64, edgeType)
  value = edgeType == I64 and WHOLE_EDGE:format(FAR, FAR) or value
  local parameters = ("f64 low, f64 high, f64 width, u32 bins, out %s edge"):format(edgeType.name)
  return parameters, EDGE_BODY:format(value), { name = "histogram edges", header = header }
end)

---The edges that NumPy's `linspace` gives: worked out in doubles, and rounded to the samples' type
---if that is a float. Samples of 64 bits are compared as doubles. Narrower integers get the nearest
---whole edges that divide them alike, so that they need no doubles on the device.
---@param ctx gpu.Context
---@param t gpu.Type
---@param bins integer
---@param low number
---@param high number
---@return gpu.Buffer
local function edgesOf(ctx, t, bins, low, high)
  local edgeType = t.size == 8 and F64 or types.info(t).class == "float" and t or I64
  local width, greatest =
    (high - low) / bins, edgeType == I64 and math.huge or types.info(edgeType).greatest
  -- An end that was rounded to an infinity would let that into the range.
  local first, last = math.max(low, -greatest), math.min(high, greatest)
  if bins > FEW_BINS and first == low and ctx:info().features.f64 then
    return edgeKernel(ctx, edgeType)(low, last, width, bins, ctx:empty(edgeType, bins + 1))
  end
  local edges = {}
  for edge = 0, bins do
    local value = edge == 0 and first or edge == bins and last or edge * width + low
    if edgeType == I64 then
      value = (edge == bins and math.floor or math.ceil)(math.max(-FAR, math.min(value, FAR)))
    end
    edges[edge + 1] = value
  end
  return ctx:buffer(edgeType, edges)
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param bins any
---@param options table
---@return gpu.Buffer
function histogram.histogram(ctx, x, bins, options)
  local _, t, count, rank = core.facts(x)
  bins = check.integer(bins, "bins", 1, MAX_BINS)
  local low, high = checkRange(options, t)
  local out = frame.output(ctx, options.out, "out", U32, bins)

  local device = tuning.of(ctx)
  local shape, threads, words = shapeOf(device)
  local edges = low and edgesOf(ctx, t, bins, low, high)
  local kernel = kernelOf(ctx, t, edges and edges.type, bins <= words)
  local chunks = math.ceil(count * t.size / (16 * shape.vectors * threads))
  local groups = math.min(chunks, device.processors * shape.groups)
  groups = math.max(1, groups, math.ceil(chunks / shape.rounds))
  -- Unlike the copy that the launch would make, a clone takes time by a counted view's length.
  x = x:isDense() and x or x:clone()
  if groups > 1 or bins > words then
    core.admit(x, false)
    out:fill(0)
  end
  local binsPerUnit = low and math.min(bins / (high - low), 2 ^ 127) or 0
  local scale = rank > 1 and count / math.max(x.shape[1], 1) or 1
  kernel:dispatch(groups, x, out, edges, bins, binsPerUnit, x, scale)
  return out
end

return histogram
