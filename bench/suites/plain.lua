-- Array code as people write it, from its first step in a new context. harness/programs.lua has the
-- loops. Their results are checked against PyTorch's, or without it only against each other.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local programs = require "bench.harness.programs"
local verify = require "bench.harness.verify"

local EARLY_STEPS, SAMPLES = 50, 32
local GROWTH_SECONDS, LATER_SECONDS, STEADY_SECONDS = 0.5, 0.25, 0.1
local LIMIT_SLACK, PEAK_SLACK = 256 * 2 ^ 20, 5 * 2 ^ 30
local HEAP_BYTES = 100e6
local EAGER, COMPILED = "PyTorch", "torch.compile"

---@class bench.Plain
---@field [1] string the program
---@field [2] integer[] its sizes, of which a small device reduces the first
---@field slack? number an error that rounding may add to an element
---@field compiled? number the least ratio to torch.compile
---@field scoped? number the least ratio to PyTorch in a scope

---What sets a kind of loop apart: its other forms and peers, and its targets.
local KINDS = {
  chain = { asks = { [EAGER] = true, [COMPILED] = true }, toFused = 0.8 },
  call = { asks = { [EAGER] = true }, toScoped = 0.8, lost = 0.15 },
  heap = { asks = { [EAGER] = true }, toEager = 1, heap = true },
}

---A program under way.
---@class bench.Loop
---@field step fun()
---@field result fun(): any

local function unchanged(fn)
  return fn
end

---Scopes each step, and closes the values that it replaces.
---@param ctx any
---@param step function
---@return function
local function scoped(ctx, step)
  return function(...)
    local results = { ctx:scope(step, ...) }
    for index, old in ipairs { ... } do
      if old ~= results[index] then
        old:close()
      end
    end
    return unpack(results)
  end
end

---@param ctx any
---@param spec bench.Plain
---@param form "plain"|"scope"|"fuse"|"record" `fuse` is in a scope too
---@return bench.Loop
local function begin(ctx, spec, form)
  local chain = form == "fuse" and require("gpu").fuse or unchanged
  local step, a, b, c, d = programs[spec[1]](ctx, chain, unpack(spec[2]))
  local carries = a ~= nil
  if form == "record" then
    local graph, result = ctx:record(step)
    step = function()
      graph:replay()
      return result
    end
  elseif form ~= "plain" then
    step = scoped(ctx, step)
  end
  measure.settle(ctx)
  return {
    step = function()
      a, b, c, d = step(a, b, c, d)
      -- A result that no step takes would never be computed.
      if not carries then
        ctx:flush()
      end
    end,
    result = function()
      return a
    end,
  }
end

---Compares scattered elements of a result with those in `wanted`, and adds any that it lacks.
---@param result any
---@param wanted table<string, number>
---@param spec bench.Plain
local function check(result, wanted, spec)
  local flat, got, greatest = result:reshape { result.count }, {}, 0
  for sample = 1, SAMPLES do
    local name = "sample" .. sample
    local element = flat:item(data.hashAt(sample, 9) % result.count)
    got[name] = type(element) == "table" and element.re or element
    wanted[name] = wanted[name] or got[name]
    greatest = math.max(greatest, math.abs(wanted[name]))
  end
  flat:close()
  for name, value in pairs(got) do
    verify.near(name, value, wanted[name], spec.slack or 1e-3 * greatest)
  end
end

---Times the first step, which loads the kernels, and the early ones, and checks their result.
---@param ctx any
---@param loop bench.Loop
---@param wanted table<string, number>
---@param spec bench.Plain
---@return number start
---@return number early of one step
local function firstSteps(ctx, loop, wanted, spec)
  local start = measure.once(ctx, 1, loop.step)
  local early = measure.once(ctx, EARLY_STEPS, loop.step) / EARLY_STEPS
  check(loop.result(), wanted, spec)
  return start, early
end

---@param ctx any
---@param spec bench.Plain
---@param form "plain"|"scope"|"fuse"|"record"
---@param wanted table<string, number>
---@param warmSeconds? number
---@return number seconds of one step
local function steady(ctx, spec, form, wanted, warmSeconds)
  local loop = begin(ctx, spec, form)
  firstSteps(ctx, loop, wanted, spec)
  measure.wake(ctx)
  measure.mean(ctx, warmSeconds or 0, loop.step)
  return (measure.mean(ctx, STEADY_SECONDS, loop.step))
end

