-- Moving elements by position: take, put and concat. They work on any element type.
local check = require "gpu.check"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local gather = require "gpu.primitives.gather"
local lengths = require "gpu.op.lengths"
local promotion = require "gpu.types.promotion"
local rows = require "gpu.op.rows"
local spi = require "gpu.spi"
local typeOfTable = require("gpu.types.values").typeOfTable
local types = require "gpu.types"

local indexing = {}

---@param buffer gpu.Buffer
---@param owner string
---@param name string
---@return gpu.Buffer
local function uncounted(buffer, owner, name)
  if core.counting(buffer) then
    frame.refuseCounted(owner, "a counted view as " .. name)
  end
  return buffer
end

---@param ctx gpu.Context
---@param indices any
---@return gpu.Buffer
local function checkIndices(ctx, indices)
  if type(indices) == "table" then
    return ctx:buffer("i64", indices)
  end
  local _, t = core.facts(indices, "indices", ctx)
  local class = types.info(t).class
  if class ~= "signed" and class ~= "unsigned" then
    local advice = class == "bool" and "; compact and where take a mask" or ""
    check.fail("argument", "indices must hold integers, got %s%s", t.name, advice)
  end
  return indices
end

---An input that writes to `written` cannot change.
---@param input gpu.Buffer
---@param written gpu.Buffer?
---@return gpu.Buffer
local function apart(input, written)
  if not written then
    return input
  end
  local overlap, holdsCounter = core.overlap(written, input)
  return (overlap ~= "none" or holdsCounter) and input:clone() or input
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param indices any
---@param options gpu.TakeOptions
---@return gpu.Buffer
function indexing.take(ctx, x, indices, options)
  local _, t, _, rank = core.facts(x)
  local axis, out = options.axis and rows.axis(options.axis, rank), options.out
  indices = apart(checkIndices(ctx, indices), out)
  local shape, length = indices.shape, indices
  if axis then
    local inner = shape
    shape = x.shape
    table.remove(shape, axis + 1)
    for place, size in ipairs(inner) do
      table.insert(shape, axis + place, size)
    end
    if #shape > check.MAX_RANK then
      local message = "take would give rank %d, past the limit of %d"
      check.fail("argument", message, #shape, check.MAX_RANK)
    elseif axis > 0 then
      uncounted(indices, "take along an axis other than 0", "indices")
      length = x
    end
  end
  local taken = frame.output(ctx, out, "out", t, shape)
  gather.move("take", x, indices, taken, axis, length)
  return lengths.like(taken, out, length)
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param values any
---@return gpu.Buffer values of the type of `x`
local function checkValues(ctx, x, values)
  local t, given = x.type, core.typeOf(values)
  local isScalar = types.info(t).kind == "scalar"
  if not given then
    return ctx:buffer(t, isScalar and type(values) == "table" and values or { values })
  end
  uncounted(check.buffer(values, "values", ctx), "put", "values")
  if given ~= t and not (isScalar and types.info(given).kind == "scalar") then
    check.fail("argument", "a buffer of %s cannot be put into one of %s", given.name, t.name)
  end
  return given == t and apart(values, x) or ctx:empty(t, values.shape):assign(values)
end

---An element that is not a scalar is stored in pieces, so two values with equal indices could mix.
---Here they first race for their position with one word each, and all take the winner's value.
---@param ctx gpu.Context
---@param positions integer how many there are
---@param indices gpu.Buffer
---@param values gpu.Buffer of the shape of `indices`
---@return gpu.Buffer values
local function agreeOnValues(ctx, positions, indices, values)
  local shape, winners = indices.shape, ctx:empty("u32", positions)
  local places, agreed =
    ctx:arange("u32", indices.count):reshape(shape), ctx:empty(values.type, shape)
  gather.move("put", winners, indices, places)
  gather.move("take", winners, indices, places)
  gather.move("fetch", values, places, agreed)
  return agreed
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@param indices any
---@param values any
---@return gpu.Buffer x
function indexing.put(ctx, x, indices, values)
  core.checkWritable(x, "x")
  indices = apart(uncounted(checkIndices(ctx, indices), "put", "indices"), x)
  if values == nil then
    check.refuse("values", "a buffer or an element", values)
  end
  values = checkValues(ctx, x, values)
  local mayMix = values.count > 1 and types.info(x.type).kind ~= "scalar"
  values = values:broadcast(indices.shape)
  gather.move("put", x, indices, mayMix and agreeOnValues(ctx, x.count, indices, values) or values)
  return x
end

---@param ctx gpu.Context
---@param parts gpu.Buffer[]
---@return gpu.Type
local function commonType(ctx, parts)
  local kinds, first = {}, parts[1].type
  for place, part in ipairs(parts) do
    local t = part.type
    if t ~= first and (types.info(t).kind ~= "scalar" or types.info(first).kind ~= "scalar") then
      check.fail("argument", "concat cannot join %s with %s", first.name, t.name)
    end
    kinds[place] = t
  end
  return types.info(first).kind == "scalar" and promotion.common(kinds, ctx) or first
end

---@param parts gpu.Buffer[]
---@param axis integer
---@return integer[]
local function joinedShape(parts, axis)
  local joined = parts[1].shape
  joined[axis + 1] = 0
  for _, part in ipairs(parts) do
    local shape = part.shape
    local fits = #shape == #joined
    for place, length in ipairs(shape) do
      fits = fits and (place == axis + 1 or length == joined[place])
    end
    if not fits then
      local format = "concat along axis %d cannot join the shapes %s and %s"
      check.fail("argument", format, axis, frame.shapeText(parts[1].shape), frame.shapeText(shape))
    end
    joined[axis + 1] = joined[axis + 1] + shape[axis + 1]
  end
  return joined
end

---@param list any
---@param out gpu.Buffer?
---@return gpu.Context
---@return gpu.Buffer[] parts
---@return boolean areTables whether all were Lua tables, and there is no `out`
local function checkParts(list, out)
  if type(list) ~= "table" or #list == 0 then
    check.refuse("the list of concat", "a table of at least one buffer", list)
  end
  local ctx, last, parts = out and out.context, #list, {}
  for key in pairs(list) do
    last = type(key) == "number" and key > last and key or last
  end
  for place = 1, last do
    local part, name = list[place], ("list[%d]"):format(place)
    if type(part) ~= "table" then
      ctx = core.facts(part, name, ctx)
      parts[place] = apart(uncounted(part, "concat", name), out)
    end
  end
  local areTables = not ctx
  ctx = ctx or spi.ofVulkan "shared"()
  -- Tables alone share one type, since joining two exact types could round.
  local t = areTables and typeOfTable(list, ctx)
  for place = 1, last do
    parts[place] = parts[place] or ctx:buffer(t or typeOfTable(list[place], ctx), list[place])
  end
  return ctx, parts, areTables
end

---@param list any
---@param options gpu.TakeOptions
---@return gpu.Buffer|table
function indexing.concat(_, list, options)
  local ctx, parts, areTables = checkParts(list, options.out)
  local axis, first = rows.axis(options.axis or 0, #parts[1].shape), 0
  local t = commonType(ctx, parts)
  local joined = frame.output(ctx, options.out, "out", t, joinedShape(parts, axis))
  -- A part that is refused must not leave the caller's `out` half written.
  for _, part in ipairs(options.out and parts or {}) do
    core.admit(part, false)
  end
  for _, part in ipairs(parts) do
    local length = part.shape[axis + 1]
    local slice = joined:slice(axis, first, length)
    if part.type == t then
      slice:write(part)
    else
      slice:assign(part)
    end
    first = first + length
  end
  return areTables and joined:toTable() or joined
end

return indexing
