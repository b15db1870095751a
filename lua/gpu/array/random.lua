-- Random numbers and random orders, from shaders/array/random.comp.
local cache = require "gpu.op.cache"
local check = require "gpu.check"
local core = require "gpu.core"
local making = require "gpu.array.making"
local prelude = require "gpu.op.prelude"
local types = require "gpu.types"
local whole = require "gpu.array.whole"

local random = {}

local U64 = types.get "u64"
local THREADS = 128
local MIN, MAX = "option 'min' of random", "option 'max' of random"

---A seed that no other call, Lua state or process is likely to have, found without touching
---`math.random`, whose sequence is the user's. Any two keys give unrelated numbers, so each call
---takes the one after the last.
---@param ctx gpu.Context
---@return integer
local function freshSeed(ctx)
  local kept = core.cache(ctx)
  if not kept.seed then
    local circumstances = ("%.9f %.0f %s"):format(core.now(), os.time(), tostring(kept))
    local digits = core.hash(circumstances)
    kept.seed = tonumber(digits:sub(1, 6), 16) * 2 ^ 28 + tonumber(digits:sub(7, 13), 16)
  end
  kept.seed = kept.seed + 1
  return kept.seed
end

---With `varies`, each replay of a graph gives new numbers.
---@type fun(ctx: gpu.Context, t: gpu.Type, normal: any, ranged: any, varies: any): gpu.Kernel
local randomKernel = cache.shader(function(_, t, normal, ranged, varies)
  local macros = { THREADS = THREADS, NORMAL = normal or false, RANGED = ranged, VARIES = varies }
  return { file = "array/random.comp", prelude = prelude.new({ Value = t }, macros) }
end)

---Raises a `u64` by 1 at every replay of the graph being recorded. It starts at whatever its memory
---held: a command that cleared it would be replayed too, and only the change matters.
---@type fun(ctx: gpu.Context): gpu.Kernel
local replayKernel = cache.body(function()
  return "inout u64 replays", "replays++;", { name = "count replays" }
end)

---@param options gpu.RandomOptions
---@param t gpu.Type
local function refuseRange(options, t)
  local message =
    "options 'min' and 'max' of random must rise, within the range of %s; got %s and %s"
  check.fail("argument", message, t.name, check.describe(options.min), check.describe(options.max))
end

---@param t gpu.Type
---@param options gpu.RandomOptions
---@return integer[] least
---@return integer[] span of the values, which is 0 for 2^64
local function integerRange(t, options)
  local least, limit = whole.limits(t)
  local min = options.min == nil and least or whole.of(options.min, MIN, t)
  local max = options.max == nil and limit or whole.of(options.max, MAX, t)
  if
    whole.excess(min, least) < 0
    or whole.excess(max, limit) > 0
    or whole.excess(max, min) <= 0
  then
    refuseRange(options, t)
  end
  return whole.words(min), whole.words(max, min)
end

---@param t gpu.Type
---@param options gpu.RandomOptions
---@return number min
---@return number max
local function floatRange(t, options)
  local min = options.min == nil and 0.0 or making.finite(options.min, MIN)
  local max = options.max == nil and 1.0 or making.finite(options.max, MAX)
  local greatest = types.info(t).greatest
  local rises = -greatest <= min and min < max and max <= greatest
  if not rises or core.encode(t, min, MIN) == core.encode(t, max, MAX) then
    refuseRange(options, t)
  end
  return min, max
end

---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param shape integer|integer[]
---@param options gpu.RandomOptions
---@return gpu.Buffer
function random.random(ctx, t, shape, options)
  t = making.scalarType(t, "random")
  local class, ranged = types.info(t).class, options.min ~= nil or options.max ~= nil
  if options.seed ~= nil then
    core.encode(U64, options.seed, "option 'seed'")
  end
  if options.normal and class ~= "float" then
    check.fail("argument", "option 'normal' of random needs a float type, got %s", t.name)
  elseif ranged and (options.normal or class == "bool") then
    local other = options.normal and "the option 'normal'" or "the type bool"
    check.fail("argument", "random cannot take 'min' or 'max' with %s", other)
  end
  local bounds = ranged and { (class == "float" and floatRange or integerRange)(t, options) } or {}
  local result = making.output(ctx, t, shape, options.out)
  local count, seed = result.count, options.seed or freshSeed(ctx)
  local groups = math.ceil(count / (THREADS * (t.size == 8 and 2 or 4)))
  local varies = not options.seed and core.isRecording(ctx)
  local kernel = randomKernel(ctx, t, options.normal, ranged, varies)
  local replays = varies and replayKernel(ctx)(ctx:empty(U64, 1)) or nil
  if ranged then
    kernel:dispatch(groups, result, replays, seed, bounds[1], bounds[2], count)
  else
    kernel:dispatch(groups, result, replays, seed, count)
  end
  return result
end

---The order of random keys. They have 64 bits, so that ties, which keep their order, are too rare
---to matter.
---@param ctx gpu.Context
---@param count integer
---@param options gpu.PermutationOptions
---@return gpu.Buffer
function random.permutation(ctx, count, options)
  count = check.integer(count, "count", 0, 2 ^ 32 - 1)
  local keys = random.random(ctx, U64, count, { seed = options.seed })
  return (keys:argsort { out = options.out })
end

return random
