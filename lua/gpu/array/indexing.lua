-- Moving elements by position: take, put and concat. They work on any element type.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local elementwise = require "gpu.array.elementwise"
local promotion = require "gpu.types.promotion"
local tracing = require "gpu.array.tracing"
local types = require "gpu.types"

local indexing = {}

local MAX_RANK = check.MAX_RANK

---@param ctx gpu.Context
---@param name string
---@param parameters string
---@param body string
---@return gpu.Kernel
local function kernel(ctx, name, parameters, body)
  local kernels = common.branch(common.branch(core.cache(ctx), indexing), parameters)
  kernels[body] = kernels[body]
    or core.require("gpu.kernel.body").library(ctx, parameters, body, { name = name, moves = true })
  return kernels[body]
end

---@param axis any
---@param rank integer
---@return integer axis from 0
local function checkAxis(axis, rank)
  return check.integer(axis, "axis", -rank, rank - 1) % rank
end

---@param buffer gpu.Buffer
---@param owner string
local function checkUncounted(buffer, owner)
  if core.counting(buffer) then
    local format = "%s cannot take a counted view, whose length is on the device"
    check.fail("unsupported", format, owner)
  end
end

---@param ctx gpu.Context
---@param indices any
---@param owner string
---@return gpu.Buffer
local function checkIndices(ctx, indices, owner)
  tracing.refuse(indices, owner)
  if type(indices) == "table" then
    return call.hold(ctx:buffer("i64", indices))
  end
  local class = types.info(check.buffer(indices, "indices", ctx).type).class
  if class ~= "signed" and class ~= "unsigned" then
    local advice = class == "bool" and "; compact and where take a mask" or ""
    check.fail("argument", "indices must hold integers, got %s%s", indices.type.name, advice)
  end
  return indices
end

---How a body reaches the element of `x` whose row-major position is `index`.
---@param x gpu.Buffer
---@return gpu.Buffer whole the argument
---@return string declaration
---@return string access
local function flatten(x)
  local rank = #x.shape
  if rank == 1 then
    return x, "x[]", "x(index)"
  elseif x:isDense() and not core.counting(x) then
    return call.hold(x:reshape { -1 }), "x[]", "x(index)"
  end
  -- A negative position is a huge one here, so it leaves the first axis too.
  local rest, indices = "uint64_t(index)", {}
  for axis = rank - 1, 1, -1 do
    local length = ("uint(max(x_shape[%d], 1))"):format(axis)
    table.insert(indices, 1, rest .. " % " .. length)
    rest = rest .. " / " .. length
  end
  return x, "x" .. ("[]"):rep(rank), ("x(%s, %s)"):format(rest, table.concat(indices, ", "))
end