---@param ctx any
---@param spec bench.Plain
---@param wanted table<string, number>
---@param laterSeconds number
---@return table<string, number> figures named as a peer's are
local function fromCold(ctx, spec, wanted, laterSeconds)
  local loop = begin(ctx, spec, "plain")
  measure.wake(ctx)
  ctx:clearCache()
  ctx:resetPeak()
  local start, early = firstSteps(ctx, loop, wanted, spec)
  local growing, steps = measure.mean(ctx, GROWTH_SECONDS, loop.step)
  local later = measure.mean(ctx, laterSeconds, loop.step)
  return {
    start = start,
    early = early,
    seconds = later,
    lost = math.max(0, (early - later) * EARLY_STEPS + (growing - later) * steps),
    peak = ctx:memory().peak,
  }
end

---Gives nil for a part that fails, and adds a row that says why.
---@param figures bench.Figure[]
---@param name string
---@param part function
---@param ... any
---@return any
local function attempt(figures, name, part, ...)
  local ok, result = pcall(part, ...)
  if not ok then
    figures[#figures + 1] = { name = name, problem = tostring(result) }
  end
  return ok and result or nil
end

---@param figures bench.Figure[]
---@param answers bench.Answers
---@param peer string
---@return table<string, number> answer empty if the peer is absent or failed
local function answerOf(figures, answers, peer)
  local answer = answers[peer]
  if type(answer) == "string" then
    figures[#figures + 1] = { name = peer, problem = answer }
  end
  return type(answer) == "table" and answer or {}
end

---@param bytes number
---@return table
local function luaHeap(bytes)
  local heap = {}
  collectgarbage()
  while collectgarbage "count" * 1024 < bytes do
    heap[#heap + 1] = { #heap, #heap }
  end
  return heap
end

---@param kind table
---@param spec bench.Plain
---@param answers bench.Answers
---@return bench.Figure[]
local function measureForms(kind, spec, answers)
  local gpu, figures = require "gpu", {}
  local eager, compiled = answerOf(figures, answers, EAGER), answerOf(figures, answers, COMPILED)
  local heap = luaHeap(kind.heap and HEAP_BYTES or 0)

  -- This run also fills the caches on disk, as any earlier run of a user's program does.
  local limit = eager.peak and eager.peak + LIMIT_SLACK
  local limitedPeak = attempt(figures, "limited", function(ctx)
    ctx:setMemoryLimit(limit or ctx:memory().limit)
    firstSteps(ctx, begin(ctx, spec, "plain"), eager, spec)
    return ctx:memory().peak
  end, gpu.shared())
  gpu.shared():close()

  local ctx = gpu.shared()
  local ours = fromCold(ctx, spec, eager, LATER_SECONDS * (kind.heap and 4 or 1))
  local scope = attempt(figures, "scope", steady, ctx, spec, "scope", eager)
  local fused = kind.toFused and attempt(figures, "fuse", steady, ctx, spec, "fuse", eager)
  if compiled.seconds then
    attempt(figures, COMPILED, function()
      firstSteps(ctx, begin(ctx, spec, "scope"), compiled, spec)
    end)
  end
  -- Reading the heap here keeps it alive through the loops.
  assert(not kind.heap or #heap > 0)

  local function row(name, value, peer, peerValue, atLeast)
    local figure = { name = name, value = value, peer = peer, peerValue = peerValue }
    figures[#figures + 1], figure.atLeast = figure, atLeast
    return figure
  end
  row("start", ours.start, EAGER, eager.start)
  row("early", ours.early, EAGER, eager.early, kind.toEager)
  row("later", ours.seconds, EAGER, eager.seconds, kind.toEager)
  if kind.toFused then
    row("later", ours.seconds, COMPILED, compiled.seconds, spec.compiled)
    row("later", ours.seconds, "fuse", fused, kind.toFused)
  end
  row("later", ours.seconds, "scope", scope, kind.toScoped)
  if spec.scoped then
    row("scope", scope, EAGER, eager.seconds, spec.scoped)
  end
  row("lost", ours.lost).atMost = kind.lost
  local peak = row("peak", ours.peak, EAGER, eager.peak)
  peak.unit, peak.atMost = "bytes", eager.peak and eager.peak + PEAK_SLACK
  if limit and limitedPeak then
    figures[#figures + 1] =
      { name = "limited", value = limitedPeak, unit = "bytes", atMost = limit }
  end
  return figures
end

---The step is recorded before it has ever run.
---@param ctx any
---@param spec bench.Plain
---@param answers bench.Answers
---@return bench.Figure[]
local function measureRecorded(ctx, spec, answers)
  local figures = {}
  local wanted = answerOf(figures, answers, EAGER)
  figures[#figures + 1] = {
    value = steady(ctx, spec, "record", wanted, GROWTH_SECONDS),
    peer = "unrecorded",
    peerValue = steady(ctx, spec, "plain", wanted, GROWTH_SECONDS),
    atLeast = 1,
  }
  return figures
end

---@param chains bench.Figure[][] the figures of each chain that has run
---@return bench.Figure[]
local function geometricMeans(chains)
  local means = {}
  for _, row in ipairs {
    { "early", EAGER },
    { "later", EAGER, 3.5 },
    { "later", COMPILED, 1 },
    { "later", "fuse" },
    { "later", "scope" },
  } do
    local count, ours, theirs = 0, 1, 1
    for _, figures in ipairs(chains) do
      for _, figure in ipairs(figures) do
        if figure.name:match "[^/]+$" == row[1] and figure.peer == row[2] and figure.peerValue then
          count, ours, theirs = count + 1, ours * figure.value, theirs * figure.peerValue
        end
      end
    end
    if count > 0 then
      means[#means + 1] = {
        name = ("%d/%s"):format(count, row[1]),
        value = ours ^ (1 / count),
        peer = row[2],
        peerValue = theirs ^ (1 / count),
        atLeast = row[3],
      }
    end
  end
  return means
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local chains = {}

  ---@param group string a kind, or `recorded`
  ---@param spec bench.Plain
  ---@param suffix? string|integer tells apart the cases of one program
  ---@return bench.Case
  local function case(group, spec, suffix)
    local kind, sizes = KINDS[group], spec[2]
    sizes[1] = scale.full and sizes[1] or math.ceil(sizes[1] / 1024) + 2
    return {
      name = ("%s/%s%s"):format(group, spec[1], suffix and "-" .. suffix or ""),
      fresh = true,
      calls = group == "heap" and 200 or 20,
      job = { "plain-" .. spec[1], unpack(sizes) },
      asks = kind and kind.asks or { [EAGER] = true },
      measure = function(ctx, _, answers)
        if not kind then
          return measureRecorded(ctx, spec, answers)
        end
        local figures = measureForms(kind, spec, answers)
        chains[#chains + 1] = group == "chain" and figures or nil
        return figures
      end,
    }
  end

  return {
    case("chain", { "stencil", { 4001, 4003 } }),
    case("chain", { "integrator", { 30000001 } }),
    case("chain", { "softmax", { 20011, 3001 }, compiled = 0.9 }, 3001),
    case("chain", { "softmax", { 15013, 4096 }, compiled = 0.9 }, 4096),
    case("chain", { "layer-norm", { 20011, 3001 }, compiled = 0.9 }, 3001),
    case("chain", { "layer-norm", { 15013, 4096 }, compiled = 0.9 }, 4096),
    case("chain", { "standardise", { 500009, 101 } }),
    case("chain", { "k-means", { 200003, 50, 13 } }),
    case("chain", { "conjugate-gradients", { 20000003 } }),
    case("chain", { "image", { 3001, 4001 }, slack = 1 }),
    case("chain", { "long", { 25000009 } }),
    {
      name = "chain/geometric-mean",
      measure = function()
        return geometricMeans(chains)
      end,
    },
    case("call", { "tanh", { 50000017 }, scoped = 0.9 }),
    case("call", { "power", { 50000017 }, scoped = 0.7 }),
    case("call", { "add-u8", { 200000033 }, scoped = 0.9 }),
    case("call", { "add-f16", { 100000007 }, scoped = 0.9, slack = 2 ^ -6 }),
    case("call", { "add-bf16", { 100000007 }, scoped = 0.9, slack = 2 ^ -6 }),
    case("call", { "multiply-c64", { 25000009 }, scoped = 0.9 }),
    case("call", { "take", { 200003, 100003, 257 }, scoped = 0.9 }),
    case("call", { "sum-rows", { 500009, 101 } }),
    case("call", { "scan", { 50000017 } }),
    case("call", { "sort", { 10000019 } }),
    case("call", { "matmul", { 3001, 503, 2003 } }),
    case("heap", { "integrator", { 1000 } }, 1000),
    case("heap", { "integrator", { 1000000 } }, "1e6"),
    case("recorded", { "long", { 25000009 } }),
    case("recorded", { "softmax", { 20011, 3001 } }),
  }
end
