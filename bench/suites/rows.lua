-- Sorting, scanning and picking the best along an axis. Every element of each result is checked.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local verify = require "bench.harness.verify"

-- Inputs of `topk`, as GLSL. Rising keys are the worst for a method that keeps the best so far, and
-- equal ones for a method that counts digits. The peer makes the same, and takes them by number.
local ORDERS = {
  { "", "realAt(i, 1u)" },
  { "-rising", "float(i >> 2)" },
  { "-equal", "1.0" },
}

---@param buffer any
---@return any
local function flat(buffer)
  return buffer:reshape { buffer.count }
end

---@param ctx any
---@param calls integer
---@param operation fun(): any, any
---@return number seconds with the results closed at once, as PyTorch frees those that are dropped
local function timeAndClose(ctx, calls, operation)
  return measure.time(ctx, calls, function()
    local first, second = operation()
    first:close()
    if second then
      second:close()
    end
  end)
end

---Checks that results hold elements of their rows, strictly in a stable sort's order.
---@param ctx any
---@param x any
---@param values any
---@param positions any
---@param before "<"|">"
local function verifyOrder(ctx, x, values, positions, before)
  local condition = (
    "at(i) < LENGTH && v(i) == x(i / KEPT * LENGTH + at(i)) && (i % KEPT == 0u"
    .. " || v(i - 1u) BEFORE v(i) || v(i - 1u) == v(i) && at(i - 1u) < at(i))"
  ):gsub("%u+", { LENGTH = x.shape[2] .. "u", KEPT = values.shape[2] .. "u", BEFORE = before })
  verify.all(ctx, values.count, condition, { x = flat(x), v = flat(values), at = flat(positions) })
end

---@param rows integer
---@param length integer
---@return string
local function shapeName(rows, length)
  return (rows > 1 and report.size(rows) .. "x" or "") .. report.size(length)
end

---@param scale bench.Scale
---@param rows integer
---@param length integer
---@param k integer
---@param order integer in ORDERS
---@param target number|false
---@return bench.Case
local function topk(scale, rows, length, k, order, target)
  return {
    name = ("top-%d%s/%s"):format(k, ORDERS[order][1], shapeName(rows, length)),
    calls = measure.calls(rows * length, scale),
    job = { "topk", rows, length, k, order },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local x = data.generate(ctx, "f32", { rows, length }, ORDERS[order][2])
      local values, positions = x:topk(k)
      verifyOrder(ctx, x, values, positions, ">")
      -- Only the results themselves may be as good as the last of their row.
      local reaches = ("x(i) > v(i / N) || x(i) == v(i / N) && i % N <= at(i / N)"):gsub(
        "N",
        length .. "u"
      )
      local last = { x = flat(x), v = values:at(1, -1), at = positions:at(1, -1) }
      verify.near("the count of the best", verify.sum(ctx, x.count, reaches, last), rows * k)
      return timeAndClose(ctx, calls, function()
        return x:topk(k)
      end)
    end,
  }
end

---@param scale bench.Scale
---@param rows integer
---@param length integer
---@param target number|false
---@return bench.Case
local function sort(scale, rows, length, target)
  return {
    name = "sort-positions/" .. shapeName(rows, length),
    calls = measure.calls(rows * length, scale),
    job = { "sort-rows", rows, length },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local x = data.reals(ctx, { rows, length }, 1)
      local positions, sorted = x:argsort { values = x }
      verifyOrder(ctx, x, sorted, positions, "<")
      return timeAndClose(ctx, calls, function()
        return x:argsort { values = x }
      end)
    end,
  }
end

---The elements are small whole numbers, so that every sum is exact.
---@param scale bench.Scale
---@param rows integer
---@param length integer
---@param axis integer
---@param target number|false
---@return bench.Case
local function cumsum(scale, rows, length, axis, target)
  return {
    name = ("cumsum-axis%d/%s"):format(axis, shapeName(rows, length)),
    calls = measure.calls(rows * length, scale),
    job = { "cumsum", rows, length, axis },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local x = data.generate(ctx, "f32", { rows, length }, "float(hashAt(i, 1u) % 15u) - 7.0")
      local earlier = axis == 0 and "i < N ? 0.0 : s(i - N)" or "i % N == 0u ? 0.0 : s(i - 1u)"
      local condition = ("s(i) == x(i) + (%s)"):format((earlier:gsub("N", length .. "u")))
      verify.all(ctx, x.count, condition, { x = flat(x), s = flat(x:cumsum(axis)) })
      return timeAndClose(ctx, calls, function()
        return x:cumsum(axis)
      end)
    end,
  }
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local count = scale.large / 4
  local side = math.sqrt(count)
  return {
    topk(scale, 1, count, 10, 1, 3),
    topk(scale, 1, count, 100, 1, 3),
    topk(scale, count / 2 ^ 16, 2 ^ 16, 10, 1, 3),
    topk(scale, count / 2 ^ 16, 2 ^ 16, 100, 1, 3),
    topk(scale, 1, count, 100, 2, false),
    topk(scale, 1, count, 100, 3, false),
    topk(scale, 1, count, 10000, 1, false),
    sort(scale, count / 64, 32, 1.5),
    sort(scale, count / 1024, 1024, 1.5),
    sort(scale, math.floor(count / 5000), 5000, false),
    sort(scale, 4, count / 4, false),
    cumsum(scale, side, side, 0, 5),
    cumsum(scale, side, side, 1, 1.5),
    cumsum(scale, count / 32, 32, 1, false),
    cumsum(scale, 4, count / 4, 1, false),
  }
end