---@param first integer
---@param last integer
---@param list string[] gains them
---@return string[] list
local function coordinates(first, last, list)
  for axis = first, last do
    list[#list + 1] = ("coord[%d]"):format(axis)
  end
  return list
end

---@param x gpu.Buffer
---@param indices gpu.Buffer
---@param axis integer
---@return gpu.Buffer
local function takeAlong(x, indices, axis)
  if axis > 0 then
    checkUncounted(indices, "take along an axis other than 0")
  end
  local range, inner = x.shape, indices.shape
  local rank = #range
  table.remove(range, axis + 1)
  for place, length in ipairs(inner) do
    table.insert(range, axis + place, length)
  end
  if #range > MAX_RANK then
    check.fail("argument", "take would give rank %d, past the limit of %d", #range, MAX_RANK)
  end
  local at = coordinates(0, axis - 1, {})
  at[axis + 1] = ("indices(%s)"):format(
    table.concat(coordinates(axis, axis + #inner - 1, {}), ", ")
  )
  local body = ("y = x(%s);"):format(table.concat(coordinates(axis + #inner, #range - 1, at), ", "))
  local parameters = ("in T x%s, in I indices%s, out T y"):format(
    ("[]"):rep(rank),
    ("[]"):rep(#inner)
  )
  local taken = common.countedLike(call.result(x.context:empty(x.type, range)), nil, indices)
  return kernel(x.context, "take", parameters, body):launch(range, x, indices, taken)
end

local function take(x, indices, axis, extra)
  check.noFurther("take", extra)
  tracing.refuse(x, "take")
  local ctx, rank = check.buffer(x, "x").context, #x.shape
  axis = axis ~= nil and checkAxis(axis, rank)
  indices = checkIndices(ctx, indices, "take")
  if axis and rank > 1 then
    return takeAlong(x, indices, axis)
  end
  local whole, declaration, access = flatten(x)
  local parameters = "in T " .. declaration .. ", in I index, out T y"
  return kernel(ctx, "take", parameters, "y = " .. access .. ";")(whole, indices)
end

---An input of `put` that its writes cannot change.
---@param input gpu.Buffer
---@param x gpu.Buffer
---@return gpu.Buffer
local function apart(input, x)
  checkUncounted(input, "put")
  return core.overlap(input, x) == "none" and input or call.hold(input:clone())
end

local function put(x, indices, values, extra)
  check.noFurther("put", extra)
  local ctx, info = check.buffer(x, "self").context, types.info(x.type)
  checkUncounted(x, "put")
  indices = apart(checkIndices(ctx, indices, "put"), x)
  tracing.refuse(values, "put")
  if type(values) == "table" and info.kind == "scalar" then
    values = call.hold(ctx:buffer(x.type, values))
  elseif core.typeOf(values) then
    values = apart(check.buffer(values, "values", ctx), x)
    if values.type ~= x.type and info.kind == "scalar" then
      values = call.hold(elementwise.astype(values, x.type))
    end
  end
  local whole, declaration, access = flatten(x)
  -- A writable whole buffer keeps its storage type, and a bool reaches that through a uint.
  local stored = info.seen == info.stored and "values"
    or ("%s(%s(values))"):format(info.stored, (info.seen:gsub("^bool", "uint"):gsub("^b", "u")))
  local parameters = "out T " .. declaration .. ", in I index, in T values"
  kernel(ctx, "put", parameters, access .. " = " .. stored .. ";"):launch(
    indices.shape,
    whole,
    indices,
    values
  )
  return x
end

---@param list gpu.Buffer[]
---@return gpu.Type
local function commonType(list)
  local kinds, first = {}, list[1].type
  for place, part in ipairs(list) do
    local t = part.type
    if t ~= first and (types.info(t).kind ~= "scalar" or types.info(first).kind ~= "scalar") then
      check.fail("argument", "concat cannot join %s with %s", first.name, t.name)
    end
    kinds[place] = t
  end
  return types.info(first).kind == "scalar" and promotion.common(kinds) or first
end

---@param list gpu.Buffer[]
---@param axis integer
---@return integer[]
local function joinedShape(list, axis)
  local joined = list[1].shape
  joined[axis + 1] = 0
  for _, part in ipairs(list) do
    local shape = part.shape
    local fits = #shape == #joined
    for place, length in ipairs(shape) do
      fits = fits and (place == axis + 1 or length == joined[place])
    end
    if not fits then
      local format = "concat along axis %d cannot join the shapes %s and %s"
      check.fail("argument", format, axis, common.shapeText(list[1].shape), common.shapeText(shape))
    end
    joined[axis + 1] = joined[axis + 1] + shape[axis + 1]
  end
  return joined
end

local function concat(list, axis, extra)
  check.noFurther("concat", extra)
  if type(list) ~= "table" or #list == 0 then
    check.refuse("the list of concat", "a table of at least one buffer", list)
  end
  local ctx, last = nil, #list
  for key in pairs(list) do
    last = type(key) == "number" and key > last and key or last
  end
  for place = 1, last do
    tracing.refuse(list[place], "concat")
    ctx = check.buffer(list[place], ("list[%d]"):format(place), ctx).context
    checkUncounted(list[place], "concat")
  end
  axis = axis == nil and 0 or checkAxis(axis, #list[1].shape)
  local joined, first = call.result(ctx:empty(commonType(list), joinedShape(list, axis))), 0
  for _, part in ipairs(list) do
    local length = part.shape[axis + 1]
    elementwise.assign(call.hold(joined:slice(axis, first, length)), part)
    first = first + length
  end
  return joined
end

for name, run in pairs { take = take, put = put, concat = concat } do
  indexing[name] = function(...)
    return call.run(run, ...)
  end
end

return indexing
