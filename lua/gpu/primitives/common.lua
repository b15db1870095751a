-- What the primitives share: checks, kernels, lengths on the device, and outputs. What makes a
-- buffer here must run inside a call of gpu.primitives.call.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local common = { GRID_WIDTH = 65535 }

local U32 = types.get "u32"
local isDense = core.classes.Buffer.isDense

---@param shape integer[]
---@return string
function common.shapeText(shape)
  local words = {}
  for axis, length in ipairs(shape) do
    words[axis] = ("%.0f"):format(length)
  end
  return "{" .. table.concat(words, ", ") .. "}"
end

---@param x gpu.Buffer
---@param name string
---@return gpu.Context
---@return gpu.Type
---@return integer count
function common.checkRank1(x, name)
  local ctx, t, count, rank = core.facts(x)
  if rank ~= 1 then
    check.fail("argument", "%s must have rank 1, got the shape %s", name, common.shapeText(x.shape))
  end
  return ctx, t, count
end

---@param x gpu.Buffer
---@param name string
---@return gpu.Type
function common.scalarType(x, name)
  local t = core.typeOf(x) --[[@as gpu.Type]]
  if types.info(t).kind ~= "scalar" then
    check.fail("argument", "%s must hold a scalar type, got %s", name, t.name)
  end
  return t
end

local WIDENS = { sum = true, product = true, min = false, max = false }

---Checks `op`, and gives the type in which it combines elements of `t`: that of `out`, if there
---is one and it is of no lesser kind.
---@param op any
---@param t gpu.Type a scalar
---@param out any
---@param outName string
---@return gpu.Type
function common.combinedType(op, t, out, outName)
  if WIDENS[op] == nil then
    check.refuse("op", '"sum", "product", "min" or "max"', op)
  elseif not WIDENS[op] then
    return t
  elseif out == nil then
    return types.get(types.info(t).accumulator)
  end
  local wanted = common.scalarType(check.buffer(out, outName), outName)
  if promotion.level(wanted) < promotion.level(t) then
    check.fail("argument", "%s of %s cannot hold a %s of %s", outName, wanted.name, op, t.name)
  end
  return wanted
end

