-- Array math and fusion. A large result is closed at once, as PyTorch frees one that is dropped.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local verify = require "bench.harness.verify"

local SMALL = 1024

---@param ctx any
---@param calls integer
---@param operation fun(): any
---@return number seconds
local function timeAndClose(ctx, calls, operation)
  return measure.time(ctx, calls, function()
    operation():close()
  end)
end

---For a result that is deferred, which would never be computed if it were closed at once.
---@param ctx any
---@param result any
---@return any result
local function started(ctx, result)
  ctx:flush()
  return result
end

---@param name string
---@param count integer
---@param scale bench.Scale
---@param operation fun(x: any, y: any): any
---@param wanted fun(x: number, y: number): number
---@return bench.Case
local function elementwise(name, count, scale, operation, wanted)
  return {
    name = name .. "/" .. report.size(count),
    calls = measure.calls(count, scale),
    job = { name, count },
    peers = { PyTorch = 0.95 },
    loop = name,
    steps = count,
    measure = function(ctx, calls)
      local x, y = data.reals(ctx, count, 1), data.reals(ctx, count, 2)
      verify.samples(operation(x, y), count, function(position)
        local value = wanted(data.realAt(position, 1), data.realAt(position, 2))
        return value, 1e-6 * math.abs(value)
      end)
      return timeAndClose(ctx, calls, function()
        return started(ctx, operation(x, y))
      end)
    end,
  }
end

---For buffers and for numbers.
local function add(x, y)
  return x + y
end

local function exp(x)
  return x:exp()
end

local function sin(x)
  return x:sin()
end

local function sigmoid(x)
  return x:sigmoid()
end

local function sigmoidOfNumber(x)
  return 1 / (1 + math.exp(-x))
end

---Pads a square matrix by repeating its edges.
---@param side integer
---@param scale bench.Scale
---@return bench.Case
local function pad(side, scale)
  local wide = side + 4
  local function source(coordinate)
    return math.max(0, math.min(side - 1, coordinate - 2))
  end
  return {
    name = ("pad/%dx%d"):format(side, side),
    calls = measure.calls(side * side, scale),
    job = { "pad", side },
    peers = { PyTorch = false },
    measure = function(ctx, calls)
      local x = data.reals(ctx, { side, side }, 1)
      local function call()
        return x:pad(2, { edge = "clamp" })
      end
      verify.samples(call(), wide * wide, function(position)
        local row, column = source(math.floor(position / wide)), source(position % wide)
        return data.realAt(row * side + column, 1), 1e-6
      end)
      return timeAndClose(ctx, calls, call)
    end,
  }
end

---@param count integer
---@return function
local function fused(count)
  return function(ctx, calls)
    local gpu = require "gpu"
    local x, y = data.reals(ctx, count, 1), data.reals(ctx, count, 2)
    -- Eight operations, with the sum.
    local chain = gpu.fuse(function(a, b)
      return gpu.sum(gpu.sqrt(gpu.abs((a * b + a) * 0.5 - b)) * a)
    end)
    -- The reference adds in fixed point, which has no rounding to gather.
    local term = "round(256.0 * sqrt(abs((x(i) * y(i) + x(i)) * 0.5 - y(i))) * x(i))"
    local wanted = verify.sum(ctx, count, term, { x = x, y = y }) / 256
    local tolerance = 1e-5 * math.abs(wanted) + 0.01 * math.sqrt(count)
    verify.near("the sum", chain(x, y):item(), wanted, tolerance)
    local function call()
      started(ctx, chain(x, y)):close()
    end
    -- The fused kernel may be compiled in the background.
    measure.mean(ctx, 0.5, call)
    return measure.time(ctx, calls, call)
  end
end

---Each result is dropped one repetition later, so that the wait between has to compute it.
local function addAndDrop(ctx, calls)
  local x, y = data.reals(ctx, SMALL, 1), data.reals(ctx, SMALL, 2)
  verify.all(ctx, SMALL, "abs(z(i) - (realAt(i, 1u) + realAt(i, 2u))) < 1e-5", { z = x + y })
  local results = {} -- luacheck: ignore 241
  return measure.time(ctx, calls, function(index)
    results[index + 1] = x + y
  end)
end

