-- Buffers whose elements follow from their position: counting, and random numbers.
local cache = require "gpu.op.cache"
local check = require "gpu.check"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local glsl = require "gpu.types.glsl"
local prelude = require "gpu.op.prelude"
local types = require "gpu.types"

local making = {}

local U64 = types.get "u64"
local THREADS = 128

---@param t any
---@param owner string
---@return gpu.Type
local function checkScalar(t, owner)
  t = types.get(t)
  if types.info(t).kind ~= "scalar" then
    check.fail("argument", "the type of %s must be a scalar, got %s", owner, t.name)
  end
  return t
end

---@type fun(ctx: gpu.Context, t: gpu.Type): gpu.Kernel
local countingKernel = cache.body(function(_, t)
  local value, header = glsl.convert("i", types.get "u32", t)
  local options = { name = "arange", header = header, blind = true }
  return ("out %s x"):format(t.name), ("x = %s;"):format(value), options
end)

---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param count integer
---@param options { out: gpu.Buffer? }
---@return gpu.Buffer
function making.arange(ctx, t, count, options)
  t = checkScalar(t, "arange")
  local info = types.info(t)
  local most = math.min(info.class == "float" and math.huge or info.greatest + 1, 2 ^ 32 - 1)
  count = check.integer(count, "the count of " .. t.name, 0, most)
  return countingKernel(ctx, t)(frame.output(ctx, options.out, "out", t, count))
end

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
---@type fun(ctx: gpu.Context, t: gpu.Type, normal: boolean?, varies: boolean): gpu.Kernel
local randomKernel = cache.shader(function(ctx, t, normal, varies)
  local macros = { THREADS = THREADS, NORMAL = normal or false, VARIES = varies }
  return { file = "array/random.comp", prelude = prelude.new(ctx, { Value = t }, macros) }
end)

---Raises a `u64` by 1 at every replay of the graph being recorded. It starts at whatever its memory
---held: a command that cleared it would be replayed too, and only the change matters.
---@type fun(ctx: gpu.Context): gpu.Kernel
local replayKernel = cache.body(function()
  return "inout u64 replays", "replays++;", { name = "count replays" }
end)

---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param shape integer|integer[]
---@param options gpu.RandomOptions
---@return gpu.Buffer
function making.random(ctx, t, shape, options)
  t = checkScalar(t, "random")
  if options.seed ~= nil then
    core.encode(U64, options.seed, "option 'seed' of random")
  end
  if options.normal and types.info(t).class ~= "float" then
    check.fail("argument", "option 'normal' of random needs a float type, got %s", t.name)
  end
  local out = options.out
  local result =
    frame.output(ctx, out, "out", t, out and core.layout.new(shape):dimensions() or shape)
  local count, span = result.count, THREADS * (t.size == 8 and 2 or 4)
  local varies = not options.seed and core.isRecording(ctx)
  local kernel = randomKernel(ctx, t, options.normal, varies)
  local replays = varies and replayKernel(ctx)(ctx:empty(U64, 1)) or nil
  kernel:dispatch(math.ceil(count / span), result, replays, options.seed or freshSeed(ctx), count)
  return result
end

return making