---@param buffer gpu.Buffer
---@param wanted integer[]
---@return boolean
function common.hasShape(buffer, wanted)
  local shape = buffer.shape
  for axis = 1, math.max(#shape, #wanted) do
    if shape[axis] ~= wanted[axis] then
      return false
    end
  end
  return true
end

---Checks that a further input, or an output, is a live buffer of this context and shape.
---@param ctx gpu.Context
---@param buffer any
---@param name string
---@param shape integer|integer[]
---@return gpu.Type
---@return boolean isPlain as `core.facts` gives it
function common.checkShape(ctx, buffer, name, shape)
  local _, t, count, rank, isPlain = core.facts(buffer, name, ctx)
  if rank == 1 and count == shape then
    return t, isPlain
  end
  shape = type(shape) == "table" and shape or { shape }
  if not common.hasShape(buffer, shape) then
    local wanted, given = common.shapeText(shape), common.shapeText(buffer.shape)
    check.fail("argument", "%s must have the shape %s, got %s", name, wanted, given)
  end
  return t, isPlain
end

---The caller's output once it is checked, or else a new buffer. A counted one gives a view of its
---capacity, since its old length says nothing of the result.
---@param ctx gpu.Context
---@param out any
---@param name string
---@param t gpu.Type
---@param shape integer|integer[]
---@return gpu.Buffer
function common.output(ctx, out, name, t, shape)
  if out == nil then
    return call.result(ctx:empty(t, shape))
  end
  local own, isPlain = common.checkShape(ctx, out, name, shape)
  if own ~= t then
    check.fail("argument", "%s must hold %s, got %s", name, t.name, own.name)
  elseif isPlain then
    return out
  end
  core.checkWritable(out, name)
  return core.counting(out) and call.result(core.uncounted(out)) or out
end

---Raises `overlap` if the caller's output shares an element with another argument.
---@param out gpu.Buffer? nil passes, here and for `other`
---@param outName string
---@param other gpu.Buffer?
---@param otherName string
---@param mayBeSame boolean? whether the two may be the very same elements
---@return boolean same
function common.checkApart(out, outName, other, otherName, mayBeSame)
  if not (out and other) then
    return false
  end
  local overlap, holdsCounter = core.overlap(out, other)
  if overlap == "some" or overlap == "same" and not mayBeSame then
    check.fail("overlap", "%s is written, and shares elements with %s", outName, otherName)
  elseif holdsCounter then
    check.fail("overlap", "%s is written, and holds the counter of %s", outName, otherName)
  end
  return overlap == "same"
end

---Uninitialised memory that is closed when the call ends.
---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param count integer
---@return gpu.Buffer
function common.scratch(ctx, t, count)
  return call.hold(ctx:empty(t, count))
end

---Scratch that can be cleared while the previous call still runs. The allocator hands out first
---what was closed last, which is likely that call's, so this passes over it.
---@param ctx gpu.Context
---@param t gpu.TypeLike
---@param count integer
---@return gpu.Buffer
function common.idleScratch(ctx, t, count)
  local passedOver = common.scratch(ctx, t, count)
  local idle = common.scratch(ctx, t, count)
  passedOver:close()
  return idle
end

---An input as a shader can read it: itself, or a dense copy. Unlike the copy that a launch would
---make, this one is made once, and takes time in proportion to a counted view's length.
---@param x gpu.Buffer
---@param alignment integer? what its address must be a multiple of
---@return gpu.Buffer
function common.dense(x, alignment)
  if isDense(x) and (not alignment or core.alignment(x) >= alignment) then
    return x
  end
  return call.hold(x:clone())
end

---A kernel of one of our shaders, made once for each tuning and each list of up to four keys.
---`describe(ctx, ...)` runs only then, so it alone needs to build text.
---@param ctx gpu.Context
---@param describe fun(ctx: gpu.Context, ...): gpu.kernel.LibraryShader
---@param a any
---@param b any
---@param c any
---@param d any
---@return gpu.Kernel
function common.kernel(ctx, describe, a, b, c, d)
  local node = common.branch(common.branch(tuning.of(ctx).kernels, describe), a)
  node = common.branch(common.branch(node, b), c)
  local kernel = node[d or false]
  if not kernel then
    kernel = core.require("gpu.kernel.shader").library(ctx, describe(ctx, a, b, c, d))
    node[d or false] = kernel
  end
  return kernel
end

---One step down a tree of tables, which grows as needed. nil and false are one key.
---@param node table
---@param key any
---@return table
function common.branch(node, key)
  local child = node[key or false]
  if not child then
    child = {}
    node[key or false] = child
  end
  return child
end

---@param x gpu.Buffer
---@param y gpu.Buffer?
---@return boolean
function common.isCounted(x, y)
  return core.counting(x) ~= nil or y ~= nil and core.counting(y) ~= nil
end

---Queues the least length of one or two views into `counter`.
---@param ctx gpu.Context
---@param counter gpu.Buffer?
---@param span integer
---@param x gpu.Buffer
---@param y gpu.Buffer?
---@return gpu.Buffer plan
local function measure(ctx, counter, span, x, y)
  local plan = common.scratch(ctx, U32, 4)
  core.measure(plan, span, counter, x, y or x)
  return plan
end

---The four arguments of LENGTH_ARGUMENTS in shaders/primitives/common.glsl, for the least length
---of one view or of two with equal capacity.
---@param x gpu.Buffer
---@param y gpu.Buffer?
---@return gpu.Buffer|0 counter
---@return integer skip
---@return integer step
---@return integer capacity
function common.length(x, y)
  local counter, skip, step = core.counting(x)
  if y and core.counting(y) then
    if not counter then
      return common.length(y)
    end
    counter, skip, step = common.scratch(x.context, U32, 1), 0, 1
    measure(x.context, counter, 1, x, y)
  end
  return counter or 0, skip or 0, step or 1, x.count
end

---At least that many groups, for `kernel:dispatch`, folded into rows for `groupNumber()`.
---@param groups integer
---@return integer|integer[]
function common.fold(groups)
  local rows = math.ceil(groups / common.GRID_WIDTH)
  return rows > 1 and { math.ceil(groups / rows), rows, 1 } or groups
end

---A grid that the device plans, with at least one group for every `span` elements of the
---length. The shader must let further groups end.
---@param ctx gpu.Context
---@param span integer
---@param x gpu.Buffer
---@return gpu.Buffer
function common.plannedGrid(ctx, span, x)
  return measure(ctx, nil, span, x)
end

---Gives an output a length on the device.
---@param output gpu.Buffer from `common.output`
---@param out gpu.Buffer? the caller's, which stays as it is: the result is then a view of it
---@return gpu.Buffer result
---@return gpu.Buffer counter which the result owns, and a shader must still write
function common.counted(output, out)
  local result, counter = core.ownCounter(output, output == out)
  return call.result(result), counter
end

---An output that is as long as the inputs: counted if one of them is. It costs a small launch,
---which a shader can spare by writing the counter of `common.counted` itself.
---@param output gpu.Buffer
---@param out gpu.Buffer?
---@param x gpu.Buffer
---@param y gpu.Buffer?
---@return gpu.Buffer
function common.countedLike(output, out, x, y)
  if not common.isCounted(x, y) then
    return output
  end
  local result, counter = common.counted(output, out)
  measure(x.context, counter, 1, x, y)
  return result
end

return common