local function sumAndRead(ctx, calls)
  local x, wanted = data.reals(ctx, SMALL, 1), 0
  for position = 0, SMALL - 1 do
    wanted = wanted + data.realAt(position, 1)
  end
  local function call()
    return x:sum():item()
  end
  verify.near("the sum", call(), wanted, 0.01)
  return measure.time(ctx, calls, call)
end

---A batch of 1 has no axis, and one column is a vector.
---@param name string
---@param sizes integer[] batch, rows, inner, columns
---@param calls integer
---@param target number|false
---@return bench.Case
local function matmul(name, sizes, calls, target)
  local batch, rows, inner, columns = unpack(sizes)
  local left = batch > 1 and { batch, rows, inner } or { rows, inner }
  local right = batch > 1 and { batch, inner, columns } or { inner, columns > 1 and columns or nil }
  local function wanted(position)
    local row, column = math.floor(position / columns), position % columns
    local first, sum = math.floor(row / rows) * inner * columns + column, 0
    for step = 0, inner - 1 do
      sum = sum + data.realAt(row * inner + step, 1) * data.realAt(first + step * columns, 2)
    end
    -- TF32 would miss this tolerance.
    return sum, 1e-3 * math.sqrt(inner)
  end
  return {
    name = name .. "/" .. table.concat(left, "x"),
    calls = calls,
    job = { "matmul", unpack(sizes) },
    peers = { PyTorch = target },
    loop = "matmul",
    steps = batch * rows * inner * columns,
    measure = function(ctx)
      local a, b = data.reals(ctx, left, 1), data.reals(ctx, right, 2)
      verify.samples(a:matmul(b), batch * rows * columns, wanted)
      return timeAndClose(ctx, calls, function()
        return a:matmul(b)
      end)
    end,
  }
end

---@param count integer
---@return function
local function random(count)
  return function(ctx, calls)
    local buffers = { x = ctx:random("f32", count) }
    verify.all(ctx, count, "x(i) >= 0.0 && x(i) < 1.0", buffers)
    local function mean(term)
      return verify.sum(ctx, count, ("round(4096.0 * %s)"):format(term), buffers) / 4096 / count
    end
    -- Either tolerance is about seven standard deviations.
    verify.near("the mean", mean "x(i)", 1 / 2, 2 / math.sqrt(count))
    verify.near("neighbours' mean product", mean "x(i) * x(i ^ 1u)", 1 / 4, 2.2 / math.sqrt(count))
    return timeAndClose(ctx, calls, function()
      return ctx:random("f32", count)
    end)
  end
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local large, size = scale.large, report.size(scale.large)
  local side, many = math.sqrt(large) / 2, scale.full and 100 or 1
  return {
    elementwise("add", large, scale, add, add),
    elementwise("exp", large, scale, exp, math.exp),
    elementwise("sin", large, scale, sin, math.sin),
    elementwise("sigmoid", large, scale, sigmoid, sigmoidOfNumber),
    pad(side, scale),
    {
      name = "fused/" .. size,
      measure = fused(large),
      job = { "fused", large },
      peers = { PyTorch = 4, ["torch.compile"] = 0.95 },
      loop = "fused",
      steps = large,
    },
    {
      name = "add-dropped/" .. SMALL,
      measure = addAndDrop,
      calls = scale.full and 5000 or 500,
      job = { "add", SMALL },
      peers = { PyTorch = 2 },
      loop = "add",
      steps = SMALL,
    },
    {
      name = "sum-item/" .. SMALL,
      measure = sumAndRead,
      calls = 200,
      job = { "sum-item", SMALL },
      peers = { PyTorch = 1 },
      loop = "sum",
      steps = SMALL,
    },
    matmul("matmul", { 1, side, side, side }, 1, 0.7),
    matmul("matmul", { 1, 256, 256, 256 }, many, false),
    matmul("matmul-vector", { 1, side, side, 1 }, many, false),
    matmul("matmul-batch", { side / 2, 32, 32, 32 }, many, false),
    {
      name = "random/" .. size,
      measure = random(large),
      calls = measure.calls(large, scale),
      job = { "random", large },
      peers = { PyTorch = 0.9 },
      loop = "random",
      steps = large,
    },
  }
end
