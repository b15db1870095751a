-- Checks that stay cheap on a gigabyte: plain Lua at sampled positions, or a naive kernel at all.
local data = require "bench.harness.data"

local verify = {}

-- Atomics on one address would queue.
local SLOTS = 4096

---@param buffer any
---@return string
function verify.typeName(buffer)
  return require("gpu").type(buffer.type).name
end

---@param what string
---@param got number
---@param wanted number
---@param tolerance? number none by default
function verify.near(what, got, wanted, tolerance)
  local right = math.abs(got - wanted) <= (tolerance or 0)
  if not right then
    error(("wrong result: %s is %.10g, not %.10g"):format(what, got, wanted), 0)
  end
end

---Compares the first element, the last, and scattered ones.
---@param count integer
---@param read fun(position: integer): number
---@param wanted fun(position: integer): number, number? the value and its tolerance
---@param samples? integer
function verify.positions(count, read, wanted, samples)
  for sample = 1, samples or 64 do
    local position = sample == 1 and 0
      or sample == 2 and count - 1
      or data.hashAt(sample, 9) % count
    verify.near(("element %d"):format(position), read(position), wanted(position))
  end
end

---`positions` for a dense buffer, in row-major order.
---@param buffer any
---@param count integer how many elements it must have
---@param wanted fun(position: integer): number, number?
---@param samples? integer
function verify.samples(buffer, count, wanted, samples)
  verify.near("the count", buffer.count, count)
  local flat = buffer:reshape { count }
  verify.positions(count, function(position)
    return flat:item(position)
  end, wanted, samples)
end

---The sum of an integer GLSL term over the positions `i`. It is exact while the terms of each slot
---fit 32 bits, and always right modulo 2^32.
---@param ctx any
---@param count integer
---@param term string it reads a buffer as `name(index)`
---@param buffers? table<string, any> of rank 1, by name
---@return number
function verify.sum(ctx, count, term, buffers)
  local parameters, arguments = { "inout i32 tally[]" }, { tally = ctx:zeros("i32", SLOTS) }
  for name, buffer in pairs(buffers or {}) do
    parameters[#parameters + 1] = ("in %s %s[]"):format(verify.typeName(buffer), name)
    arguments[name] = buffer
  end
  table.sort(parameters)
  local body = ("atomicAdd(tally(i & %du), int(%s));"):format(SLOTS - 1, term)
  ctx
    :kernel(table.concat(parameters, ", "), body, { header = data.header })
    :launch(count, arguments)
  local sum = 0
  for _, part in ipairs(arguments.tally:toTable()) do
    sum = sum + part
  end
  return sum
end

---@param ctx any
---@param count integer
---@param term string
---@param buffers? table<string, any>
---@return number
function verify.checksum(ctx, count, term, buffers)
  return verify.sum(ctx, count, term, buffers) % 2 ^ 32
end

---Counts the successes, not the failures, so that a kernel which never ran cannot pass.
---@param ctx any
---@param count integer
---@param condition string
---@param buffers table<string, any>
function verify.all(ctx, count, condition, buffers)
  verify.near("the count of " .. condition, verify.sum(ctx, count, condition, buffers), count)
end

---@param ctx any
---@param x any must be `data.hashes` of salt 1, in order
function verify.sortedHashes(ctx, x)
  local condition = "positionOf(x(i), 1u) < %du && (i == 0u || x(i - 1u) < x(i))"
  verify.all(ctx, x.count, condition:format(x.count), { x = x })
end

return verify
