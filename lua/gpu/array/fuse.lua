-- gpu.fuse. A call finds its trace by the types of its arguments, and that trace's plan by the
-- kinds of its numbers. Both live in the context's cache, as long as the fused function does.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local plan = require "gpu.array.plan"
local promotion = require "gpu.types.promotion"
local tracing = require "gpu.array.tracing"

local fuse = {}

local branch, typeOf, weakKind = common.branch, core.typeOf, promotion.weakKind

---@class gpu.array.Traced
---@field trace gpu.array.Trace
---@field prepared gpu.array.TracedNode[] the numbers and upvalues, which are known before any pass
---@field plans table

---@param fn function
---@param arguments any[]
---@param count integer
---@return gpu.array.Traced
local function traceAnew(fn, arguments, count)
  local trace, prepared = tracing.trace(fn, arguments, count), {}
  for _, node in ipairs(trace.nodes) do
    prepared[#prepared + 1] = (node.value ~= nil or promotion.isWeak(node.kind)) and node or nil
  end
  return { trace = trace, prepared = prepared, plans = {} }
end

---A buffer that the function made from its upvalues may have ended with a scope since.
---@param traced gpu.array.Traced?
---@return boolean
local function isUsable(traced)
  if not traced then
    return false
  end
  for buffer in pairs(traced.trace.captured) do
    if buffer:isClosed() then
      return false
    end
  end
  return true
end

---@param ctx gpu.Context
---@param traced gpu.array.Traced
---@param values any[] the arguments; it gains the prepared values, by slot
---@return gpu.array.Plan|false
local function findPlan(ctx, traced, values)
  local level = traced.plans
  for _, node in ipairs(traced.prepared) do
    if node.host then
      local a, b = node.operands[1], node.operands[2]
      local first = values[a.slot]
      values[node.slot] = b and node.host(first, values[b.slot]) or node.host(first)
    elseif node.value ~= nil then
      values[node.slot] = node.value
    end
    level = node.value == nil and branch(level, weakKind(values[node.slot])) or level
  end
  if level.plan == nil then
    level.plan = plan.make(ctx, traced.trace, values)
  end
  return level.plan
end

---The plan of the first trace that holds for these numbers. A new trace always does.
---@param ctx gpu.Context
---@param level table what is kept for these types of arguments
---@param fn function
---@param values any[]
---@param count integer
---@return gpu.array.Plan
local function planFor(ctx, level, fn, values, count)
  local traced = level.traced
  if not isUsable(traced) then
    traced = traceAnew(fn, values, count)
    -- What `fn` made from its upvalues while recording has no contents until the graph runs.
    level.traced = not (core.isRecording(ctx) and next(traced.trace.captured)) and traced or nil
  end
  ---@cast traced -nil
  return findPlan(ctx, traced, values) or planFor(ctx, branch(level, "retyped"), fn, values, count)
end

---@param fn function
---@return function
function fuse.fuse(fn)
  check.type(fn, "function", "the argument of fuse")
  local identity = {}
  return function(...)
    local values, count, buffer = { ... }, select("#", ...), nil
    for place = 1, count do
      if tracing.isTraced(values[place]) then
        return fn(...)
      end
      buffer = buffer or typeOf(values[place]) and values[place]
    end
    if not buffer then
      check.fail("argument", "a fused function needs a buffer among its arguments")
    end
    local cache = core.cache(check.buffer(buffer, "the first buffer"))
    cache.fused = cache.fused or setmetatable({}, { __mode = "k" })
    local level = branch(cache.fused, identity)
    for place = 1, count do
      local value = values[place]
      local key = type(value) == "boolean" and tostring(value) or weakKind(value) and "number"
      level = branch(level, typeOf(value) or key or type(value))
    end
    return call.run(plan.run, planFor(buffer.context, level, fn, values, count), values)
  end
end

return fuse
