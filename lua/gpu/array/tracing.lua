-- The stand-ins that a fused function is called with. Operations on them run nothing, and add to a
-- list of nodes.
local check = require "gpu.check"
local core = require "gpu.core"
local expression = require "gpu.array.expression"
local operations = require "gpu.array.operations"
local promotion = require "gpu.types.promotion"
local types = require "gpu.types"

local tracing = {}

---Besides an elementwise operation, a node may be one of these, which a kernel takes as an input:
---an argument, a `value` that the function brought along, `host` arithmetic, or a `reduction`.
---@class gpu.array.TracedNode: gpu.array.Node
---@field trace gpu.array.Trace
---@field slot integer its place in the trace; the arguments come first
---@field operands gpu.array.TracedNode[]?
---@field value any
---@field host function?
---@field reduction string?
---@field options any of a reduction
---@field isUsed boolean?
---@field sample any what a number was in the call that was traced
---@field typeRead gpu.Type? what the function found as its `type`, and may have relied on

---@class gpu.array.Trace
---@field nodes gpu.array.TracedNode[] each after its operands
---@field results gpu.array.TracedNode[]
---@field captured table<gpu.Buffer, gpu.array.TracedNode>
---@field isOpen boolean

local BRANCH = "Lua cannot branch on a traced value, which has no contents yet; "
  .. "use gpu.where(x:lt(y), a, b)"

-- The key of a stand-in's node.
local NODE = {}
local Traced = {}

---The methods of a stand-in.
---@type table<string, function>
tracing.methods = {}

---@param value any
---@return boolean
function tracing.isTraced(value)
  return getmetatable(value) == Traced
end

---@param traced table
---@return gpu.array.TracedNode
local function openNode(traced)
  if not traced[NODE].trace.isOpen then
    local advice = "return it from the fused function to get a buffer"
    check.fail(
      "state",
      "a traced value was kept after gpu.fuse had traced its function; %s",
      advice
    )
  end
  return traced[NODE]
end

---Raises if a call that cannot be fused was given a stand-in.
---@param value any
---@param owner string
function tracing.refuse(value, owner)
  if tracing.isTraced(value) and openNode(value) then
    local format = "a fused function takes only elementwise operations and reductions, not %s"
    check.fail("argument", format, owner)
  end
end

---@param trace gpu.array.Trace
---@param node table
---@return gpu.array.TracedNode node
local function add(trace, node)
  node.trace, node.slot = trace, #trace.nodes + 1
  node.name = node.name or ("value" .. node.slot)
  trace.nodes[node.slot] = node
  for _, operand in ipairs(node.operands or {}) do
    operand.isUsed = true
  end
  return node
end

---@param node gpu.array.TracedNode
---@return table
local function standIn(node)
  return setmetatable({ [NODE] = node }, Traced)
end

---@param trace gpu.array.Trace
---@param traced table
---@return gpu.array.TracedNode
local function ownNode(trace, traced)
  if traced[NODE].trace ~= trace and openNode(traced) then
    check.fail(
      "state",
      "a traced value of one fused function met another's; pass it as an argument"
    )
  end
  return traced[NODE]
end

---@param trace gpu.array.Trace
---@param value any
---@param name string
---@param owner string
---@return gpu.array.TracedNode
local function nodeOf(trace, value, name, owner)
  if tracing.isTraced(value) then
    return ownNode(trace, value)
  end
  local kind = expression.kindOf(value, name, owner)
  if promotion.isWeak(kind) then
    return add(trace, { kind = kind, value = value, constant = value, sample = value })
  end
  trace.captured[value] = trace.captured[value] or add(trace, { kind = kind, value = value })
  return trace.captured[value]
end

---@param values any[] of which one at least is traced
---@param count integer
---@param owner string
---@return gpu.array.TracedNode[]
local function nodesOf(values, count, owner)
  local nodes, trace = {}, nil
  for place = 1, count do
    trace = trace or tracing.isTraced(values[place]) and openNode(values[place]).trace
  end
  for place = 1, count do
    nodes[place] = nodeOf(trace, values[place], ("abc"):sub(place, place), owner)
  end
  return nodes
end

---@param operation gpu.array.Operation
---@param values any[] of which one at least is traced
---@param target gpu.Type?
---@return table traced
function tracing.apply(operation, values, target)
  local operands, host = nodesOf(values, operation[1], operation.name), operation.host
  for _, operand in ipairs(operands) do
    host = promotion.isWeak(operand.kind) and operand.kind ~= "boolean" and host or nil
  end
  local node = { operands = operands }
  if host then
    local a, b = operands[1], operands[2]
    node.host, node.sample = host, b and host(a.sample, b.sample) or host(a.sample)
    node.kind = promotion.weakKind(node.sample)
  else
    node.operation, node.target = operation, target
    expression.resolve(node)
  end
  return standIn(add(operands[1].trace, node))
end

