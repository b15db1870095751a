-- The operations as calls that run at once. A warm one looks its kernel up by the kinds of its
-- operands and launches it; the launch does the broadcasting, and checks all that can vary.
local check = require "gpu.check"
local core = require "gpu.core"
local expression = require "gpu.array.expression"
local operations = require "gpu.array.operations"
local promotion = require "gpu.types.promotion"
local saturate = require("gpu.types.values").saturate
local tracing = require "gpu.array.tracing"
local types = require "gpu.types"

local elementwise = {}

local cache, typeOf, weakKind = core.cache, core.typeOf, promotion.weakKind
local NAMES, WHERE_NAMES = { "a", "b", "c" }, { "condition", "a", "b" }
local NONE = {}

---Makes the kernel for these operands, and keeps it in the context's cache under the operation,
---each operand's kind and the target, one level each.
---@param operation gpu.array.Operation
---@param values any[]
---@param target gpu.Type?
---@return gpu.Kernel
local function prepare(operation, values, target)
  local names, owner =
    operation == operations.where and WHERE_NAMES or NAMES, assert(operation.name)
  local node, keys, ctx = { operation = operation, operands = {}, target = target }, {}, nil
  for place = 1, operation[1] do
    local name, value = names[place], values[place]
    keys[place] = expression.kindOf(value, name, owner)
    node.operands[place] = { kind = keys[place], name = name }
    ctx = typeOf(value) and check.buffer(value, name, ctx).context or ctx
  end
  expression.resolve(node)
  if not ctx then
    check.fail("argument", "%s needs a buffer, got only %s", owner, check.describe(values[1]))
  end
  ---@cast ctx gpu.Context
  local program = expression.program({ node }, { node })
  local kernel = expression.kernel(ctx, owner, program, { { name = "result", type = node.kind } })
  keys[#keys + 1] = target
  local level, key = cache(ctx), operation
  for _, following in ipairs(keys) do
    level[key] = level[key] or {}
    level, key = level[key], following
  end
  level[key] = kernel
  return kernel
end

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param operation gpu.array.Operation
---@param values any[] the operands, and then what the caller passed beyond them
---@param target gpu.Type?
---@return gpu.Buffer
local function runCold(operation, values, target)
  local count = operation[1]
  check.noFurther(assert(operation.name), values[count + 1])
  for place = 1, count do
    if tracing.isTraced(values[place]) then
      return tracing.apply(operation, values, target)
    end
  end
  return prepare(operation, values, target)(unpack(values, 1, count))
end

---For each number of operands, what makes an operation's function.
---@type (fun(operation: gpu.array.Operation): function)[]
local FORMS = {
  function(operation)
    return function(a, extra)
      local A = typeOf(a)
      local kernel = A and extra == nil and (cache(a)[operation] or NONE)[A]
      return kernel and kernel(a) or runCold(operation, { a, extra })
    end
  end,
  function(operation)
    return function(a, b, extra)
      local A, B = typeOf(a), typeOf(b)
      local kernels = (A or B) and extra == nil and cache(A and a or b)[operation] or NONE
      local kernel = (kernels[A or weakKind(a)] or NONE)[B or weakKind(b)]
      return kernel and kernel(a, b) or runCold(operation, { a, b, extra })
    end
  end,
  function(operation)
    return function(a, b, c, extra)
      local A, B, C = typeOf(a), typeOf(b), typeOf(c)
      local buffer = extra == nil and (A and a or B and b or C and c)
      local kernels = (buffer and cache(buffer)[operation] or NONE)[A or weakKind(a)] or NONE
      local kernel = (kernels[B or weakKind(b)] or NONE)[C or weakKind(c)]
      return kernel and kernel(a, b, c) or runCold(operation, { a, b, c, extra })
    end
  end,
}

for name, operation in pairs(operations) do
  elementwise[name] = FORMS[operation[1]](operation)
end

local clamp = elementwise.clamp

function elementwise.clamp(a, low, high, extra)
  local A, B, C = typeOf(a), typeOf(low), typeOf(high)
  local t = A and types.info(A).class and types.info(B or C or A).class and A
  if t and not (B and C) then
    t = (B or C) and promotion.common { t, B or C } or t
    low, high = saturate(low, t, "least"), saturate(high, t, "greatest")
  end
  return clamp(a, low, high, extra)
end

local negate = elementwise.__unm

-- Lua passes the operand twice.
function elementwise.__unm(a)
  return negate(a)
end

local function refuseOrder()
  check.fail("argument", "Lua's < <= > >= cannot give a buffer; use x:lt(y), le, gt or ge")
end

elementwise.__lt, elementwise.__le = refuseOrder, refuseOrder

---@param a any
---@param target gpu.Type
---@return gpu.Kernel? kernel that converts `a`, if it is a buffer and there is one yet
local function findConversion(a, target)
  local A = typeOf(a)
  return A and ((cache(a)[operations.astype] or NONE)[A] or NONE)[target]
end

---@param a gpu.Buffer
---@param t gpu.TypeLike
---@param extra nil
---@return gpu.Buffer
function elementwise.astype(a, t, extra)
  local target = types.get(t)
  local kernel = extra == nil and findConversion(a, target)
  if not kernel and types.info(target).kind ~= "scalar" then
    check.refuse("the type of astype", "a scalar type", target.name)
  end
  return kernel and kernel(a) or runCold(operations.astype, { a, extra }, target)
end

---@param x gpu.Buffer
---@param source any
---@return gpu.Kernel
local function findAssignment(x, source)
  local from, t, kernels = typeOf(source), x.type, cache(x)
  if from and from ~= t then
    if types.info(t).kind ~= "scalar" or types.info(from).kind ~= "scalar" then
      check.fail("argument", "a buffer of %s cannot be assigned one of %s", t.name, from.name)
    end
    return findConversion(source, t) or prepare(operations.astype, { source }, t)
  elseif not kernels.assign then
    local library, options =
      core.require("gpu.kernel.body").library, { name = "assign", moves = true }
    kernels.assign = library(x.context, "in T source, out T x", "x = source;", options)
  end
  return kernels.assign
end

---@param x gpu.Buffer
---@param source any a buffer, or one element
---@param extra nil
---@return gpu.Buffer x
function elementwise.assign(x, source, extra)
  check.noFurther("assign", extra)
  local ctx = check.buffer(x, "self").context
  tracing.refuse(source, "assign")
  if typeOf(source) then
    local shape = check.buffer(source, "source", ctx).shape
    -- As in NumPy, the source may have further leading axes of length 1.
    local hasSpareAxis = shape[1] == 1 and #shape > #x.shape and not core.counting(source)
    if hasSpareAxis or core.overlap(x, source) ~= "none" then
      return ctx:scope(function()
        return elementwise.assign(x, hasSpareAxis and source:at(0, 0) or source:clone())
      end)
    end
  end
  return findAssignment(x, source)(source, x)
end

return elementwise
