-- The passes that compute a trace's results: one for each reduction, and then one for the rest.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local expression = require "gpu.array.expression"
local promotion = require "gpu.types.promotion"

local plan = {}

local MAX_PARAMETERS = require("gpu.kernel.signature").MAX_PARAMETERS

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@class gpu.array.Pass
---@field inputs gpu.array.TracedNode[] one for each parameter
---@field outputs gpu.array.TracedNode[]
---@field kernel gpu.Kernel?
---@field source gpu.reduction.Source?
---@field factors gpu.array.Pass[]? what the two sides of a `dot` are made from
---@field isResult boolean? of a reduction

---@class gpu.array.Plan
---@field reductions gpu.array.Pass[]
---@field groups gpu.array.Pass[] the other results, by the buffers that they are made from
---@field together gpu.array.Pass? all the groups at once, if there are several
---@field results gpu.array.TracedNode[]

---The nodes that `roots` need, in order.
---@param trace gpu.array.Trace
---@param roots gpu.array.TracedNode[]
---@param field "operation"|"operands" what a node must have to be followed and listed
---@return gpu.array.TracedNode[]
local function needed(trace, roots, field)
  local isNeeded, nodes = {}, {}
  for _, root in ipairs(roots) do
    isNeeded[root] = true
  end
  for slot = #trace.nodes, 1, -1 do
    local node = trace.nodes[slot]
    for _, operand in ipairs(isNeeded[node] and node[field] and node.operands or {}) do
      isNeeded[operand] = true
    end
  end
  for _, node in ipairs(trace.nodes) do
    nodes[#nodes + 1] = isNeeded[node] and node[field] and node or nil
  end
  return nodes
end

---@param trace gpu.array.Trace
---@param roots gpu.array.TracedNode[]
---@return table program a gpu.array.Program of traced nodes
local function programOf(trace, roots)
  return expression.program(needed(trace, roots, "operation"), roots)
end

---@param ctx gpu.Context
---@param trace gpu.array.Trace
---@param roots gpu.array.TracedNode[]
---@return gpu.array.Pass
local function elementwisePass(ctx, trace, roots)
  local program, outputs = programOf(trace, roots), {}
  for place, root in ipairs(roots) do
    outputs[place] = { name = "result" .. place, type = root.kind }
  end
  local kernel = expression.kernel(ctx, "fused", program, outputs)
  return { inputs = program.inputs, outputs = roots, kernel = kernel }
end

---@param name string a reduction's
---@param parameters gpu.array.Parameter[]
local function checkParameters(name, parameters)
  if #parameters + 1 > MAX_PARAMETERS then
    local format = "a fused %s takes at most %d buffers, numbers and results together, got %d"
    check.fail("argument", format, name, MAX_PARAMETERS, #parameters + 1)
  end
  for _, parameter in ipairs(parameters) do
    if parameter.isBuffer then
      return
    end
  end
  check.fail("argument", "%s needs a buffer, got a value computed from numbers alone", name)
end

---@param trace gpu.array.Trace
---@param node gpu.array.TracedNode
---@param isResult boolean
---@return gpu.array.Pass
local function reductionPass(trace, node, isResult)
  local operand = node.operands[1]
  local program = programOf(trace, { operand })
  checkParameters(node.reduction, program.parameters)
  local source = expression.source(program, operand.kind --[[@as gpu.Type]])
  local pass = { inputs = program.inputs, outputs = { node }, source = source, isResult = isResult }
  if node.reduction == "dot" then
    pass.factors =
      { programOf(trace, { operand.operands[1] }), programOf(trace, { operand.operands[2] }) }
  end
  return pass
end

---@param trace gpu.array.Trace
---@param root gpu.array.TracedNode
---@return string key that is equal for nodes made from the same buffers
local function buffersOf(trace, root)
  local slots = {}
  for _, input in ipairs(programOf(trace, { root }).inputs) do
    slots[#slots + 1] = not promotion.isWeak(input.kind) and input.slot or nil
  end
  if #slots == 0 then
    check.fail("argument", "each result of a fused function must be computed from a buffer")
  end
  table.sort(slots)
  return table.concat(slots, " ")
end

---Types the trace anew, since a number that is no longer whole can change any type after it.
---@param trace gpu.array.Trace
---@param values any[] by slot
---@return boolean holds whether each type that the function read is still the same
local function resolve(trace, values)
  for slot, node in ipairs(trace.nodes) do
    if node.operation then
      expression.resolve(node)
    elseif node.reduction then
      local t = node.operands[1].kind --[[@as gpu.Type]]
      node.kind = core.require("gpu.array.reductions").resultType(node.reduction, t)
    else
      node.kind = promotion.weakKind(values[slot]) or node.kind
    end
    if node.typeRead and node.typeRead ~= node.kind then
      return false
    end
  end
  return true
end

---@param ctx gpu.Context
---@param trace gpu.array.Trace
---@param values any[] by slot
---@return gpu.array.Plan|false plan unless these numbers need a trace of their own
function plan.make(ctx, trace, values)
  if not resolve(trace, values) then
    return false
  end
  local made = { reductions = {}, groups = {}, results = trace.results }
  local isResult, byBuffers, all = {}, {}, {}
  for _, node in ipairs(trace.results) do
    if not node.reduction and not isResult[node] then
      table.insert(common.branch(byBuffers, buffersOf(trace, node)), node)
      table.insert(all, node)
    end
    isResult[node] = true
  end
  for _, node in ipairs(needed(trace, trace.results, "operands")) do
    if node.reduction then
      table.insert(made.reductions, reductionPass(trace, node, isResult[node]))
    end
  end
  for place, key in ipairs(check.sortedKeys(byBuffers)) do
    made.groups[place] = elementwisePass(ctx, trace, byBuffers[key])
  end
  made.together = #made.groups > 1 and elementwisePass(ctx, trace, all) or nil
  return made
end

---@param pass gpu.array.Pass
---@param values any[]
---@return any[]
local function argumentsOf(pass, values)
  local arguments = {}
  for place, input in ipairs(pass.inputs) do
    arguments[place] = values[input.slot]
  end
  return arguments
end

---@param pass gpu.array.Pass
---@param values any[]
---@return string shape of its outputs as text, which is empty if it has no buffer
---@return boolean isCounted
local function shapeOf(pass, values)
  local shape, isCounted = {}, false
  for _, argument in ipairs(argumentsOf(pass, values)) do
    if core.typeOf(argument) then
      local own = argument.shape
      shape = promotion.broadcast(shape, own) or own
      isCounted = isCounted or core.counting(argument) ~= nil
    end
  end
  return common.shapeText(shape), isCounted
end

---@param pass gpu.array.Pass
---@param values any[]
---@return gpu.Buffer
local function reduce(pass, values)
  if pass.factors then
    local x, y = shapeOf(pass.factors[1], values), shapeOf(pass.factors[2], values)
    if x ~= y or not x:find "^{%d+}$" then
      check.fail("argument", "dot needs one length and rank 1, got the shapes %s and %s", x, y)
    end
  end
  local node, ofSource = pass.outputs[1], core.require("gpu.array.reductions").ofSource
  return ofSource(node.reduction, pass.source, argumentsOf(pass, values), node.options)
end

---@param groups gpu.array.Pass[]
---@param values any[]
---@return boolean
local function haveOneRange(groups, values)
  local first = shapeOf(groups[1], values)
  for _, pass in ipairs(groups) do
    local shape, isCounted = shapeOf(pass, values)
    if shape ~= first or isCounted then
      return false
    end
  end
  return true
end

---Must run inside a call of gpu.primitives.call.
---@param made gpu.array.Plan
---@param values any[] by slot; it gains the outputs
---@return gpu.Buffer ...
function plan.run(made, values)
  for _, pass in ipairs(made.reductions) do
    values[pass.outputs[1].slot] = (pass.isResult and call.result or call.hold)(
      reduce(pass, values)
    )
  end
  local isOne, outputs = made.together and haveOneRange(made.groups, values), {}
  for _, pass in ipairs(isOne and { made.together } or made.groups) do
    for place, buffer in ipairs { pass.kernel(unpack(argumentsOf(pass, values))) } do
      outputs[pass.outputs[place]] = call.result(buffer)
    end
  end
  local results = {}
  for place, node in ipairs(made.results) do
    results[place] = outputs[node] or values[node.slot]
  end
  return unpack(results)
end

return plan
