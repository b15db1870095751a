-- Runs the chains of pending results that the core hands over (see csrc/runtime/chain.h). A chain
-- first runs step by step, with kernels that all chains share. One that recurs is compiled into a
-- single kernel on another thread, as LuaJIT compiles a hot loop, which is used once it is ready.
local body = require "gpu.kernel.body"
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local expression = require "gpu.array.expression"

local chain = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local close = core.classes.Buffer.close

-- Starting to compile costs the caller about 2 ms, so a chain is compiled once fusion would have
-- saved that much. A large GPU passes over HOT_ELEMENTS in that time, and over LAUNCH_ELEMENTS in
-- the time that a launch costs the host.
local HOT_ELEMENTS, LAUNCH_ELEMENTS = 7e8, 1e6

---The kernel of one step.
---@type fun(ctx: gpu.Context|gpu.Buffer, step: gpu.array.Step): gpu.Kernel
chain.kernelOf = cache.body(function(_, step)
  return expression.body(expression.ofStep(step), step.name)
end)

---@class gpu.array.Chain: gpu.array.Expression
---@field runs integer
---@field heat number
---@field kernel gpu.Kernel?
---@field source gpu.reduction.Source?

---@type fun(ctx: gpu.Context, key: string): gpu.array.Chain
chain.of = cache.of(function(_, key)
  local made = expression.parse(key) --[[@as gpu.array.Chain]]
  made.runs, made.heat = 0, 0
  return made
end)

---Counts a run, and gives whether the chain should now be one kernel.
---@param own gpu.array.Chain
---@param passes integer how many launches that would save
---@param count integer the elements of each
---@return boolean
function chain.isHot(own, passes, count)
  own.runs, own.heat = own.runs + 1, own.heat + passes * math.max(count, LAUNCH_ELEMENTS)
  return own.runs > 1 and own.heat >= HOT_ELEMENTS
end

---Runs each step by itself, and frees each inner result after its last use.
---@param ctx gpu.Context
---@param own gpu.array.Chain
---@param values any[] the inputs, and perhaps a target for the last node; it gains the nodes
---@return gpu.Buffer ...
function chain.runSteps(ctx, own, values)
  local nodes, results, target = own.nodes, {}, values[#own.inputs + 1]
  for place, node in ipairs(nodes) do
    local operands, arguments = assert(node.operands), {}
    for at, operand in ipairs(operands) do
      arguments[at] = values[operand.slot]
    end
    arguments[#operands + 1] = place == #nodes and target or nil
    local run = node.step.reduce or chain.kernelOf(ctx, node.step)
    values[node.slot] = run(unpack(arguments, 1, #operands + 1))
    for _, operand in ipairs(operands) do
      if operand.step and operand.lastUser == node and not operand.isStored then
        close(values[operand.slot])
      end
    end
  end
  for place, node in ipairs(own.results) do
    results[place] = values[node.slot]
  end
  return unpack(results)
end

---@type gpu.core.ChainRunner
function chain.runChain(ctx, key, count, isUrgent, ...)
  local own, values = chain.of(ctx, key), { ... }
  local passes = #own.nodes - 1
  if passes == 0 or not (isUrgent or chain.isHot(own, passes, count)) then
    return chain.runSteps(ctx, own, values)
  elseif own.reducesRows then
    local results = core.require("gpu.array.rowwise").run(ctx, own, values, isUrgent)
    if results then
      return unpack(results)
    end
  else
    own.kernel = own.kernel or body.library(ctx, expression.body(own, "fused"))
    if isUrgent or body.ready(own.kernel, ...) then
      return own.kernel(...)
    end
  end
  return chain.runSteps(ctx, own, values)
end

return chain