---@param name string
---@param options any
---@return any options as they are now
local function copyOptions(name, options)
  local copy = type(options) == "table" and {} or options
  for key, value in pairs(type(options) == "table" and options or {}) do
    if key == NODE or key == "out" or tracing.isTraced(value) then
      local format = "in a fused function, the options of %s are constants, and have no `out`"
      check.fail("argument", format, name)
    end
    copy[key] = value
  end
  return copy
end

---@param name string
---@param x table traced
---@param options any
---@return gpu.array.TracedNode
local function reduce(name, x, options)
  local operand = openNode(x)
  if promotion.isWeak(operand.kind) then
    check.fail("argument", "%s needs a buffer, got a number", name)
  end
  local kind =
    core.require("gpu.array.reductions").resultType(name, operand.kind --[[@as gpu.Type]])
  options = copyOptions(name, options)
  return add(
    operand.trace,
    { reduction = name, operands = { operand }, options = options, kind = kind }
  )
end

for name in ("sum min max mean any all"):gmatch "%S+" do
  tracing.methods[name] = function(x, options, extra)
    check.noFurther(name, extra)
    return standIn(reduce(name, x, options))
  end
end

---@type gpu.array.Operation
local TERM = { 2, promotion.common, name = "dot", bool = "$a && $b", any = "$a * $b", wide = true }

function tracing.methods.dot(x, y, options)
  check.options(options, { out = "any" }, "dot")
  local terms = tracing.apply(TERM, { x, y })
  for _, factor in ipairs(terms[NODE].operands) do
    if promotion.isWeak(factor.kind) then
      check.fail("argument", "dot needs two buffers, got a number")
    end
  end
  return standIn(reduce("dot", terms, options))
end

for name, operation in pairs(operations) do
  local holder = operation.symbol and Traced or tracing.methods
  holder[name] = function(...)
    return core.require("gpu.array.elementwise")[name](...)
  end
end

function Traced.__index(traced, key)
  if key == "type" then
    local node = traced[NODE]
    local t = not promotion.isWeak(node.kind) and node.kind or nil --[[@as gpu.Type?]]
    if node.trace.isOpen then
      node.typeRead = t
    end
    return t
  end
  -- A primitive takes a stand-in for a Lua table of data, and so asks for its first item.
  local asked = type(key) == "string" and check.describe(key) or "indexing or a primitive"
  return tracing.methods[key] or tracing.refuse(traced, asked)
end

function Traced.__lt()
  check.fail("argument", BRANCH)
end
Traced.__le, Traced.__eq = Traced.__lt, Traced.__lt

function Traced.__len(traced)
  tracing.refuse(traced, "#")
end

function Traced.__tostring(traced)
  return "traced " .. (traced.type and traced.type.name or "number")
end

---@param trace gpu.array.Trace
---@param value any
---@param place integer
---@return gpu.array.TracedNode
local function resultNode(trace, value, place)
  local isTraced = tracing.isTraced(value)
  if not isTraced or promotion.isWeak(value[NODE].kind) then
    local format = "result %d of a fused function must be computed from a buffer argument, got %s"
    check.fail("argument", format, place, isTraced and "a number" or check.describe(value))
  end
  return ownNode(trace, value)
end

---@param trace gpu.array.Trace
---@param ok boolean
---@param ... any what the function returned or raised
local function finish(trace, ok, ...)
  trace.isOpen = false
  local problem = not ok and ...
  -- Before Lua 5.2, comparing a table with a number calls no metamethod.
  if type(problem) == "string" and problem:find "attempt to compare.* table" then
    check.fail("argument", "%s (%s)", BRANCH, problem)
  elseif not ok then
    error(problem, 0)
  end
  local results = { ... }
  for place = 1, math.max(select("#", ...), 1) do
    trace.results[place] = resultNode(trace, results[place], place)
    trace.results[place].isUsed = true
  end
  -- `if` takes any table as true, and leaves no mark but a condition that nothing uses.
  for _, node in ipairs(trace.nodes) do
    if node.operands and node.kind == types.get "bool" and not node.isUsed then
      local format = "the result of %s is not used, as if it were given to `if`: %s"
      check.fail("argument", format, node.reduction or node.operation.name, BRANCH)
    end
  end
end

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---Calls `fn` with a stand-in for each buffer and number. Booleans and nil pass as they are.
---@param fn function
---@param arguments any[]
---@param count integer
---@return gpu.array.Trace
function tracing.trace(fn, arguments, count)
  local trace, passed = { nodes = {}, results = {}, captured = {}, isOpen = true }, {}
  for place = 1, count do
    local value, node = arguments[place], add(trace, { name = "argument" .. place })
    if type(value) ~= "nil" and type(value) ~= "boolean" then
      local kind = expression.kindOf(value, node.name, "a fused function")
      node.kind, node.sample = kind, promotion.isWeak(kind) and value or nil
      value = standIn(node)
    end
    passed[place] = value
  end
  finish(trace, pcall(fn, unpack(passed, 1, count)))
  return trace
end

return tracing
