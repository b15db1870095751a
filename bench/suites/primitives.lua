-- Sort, scan, filter, reduce and histogram.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local verify = require "bench.harness.verify"

---Other paths through the primitives than this device's own, such as the portable ones that never
---spin. `within` must select the path, return what `work()` returns, and restore the choice.
---Each entry adds the cases `WORK-NAME/SIZE` for the works that spin, held against PyTorch.
---@type { name: string, within: fun(ctx: any, work: fun(): number): number }[]
local OTHER_PATHS = {
  {
    name = "portable",
    within = function(ctx, work)
      return require("gpu.op.tuning").with(ctx, { family = "gpu", progress = false }, work)
    end,
  },
}

-- No more than a third slower.
local PYTORCH_RATIO = 3 / 4
local TINY, BINS = 1000, 256
local UNIFORM = "hashAt(i, 1u)"

-- A hash of a key's bits, whose sum is the same in any order.
local DIGESTS = {
  u32 = "hashAt(KEY, 3u)",
  f32 = "hashAt(floatBitsToUint(KEY), 3u)",
  u64 = "hashAt(uint(KEY), uint(KEY >> 32))",
}

---@param ctx any
---@param x any
---@param sorted any
---@param length integer
local function expectSorted(ctx, x, sorted, length)
  verify.all(ctx, length, "y(max(i, 1u) - 1u) <= y(i)", { y = sorted })
  local digest = DIGESTS[verify.typeName(x)]:gsub("KEY", "y(i)")
  local wanted = verify.checksum(ctx, length, digest, { y = x })
  verify.near("the keys' checksum", verify.checksum(ctx, length, digest, { y = sorted }), wanted)
end

---Each allocates its outputs, and returns the call and a check of that call's results.
---@type table<string, fun(ctx: any, x: any, length: integer): function, function>
local prepare = {}

function prepare.sort(ctx, x, length)
  local options = { out = data.poisoned(ctx, verify.typeName(x), x.count) }
  return function()
    return x:sort(options)
  end, function()
    expectSorted(ctx, x, options.out, length)
  end
end

function prepare.pairs(ctx, x, length)
  local sorted, moved = data.poisoned(ctx, "u32", x.count), data.poisoned(ctx, "u32", x.count)
  local options = { values = data.hashes(ctx, x.count, 2), out = sorted, outValues = moved }
  return function()
    return x:sort(options)
  end, function()
    expectSorted(ctx, x, sorted, length)
    verify.all(
      ctx,
      length,
      "positionOf(y(i), 1u) == positionOf(z(i), 2u)",
      { y = sorted, z = moved }
    )
  end
end

function prepare.scan(ctx, x, length)
  local options = { exclusive = true, out = data.poisoned(ctx, "u32", x.count) }
  return function()
    return x:scan(options)
  end, function()
    local summed = "y(i) == (i == 0u ? 0u : y(max(i, 1u) - 1u) + hashAt(i - 1u, 1u))"
    verify.all(ctx, length, summed, { y = options.out })
  end
end

