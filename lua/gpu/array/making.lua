-- Buffers whose elements follow from their position: counting, and random numbers.
local body = require "gpu.kernel.body"
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local glsl = require "gpu.types.glsl"
local prelude = require "gpu.primitives.prelude"
local types = require "gpu.types"

local making = {}

local U64 = types.get "u64"
local RANDOM_OPTIONS = { seed = "any", normal = "boolean" }
local THREADS = 128

---@param ctx any
---@param t any
---@param owner string
---@return gpu.Type
local function checkScalar(ctx, t, owner)
  check.context(ctx)
  t = types.get(t)
  if types.info(t).kind ~= "scalar" then
    check.fail("argument", "the type of %s must be a scalar, got %s", owner, t.name)
  end
  return t
end

---@param ctx gpu.Context
---@param t gpu.Type
---@return gpu.Kernel
local function countingKernel(ctx, t)
  local kernels = common.branch(core.cache(ctx), making)
  if not kernels[t] then
    local value, header = glsl.convert("i", types.get "u32", t)
    local options = { name = "arange", header = header, blind = true }
    kernels[t] = body.library(ctx, ("out %s x"):format(t.name), ("x = %s;"):format(value), options)
  end
  return kernels[t]
end

---@param ctx gpu.Context
---@param t gpu.Type
---@param count integer
---@return gpu.Buffer
local function arange(ctx, t, count)
  local result = call.result(ctx:empty(t, count))
  countingKernel(ctx, t)(result)
  return result
end

---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param count integer
---@param extra nil
---@return gpu.Buffer
function making.arange(ctx, t, count, extra)
  check.noFurther("arange", extra)
  t = checkScalar(ctx, t, "arange")
  local info = types.info(t)
  local most = math.min(info.class == "float" and math.huge or info.greatest + 1, 2 ^ 32 - 1)
  return call.run(arange, ctx, t, check.integer(count, "the count of " .. t.name, 0, most))
end

---A seed that no other call, Lua state or process is likely to have, found without touching
---`math.random`, whose sequence is the user's. Any two keys give unrelated numbers, so it counts
---on.
---@param ctx gpu.Context
---@return integer
local function freshSeed(ctx)
  local cache = common.branch(core.cache(ctx), making)
  if not cache.seed then
    local circumstances = ("%.9f %.0f %s"):format(core.now(), os.time(), tostring(cache))
    local digits = core.hash(circumstances)
    cache.seed = tonumber(digits:sub(1, 6), 16) * 2 ^ 28 + tonumber(digits:sub(7, 13), 16)
  end
  cache.seed = cache.seed + 1
  return cache.seed
end

---@param ctx gpu.Context
---@param t gpu.Type
---@param normal boolean?
---@param varies boolean? whether each replay of a graph gives new numbers
---@return gpu.kernel.LibraryShader
local function describeRandom(ctx, t, normal, varies)
  local macros = { THREADS = THREADS, NORMAL = normal or false, VARIES = varies or false }
  return { file = "array/random.comp", prelude = prelude.new(ctx, { Value = t }, macros) }
end

---One `u64` that every replay of the graph being recorded raises by 1. It starts at whatever its
---memory held: a command that cleared it would be replayed too, and only the change matters.
---@param ctx gpu.Context
---@return gpu.Buffer
local function replayCounter(ctx)
  local cache, counter = common.branch(core.cache(ctx), making), call.hold(ctx:empty(U64, 1))
  cache.advance = cache.advance
    or body.library(ctx, "inout u64 replays", "replays++;", { name = "count replays" })
  cache.advance(counter)
  return counter
end

---@param ctx gpu.Context
---@param t gpu.Type
---@param shape integer|integer[]
---@param options table
---@return gpu.Buffer
local function random(ctx, t, shape, options)
  local result = call.result(ctx:empty(t, shape))
  local span = THREADS * (t.size == 8 and 2 or 4)
  local grid, seed = common.fold(math.ceil(result.count / span)), options.seed or freshSeed(ctx)
  local varies = not options.seed and core.isRecording(ctx)
  local kernel = common.kernel(ctx, describeRandom, t, options.normal, varies)
  kernel:dispatch(grid, result, varies and replayCounter(ctx) or 0, seed, result.count)
  return result
end

---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param shape integer|integer[]
---@param options gpu.RandomOptions?
---@param extra nil
---@return gpu.Buffer
function making.random(ctx, t, shape, options, extra)
  check.noFurther("random", extra)
  t = checkScalar(ctx, t, "random")
  options = check.options(options, RANDOM_OPTIONS, "random")
  if options.seed ~= nil then
    core.encode(U64, options.seed, "option 'seed' of random")
  end
  if options.normal and types.info(t).class ~= "float" then
    check.fail("argument", "option 'normal' of random needs a float type, got %s", t.name)
  end
  return call.run(random, ctx, t, shape, options)
end

return making
