-- Transfers, streams, graphs, start-up and bursts.
local counter = require "bench.harness.counter"
local data = require "bench.harness.data"
local ffi = require "ffi"
local host = require "bench.harness.host"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local verify = require "bench.harness.verify"

local MEBIBYTE = 2 ^ 20
local STAGING_LIMIT = 256 * MEBIBYTE
local GRAPH_LAUNCHES, TABLE_NUMBERS, IDLE_SAMPLES = 1000, 1e6, 3

---The data goes down and up again, which checks both directions before one of them is timed.
---@param ctx any
---@param count integer
---@param pinned boolean
---@return table<string, function> directions
---@return fun() roundTrip
local function transfers(ctx, count, pinned)
  local source, target = data.hashes(ctx, count, 1), data.poisoned(ctx, "u32", count)
  ---@type any
  local memory = pinned and ctx:pinned("u32", count) or ffi.new("uint32_t[?]", count)
  local directions = {}
  function directions.upload()
    target:write(memory)
  end
  function directions.download()
    if pinned then
      memory:write(source)
    else
      source:read(memory)
    end
  end
  local function checkHost(words)
    verify.positions(count, function(position)
      return words[position]
    end, function(position)
      return data.hashAt(position, 1)
    end)
  end
  return directions,
    function()
      directions.download()
      if pinned then
        memory:map(checkHost)
      else
        checkHost(memory)
      end
      directions.upload()
      verify.all(ctx, count, "x(i) == hashAt(i, 1u)", { x = target })
    end
end

---@param count integer
---@param direction string
---@param memory string
---@param target number
---@return bench.Case
local function transfer(count, direction, memory, target)
  local work = direction .. "-" .. memory
  return {
    name = ("%s/%dMiB"):format(work, count * 4 / MEBIBYTE),
    job = { work, count },
    peers = { CUDA = target },
    measure = function(ctx, calls)
      local directions, roundTrip = transfers(ctx, count, memory == "pinned")
      roundTrip()
      return measure.time(ctx, calls, directions[direction])
    end,
  }
end

---@param count integer
---@return function
local function overlap(count)
  return function(ctx)
    local directions, roundTrip = transfers(ctx, count, true)
    roundTrip()
    local body =
      "uint bits = i; for (uint n = 0u; n < rounds; n++) bits = hashAt(bits, 1u); x = bits;"
    local kernel = ctx:kernel("u32 rounds, out u32 x", body, { header = data.header })
    local x, rounds = data.poisoned(ctx, "u32", count / 16), 256
    local function on(stream, work)
      return function()
        stream:run(work)
        stream:flush()
      end
    end
    local copy = on(ctx:stream(), directions.upload)
    local compute = on(ctx:stream(), function()
      kernel(rounds, x)
    end)
    local copySeconds, computeSeconds = measure.time(ctx, 1, copy), measure.time(ctx, 1, compute)
    -- The kernel is stretched to the transfer's length, within lavapipe's limit on loops.
    for _ = 1, 2 do
      rounds = math.min(math.ceil(rounds * copySeconds / computeSeconds), 60000)
      computeSeconds = measure.time(ctx, 1, compute)
    end
    local function both()
      copy()
      compute()
    end
    x:fill(77)
    both()
    verify.samples(x, count / 16, function(bits)
      for _ = 1, rounds do
        bits = data.hashAt(bits, 1)
      end
      return bits
    end)
    local seconds, inTurn = measure.time(ctx, 1, both), copySeconds + computeSeconds
    return { { value = seconds, peer = "in turn", peerValue = inTurn, atLeast = 1 / 0.6 } }
  end
end

---@param ctx any
---@param bufferCount integer
---@return fun() replay
local function recorded(ctx, bufferCount)
  local launch, expect = counter(ctx, bufferCount)
  local graph = ctx:record(function()
    for index = 0, GRAPH_LAUNCHES - 1 do
      launch(index)
    end
  end)
  local function replay()
    graph:replay()
  end
  replay()
  replay()
  expect(2 * GRAPH_LAUNCHES)
  -- The graph keeps the memory of its buffers, so they need no other reference.
  return replay
end

---@param bufferCount integer
---@return function
local function graphLaunch(bufferCount)
  return function(ctx, calls)
    return measure.time(ctx, calls, recorded(ctx, bufferCount)) / GRAPH_LAUNCHES
  end
end

local function graphHost(ctx)
  local replay = recorded(ctx, 1)
  return measure.median(function()
    ctx:synchronize()
    local start = measure.now()
    replay()
    ctx:flush()
    return measure.now() - start
  end)
end

