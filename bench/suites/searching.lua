-- Statistics, searching and scatter. A result is closed at once, as PyTorch frees one that is
-- dropped.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local verify = require "bench.harness.verify"

local CALLS = 4

---@param name string
---@param job (string|integer)[]
---@param target number|false
---@param prepare fun(ctx: any, ...: integer): function checks a result, and gives the call to time
---@return bench.Case
local function case(name, job, target, prepare)
  return {
    name = name,
    calls = CALLS,
    job = job,
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local call = prepare(ctx, unpack(job, 2))
      local function step()
        ctx:scope(call)
      end
      -- A chain's kernel may be compiled in the background.
      measure.mean(ctx, 0.5, step)
      return measure.time(ctx, calls, step)
    end,
  }
end

local function softmax(ctx, rows, columns)
  local x = data.reals(ctx, { rows, columns }, 1)
  local function check(shares)
    verify.samples(shares, rows * columns, function(position)
      local first, sum = position - position % columns, 0
      for column = 0, columns - 1 do
        sum = sum + math.exp(data.realAt(first + column, 1))
      end
      local share = math.exp(data.realAt(position, 1)) / sum
      return share, 1e-5 * share
    end)
  end
  check(x:softmax(-1))
  check(require("gpu").fuse(x.softmax)(x, -1))
  return function()
    local shares = x:softmax(-1)
    ctx:flush()
    shares:close()
  end
end

local function variance(ctx, rows, columns, axis)
  local x = data.reals(ctx, { rows, columns }, 1)
  local length, step = axis == 0 and rows or columns, axis == 0 and columns or 1
  verify.samples(x:var(axis), rows * columns / length, function(row)
    local first, sum, squares = axis == 0 and row or row * columns, 0, 0
    for place = 0, length - 1 do
      local value = data.realAt(first + place * step, 1)
      sum, squares = sum + value, squares + value ^ 2
    end
    local wanted = squares / length - (sum / length) ^ 2
    return wanted, 1e-5 * wanted
  end)
  return function()
    x:var(axis)
  end
end

local function searchsorted(ctx, count)
  local keys, values = data.reals(ctx, count, 1):sort(), data.reals(ctx, count, 2)
  local test = "(at(i) == 0u || keys(at(i) - 1u) < values(i))"
    .. (" && (at(i) == %du || keys(at(i)) >= values(i))"):format(count)
  verify.all(ctx, count, test, { keys = keys, values = values, at = keys:searchsorted(values) })
  return function()
    keys:searchsorted(values)
  end
end

---The values are small whole numbers, whose sums are exact in any order.
local function putSum(ctx, count, size)
  local indices = data.generate(ctx, "i32", count, ("int(hashAt(i, 1u) %% %du)"):format(size))
  local values = data.generate(ctx, "f32", count, "float(hashAt(i, 2u) % 4u)")
  local x, wanted = ctx:zeros("f32", size), ctx:zeros("u32", size)
  local add = "atomicAdd(sums(index), uint(value));"
  ctx:kernel("in i32 index, in f32 value, inout u32 sums[]", add)(indices, values, wanted)
  x:put(indices, values, { op = "sum" })
  verify.all(ctx, size, "x(i) == float(wanted(i))", { x = x, wanted = wanted })
  return function()
    x:put(indices, values, { op = "sum" })
  end
end

---Keys have `32 - shift` bits.
local function unique(ctx, count, shift)
  local x = data.generate(ctx, "i32", count, ("int(hashAt(i, 1u) >> %d)"):format(shift))
  local values, inverse = x:unique { inverse = true }
  values = values:trim()
  verify.all(ctx, #values - 1, "values(i) < values(i + 1u)", { values = values })
  local buffers = { values = values, places = inverse, x = x }
  verify.all(ctx, count, "values(places(i)) == x(i)", buffers)
  return function()
    x:unique { inverse = true }
  end
end

local function quantile(ctx, count)
  local x, q = data.reals(ctx, count, 1), { 0.25, 0.5, 0.99 }
  for place, found in ipairs(x:quantile(q):toTable()) do
    local below = verify.sum(ctx, count, ("x(i) < %.9e"):format(found), { x = x })
    -- The inputs take 2^24 values, so several are equal.
    verify.near("the count below a quantile", below, q[place] * count, 2 + 8 * count / 2 ^ 24)
  end
  return function()
    x:quantile(q)
  end
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local rows, columns = scale.full and 32768 or 256, 4096
  local terms, keys, many = scale.large / 4, scale.large / 16, scale.full and 5e7 or 2e5
  local matrix, size = ("/%dx%d"):format(rows, columns), report.size
  local function put(into, target)
    local name = ("put-sum/%s/%s"):format(size(terms), size(into))
    return case(name, { "put-sum", terms, into }, target, putSum)
  end
  return {
    case("softmax" .. matrix, { "softmax-rows", rows, columns }, 1, softmax),
    case("var-axis-0" .. matrix, { "variance", rows, columns, 0 }, 1, variance),
    case("var-axis-1" .. matrix, { "variance", rows, columns, 1 }, 1, variance),
    case("searchsorted/" .. size(keys), { "searchsorted", keys }, 1, searchsorted),
    put(2 ^ 10, 5),
    put(keys, 1),
    case("unique-distinct/" .. size(many), { "unique", many, 0 }, 1.5, unique),
    case("unique-repeated/" .. size(many), { "unique", many, 12 }, 1.5, unique),
    case("quantile/" .. size(many), { "quantile", many }, 1.5, quantile),
  }
end