function prepare.filter(ctx, x, length)
  local options = { out = data.poisoned(ctx, "u32", x.count) }
  return function()
    return x:filter("<", 2 ^ 31, options)
  end, function(kept)
    verify.near("the length", #kept, verify.sum(ctx, length, "hashAt(i, 1u) < 0x80000000u"))
    local inOrder = "y(i) < 0x80000000u && positionOf(y(i), 1u) < %du"
      .. " && (i == 0u || positionOf(y(max(i, 1u) - 1u), 1u) < positionOf(y(i), 1u))"
    verify.all(ctx, #kept, inOrder:format(length), { y = options.out })
  end
end

function prepare.histogram(ctx, x, length)
  local options = { out = data.poisoned(ctx, "u32", BINS) }
  return function()
    return x:histogram(BINS, options)
  end, function()
    local byBin = verify.checksum(ctx, BINS, "y(i) * hashAt(i, 3u)", { y = options.out })
    local bySample = verify.checksum(ctx, length, "hashAt(y(i), 3u)", { y = x })
    verify.near("the bins' checksum", byBin, bySample)
  end
end

function prepare.runLengths(ctx, x, length)
  local values, lengths = data.poisoned(ctx, "u32", x.count), data.poisoned(ctx, "u32", x.count)
  local options = { out = values, outLengths = lengths }
  return function()
    return x:runLengthEncode(options)
  end, function(runs)
    verify.near("the number of runs", #runs, length / 8)
    verify.all(ctx, length / 8, "y(i) == hashAt(i, 1u) && z(i) == 8u", { y = values, z = lengths })
  end
end

function prepare.reduce(ctx, x, length)
  local options = { out = data.poisoned(ctx, "u32", 1) }
  return function()
    return x:reduce("sum", options)
  end, function()
    verify.near("the sum", options.out:item(), verify.checksum(ctx, length, UNIFORM))
  end
end

function prepare.argmin(ctx, x, length)
  local options = { out = data.poisoned(ctx, "u32", 1) }
  return function()
    return x:argmin(options)
  end, function()
    local least = ("y(0) < %du && hashAt(y(0), 1u) <= hashAt(i, 1u)"):format(length)
    verify.all(ctx, length, least, { y = options.out })
  end
end

---@class bench.Work
---@field name string
---@field prepare function
---@field target number the least ratio to CUB at the two large sizes
---@field loop? string
---@field type? string `u32` by default
---@field input? string GLSL for element `i`; uniform by default
---@field spins? boolean whether its fastest path waits for other workgroups
---@field variant? boolean whether it differs from another work only in its keys

---@type bench.Work[]
local WORKS = {
  { name = "sort-keys", prepare = prepare.sort, target = 1.25, loop = "sort", spins = true },
  { name = "sort-pairs", prepare = prepare.pairs, target = 1, spins = true },
  { name = "scan", prepare = prepare.scan, target = 1.05, loop = "scan", spins = true },
  { name = "filter", prepare = prepare.filter, target = 1.1, loop = "filter", spins = true },
  {
    name = "histogram",
    prepare = prepare.histogram,
    target = 1.4,
    loop = "histogram",
    input = "hashAt(i, 1u) >> 24",
  },
  {
    name = "run-lengths",
    prepare = prepare.runLengths,
    target = 1,
    loop = "runLengths",
    input = "hashAt(i / 8u, 1u)",
    spins = true,
  },
  { name = "reduce", prepare = prepare.reduce, target = 0.95, loop = "sum" },
  { name = "argmin", prepare = prepare.argmin, target = 0.95, loop = "argmin" },
  {
    name = "sort-f32",
    prepare = prepare.sort,
    target = 1,
    loop = "sort",
    type = "f32",
    input = "realAt(i, 1u)",
    variant = true,
  },
  {
    name = "sort-u64",
    prepare = prepare.sort,
    target = 1,
    type = "u64",
    input = "(uint64_t(hashAt(i, 1u)) << 32) | uint64_t(hashAt(i, 2u))",
    variant = true,
  },
  {
    name = "sort-few",
    prepare = prepare.sort,
    target = 1,
    input = "hashAt(hashAt(i, 1u) >> 28, 2u)",
    variant = true,
  },
}

---@param ctx any
---@param work bench.Work
---@param count integer
---@return any buffer
local function inputOf(ctx, work, count)
  return data.generate(ctx, work.type or "u32", count, work.input or UNIFORM)
end

---@param ctx any
---@param calls integer
---@param call function
---@param check function
---@return number seconds
local function checkAndTime(ctx, calls, call, check)
  check(call())
  return measure.time(ctx, calls, call)
end

---@param work bench.Work
---@param count integer
---@param target number
---@param scale bench.Scale
---@return bench.Case
local function againstCub(work, count, target, scale)
  return {
    name = work.name .. "/" .. report.size(count),
    calls = measure.calls(count, scale),
    job = { work.name, count },
    peers = { CUB = target },
    loop = work.loop,
    steps = count,
    measure = function(ctx, calls)
      return checkAndTime(ctx, calls, work.prepare(ctx, inputOf(ctx, work, count), count))
    end,
  }
end

---@param path { name: string, within: function }
---@param work bench.Work
---@param count integer
---@param scale bench.Scale
---@return bench.Case
local function onOtherPath(path, work, count, scale)
  local case = againstCub(work, count, 0, scale)
  local ownPath = case.measure
  case.name = ("%s-%s/%s"):format(work.name, path.name, report.size(count))
  case.peers = { PyTorch = PYTORCH_RATIO }
  case.measure = function(ctx, calls)
    return path.within(ctx, function()
      return ownPath(ctx, calls)
    end)
  end
  return case
end

---A counted view with a thousand times the capacity, against the same call at a known length.
---@param work bench.Work
---@param length integer
---@param scale bench.Scale
---@return bench.Case
local function counted(work, length, scale)
  return {
    name = ("counted-%s/%s"):format(work.name, report.size(length)),
    calls = measure.calls(length, scale),
    measure = function(ctx, calls)
      local known = checkAndTime(ctx, calls, work.prepare(ctx, inputOf(ctx, work, length), length))
      local view = inputOf(ctx, work, length * 1000):counted(ctx:buffer("u32", { length }))
      local seconds = checkAndTime(ctx, calls, work.prepare(ctx, view, length))
      return { { value = seconds, peer = "known", peerValue = known, atMost = known + 10e-6 } }
    end,
  }
end

---@param work bench.Work
---@param count integer
---@param columns integer 1 for keys, 2 for pairs: also how many copies of them a sort may make
---@return bench.Case
local function scratch(work, count, columns)
  return {
    name = ("scratch-%s/%s"):format(work.name, report.size(count)),
    fresh = true,
    measure = function(ctx)
      local call, check = work.prepare(ctx, inputOf(ctx, work, count), count)
      measure.settle(ctx)
      ctx:resetPeak()
      local before = ctx:memory().active
      call()
      ctx:synchronize()
      local copies = (ctx:memory().peak - before) / (count * 4 * columns)
      check()
      return { { value = copies, unit = "copies", atMost = columns * 1.05 } }
    end,
  }
end

---@param rows integer
---@param columns integer
---@param axis integer
---@param scale bench.Scale
---@return bench.Case
local function alongAxis(rows, columns, axis, scale)
  local length, sums = axis == 0 and rows or columns, axis == 0 and columns or rows
  local along, across = axis == 0 and columns or 1, axis == 0 and 1 or columns
  return {
    name = ("sum-axis-%d/%sx%s"):format(axis, report.size(rows), report.size(columns)),
    calls = measure.calls(rows * columns, scale),
    job = { "reduce-axis", rows, columns, axis },
    peers = { PyTorch = PYTORCH_RATIO },
    loop = "sum",
    steps = rows * columns,
    measure = function(ctx, calls)
      local x = data.reals(ctx, { rows, columns }, 1)
      local options = { axis = axis, out = data.poisoned(ctx, "f32", sums) }
      return checkAndTime(ctx, calls, function()
        return x:reduce("sum", options)
      end, function()
        verify.samples(options.out, sums, function(position)
          local sum = 0
          for step = 0, length - 1 do
            sum = sum + data.realAt(position * across + step * along, 1)
          end
          return sum, 1e-4 * math.sqrt(length)
        end, length > 4096 and 2 or 64)
      end)
    end,
  }
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local large, medium, small = scale.large, scale.large / 2 ^ 4, scale.large / 2 ^ 8
  local cases = {}
  for _, work in ipairs(WORKS) do
    cases[#cases + 1] = againstCub(work, TINY, 0.9, scale)
    cases[#cases + 1] = work == WORKS[1] and againstCub(work, small, 1.1, scale) or nil
    cases[#cases + 1] = againstCub(work, medium, work.target, scale)
    cases[#cases + 1] = againstCub(work, large, work.target, scale)
  end
  for _, work in ipairs(WORKS) do
    for _, path in ipairs(work.spins and OTHER_PATHS or {}) do
      cases[#cases + 1] = onOtherPath(path, work, medium, scale)
      cases[#cases + 1] = onOtherPath(path, work, large, scale)
    end
  end
  for _, work in ipairs(WORKS) do
    if not work.variant then
      cases[#cases + 1] = counted(work, TINY, scale)
      -- The capacity of this one is too great for a single launch of all the passes.
      cases[#cases + 1] = scale.full and work == WORKS[1] and counted(work, 4 * TINY, scale) or nil
      cases[#cases + 1] = scale.full and counted(work, large / 2 ^ 10, scale) or nil
    end
  end
  for axis = 0, 1 do
    cases[#cases + 1] = alongAxis(large / 16, 16, axis, scale)
    cases[#cases + 1] = alongAxis(16, large / 16, axis, scale)
  end
  cases[#cases + 1] = scratch(WORKS[1], large, 1)
  cases[#cases + 1] = scratch(WORKS[2], large, 2)
  return cases
end