---Runs a Lua script in a new process.
---@param script string
---@param argument? integer
---@param environment? string[] each as `NAME=VALUE`
---@return number printed the number at the end of its output
local function runScript(script, argument, environment)
  local first, words = -1, { "env", unpack(environment or {}) }
  while arg[first - 1] do
    first = first - 1
  end
  for _, word in ipairs { arg[first], script, argument and tostring(argument) } do
    words[#words + 1] = word
  end
  local output, status = host.run(words)
  return assert(status == 0 and tonumber(output:match "(%S+)\n$"), output)
end

---The warm-up's process fills the disk cache.
local function startup()
  return measure.median(function()
    local start = measure.now()
    return runScript "bench/startup.lua" - start
  end)
end

---@param count integer
---@return function
local function firstSort(count)
  return function()
    local output, status = host.run { "mktemp", "-d" }
    local folder = assert(status == 0 and output:match "[^\n]+", output)
    local ok, seconds = pcall(runScript, "bench/first_sort.lua", count, {
      "LUA_GPU_CACHE=" .. folder,
      "__GL_SHADER_DISK_CACHE_PATH=" .. folder,
      "MESA_SHADER_CACHE_DIR=" .. folder,
    })
    host.run { "rm", "-r", folder }
    return assert(ok and seconds, seconds)
  end
end

---@param count integer
---@param keepAwake? true
---@param scale bench.Scale
---@return bench.Case
local function idleSort(count, keepAwake, scale)
  local idleSeconds = scale.full and 3 or 0
  local function time(ctx)
    local x, samples = data.hashes(ctx, count, 1), {}
    verify.sortedHashes(ctx, x:sort())
    measure.settle(ctx)
    for index = 1, IDLE_SAMPLES do
      host.run { "sleep", tostring(idleSeconds) }
      samples[index] = measure.once(ctx, 1, function()
        x:sort():close()
      end)
    end
    table.sort(samples)
    return samples[math.ceil(IDLE_SAMPLES / 2)]
  end
  return {
    name = ("idle-sort%s/%s"):format(keepAwake and "-awake" or "", report.size(count)),
    job = { "idle-sort", count, idleSeconds, IDLE_SAMPLES },
    peers = { CuPy = keepAwake and 1 or false },
    measure = function()
      local ctx = require("gpu").open { keepAwake = keepAwake }
      local ok, seconds = pcall(time, ctx)
      ctx:close()
      return assert(ok and seconds, seconds)
    end,
  }
end

---@param ctx any
---@return number[] numbers
---@return any buffer
local function checkedTable(ctx)
  local numbers = {}
  for index = 1, TABLE_NUMBERS do
    numbers[index] = data.realAt(index - 1, 1)
  end
  local buffer = ctx:buffer("f32", numbers)
  verify.all(ctx, TABLE_NUMBERS, "x(i) == realAt(i, 1u)", { x = buffer })
  local back = buffer:toTable()
  for index = 1, TABLE_NUMBERS do
    verify.near("a number read back", back[index], numbers[index])
  end
  return numbers, buffer
end

local function tableIn(ctx, calls)
  local numbers = checkedTable(ctx)
  return measure.time(ctx, calls, function()
    ctx:buffer("f32", numbers):close()
  end)
end

local function tableOut(ctx, calls)
  local _, buffer = checkedTable(ctx)
  return measure.time(ctx, calls, function()
    buffer:toTable()
  end)
end

---Staging is the host memory that a round trip adds, at its peak or for good.
---@param count integer
---@return function
local function transferStaging(count)
  return function(ctx)
    local directions, roundTrip = transfers(ctx, count, false)
    measure.settle(ctx)
    local before = host.memory()
    local peak = host.peakGrowth(function()
      directions.download()
      directions.upload()
      ctx:synchronize()
    end)
    local bytes = math.max(peak, host.memory() - before)
    roundTrip()
    return { { value = bytes, unit = "bytes", atMost = STAGING_LIMIT } }
  end
end

---A mapped file's pages count as resident, so the peak says nothing here and only what stays does.
---@param mebibytes integer
---@return function
local function fileStaging(mebibytes)
  return function(ctx)
    local count = MEBIBYTE / 4
    local path, block = os.tmpname(), data.hashes(ctx, count, 1):toBytes()
    local ok, bytes = pcall(function()
      host.write(path, block, mebibytes)
      local before = host.memory()
      local file = ctx:mapFile(path, "u32")
      ctx:synchronize()
      local growth = host.memory() - before - (file.location == "host" and file.bytes or 0)
      verify.all(
        ctx,
        count * mebibytes,
        ("x(i) == hashAt(i %% %du, 1u)"):format(count),
        { x = file }
      )
      file:close()
      return growth
    end)
    os.remove(path)
    return { { value = assert(ok and bytes, bytes), unit = "bytes", atMost = STAGING_LIMIT } }
  end
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local large, replays = scale.large, scale.full and 5 or 1
  local mebibytes, keys = large * 4 / MEBIBYTE, large / 16
  return {
    transfer(large, "upload", "ordinary", 2.5),
    transfer(large, "download", "ordinary", 1.5),
    transfer(large, "upload", "pinned", 0.95),
    transfer(large, "download", "pinned", 0.95),
    { name = "transfer-beside-kernel", measure = overlap(large / 4) },
    {
      name = "graph-dependent",
      measure = graphLaunch(1),
      calls = replays,
      atMost = 2.3e-6,
      job = { "graph-dependent", GRAPH_LAUNCHES },
      peers = { CUDA = false },
    },
    {
      name = "graph-independent",
      measure = graphLaunch(GRAPH_LAUNCHES),
      calls = replays,
      atMost = 0.3e-6,
    },
    { name = "graph-host-time", measure = graphHost, atMost = 50e-6 },
    { name = "startup-beyond-open", measure = startup, atMost = 30e-3 },
    { name = "first-sort/" .. report.size(keys), measure = firstSort(keys), atMost = 0.75 },
    idleSort(keys, nil, scale),
    idleSort(keys, true, scale),
    { name = "table-in", measure = tableIn, atMost = 15e-3, loop = "fromTable", steps = 1e6 },
    { name = "table-out", measure = tableOut, atMost = 15e-3, loop = "toTable", steps = 1e6 },
    {
      name = ("staging-transfer/%dMiB"):format(mebibytes),
      measure = transferStaging(large),
      fresh = true,
    },
    {
      name = ("staging-file/%dMiB"):format(mebibytes / 2),
      measure = fileStaging(mebibytes / 2),
      fresh = true,
    },
  }
end
