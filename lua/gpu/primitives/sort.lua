-- `sort` and `argsort`: their checks, and what travels with the keys.
local call = require "gpu.primitives.call"
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local gather = require "gpu.primitives.gather"
local radix = require "gpu.primitives.radix"
local types = require "gpu.types"

local U32 = types.get "u32"

local OPTIONS = {
  out = "any",
  values = "any",
  outValues = "any",
  descending = "boolean",
  bits = "number",
  field = "string",
}

---Whether the shaders can carry it with a key. Anything else is fetched by its position
---afterwards, which moves it once instead of once a pass.
---@param t gpu.Type
---@return boolean
local function travels(t)
  return 8 % types.info(t).size == 0
end

---@param t gpu.Type
---@param name string? option `field`
---@return gpu.Type keyType
---@return gpu.types.Field? field
local function findKey(t, name)
  local info = types.info(t)
  name = name or t == types.KeyValue and "key" or nil
  if info.kind == "scalar" and not name then
    return t
  elseif not info.fields then
    local wanted = name and "a struct, since option 'field' is given" or "a scalar or a struct"
    check.fail("argument", "keys must hold %s, got %s", wanted, t.name)
  end
  local names = {}
  for _, field in ipairs(info.fields) do
    if types.info(field.type).kind == "scalar" then
      if field.name == name then
        return field.type, field
      end
      names[#names + 1] = field.name
    end
  end
  local wanted = ("a scalar member of %s (%s)"):format(t.name, table.concat(names, ", "))
  error(check.refuse("option 'field'", wanted, name))
end

---@param keyType gpu.Type
---@param bits number?
---@return integer
local function keyBits(keyType, bits)
  if not bits then
    return 8 * types.info(keyType).size
  elseif types.info(keyType).class ~= "unsigned" then
    check.fail("argument", "option 'bits' needs unsigned keys, got %s", keyType.name)
  end
  return check.integer(bits, "option 'bits'", 0, 8 * keyType.size)
end

---Checks the values, and both outputs.
---@param keys gpu.Buffer
---@param options table
---@param wantsPositions boolean
---@return gpu.Buffer out
---@return gpu.Buffer? outValues
---@return boolean keysInPlace
---@return boolean valuesInPlace
local function outputs(keys, options, wantsPositions)
  local ctx, t, count = core.facts(keys)
  local values, outValues = options.values, nil
  if values ~= nil then
    local valueType = common.checkShape(ctx, values, "values", count)
    outValues = common.output(ctx, options.outValues, "outValues", valueType, count)
  elseif options.outValues ~= nil then
    check.fail("argument", "option 'outValues' needs option 'values'")
  end
  local out = common.output(ctx, options.out, "out", wantsPositions and U32 or t, count)
  common.checkApart(options.out, "out", values, "values")
  common.checkApart(options.out, "out", options.outValues, "outValues")
  common.checkApart(options.outValues, "outValues", keys, "keys")
  return out,
    outValues,
    common.checkApart(options.out, "out", keys, "keys", not wantsPositions),
    common.checkApart(options.outValues, "outValues", values, "values", true)
end

---A view as long as the sort, which is closed when the call ends.
---@param view gpu.Buffer
---@param job gpu.primitives.SortJob
---@return gpu.Buffer
local function sortedPart(view, job)
  local part = common.countedLike(view, view, job.lengthOf, job.otherLengthOf)
  return part == view and view or call.hold(part)
end

---Sorts the keys with their positions, and then fetches by position whatever could not travel.
---@param job gpu.primitives.SortJob as if everything could
---@param field gpu.types.Field?
---@param positions gpu.Buffer? the output of `argsort`
---@param keysInPlace boolean
---@param valuesInPlace boolean
local function sortByPosition(job, field, positions, keysInPlace, valuesInPlace)
  local keys, values, out, outValues = job.elements, job.values, job.outElements, job.outValues
  local fetchesKeys = not positions and not travels(keys.type)
  if positions or fetchesKeys then
    job.elements = field and call.hold(keys:field(field.name)) or keys
    job.keyOffset, job.outElements = 0, nil
  end
  positions = positions or common.scratch(keys.context, U32, keys.count)
  job.values, job.outValues, job.inPlace = nil, positions, keysInPlace and not fetchesKeys

  -- A gather cannot run in place. Its copies come first, so that none can fail half way.
  if fetchesKeys and keysInPlace then
    keys = call.hold(sortedPart(keys, job):clone())
  end
  if values and valuesInPlace then
    values = call.hold(sortedPart(values, job):clone())
  end
  if fetchesKeys or values then
    positions = sortedPart(positions, job)
  end
  if values and outValues then
    core.admit(values, false)
    core.admit(outValues, true)
  end
  radix.run(job)
  if fetchesKeys and out then
    gather.run(keys, positions, out)
  end
  if values and outValues then
    gather.run(values, common.dense(positions), outValues)
  end
end

---@param keys gpu.Buffer
---@param options table
---@param wantsPositions boolean
---@return gpu.Buffer
---@return gpu.Buffer?
local function run(keys, options, wantsPositions)
  local _, t = common.checkRank1(keys, "keys")
  local keyType, field = findKey(t, options.field)
  local bits, values = keyBits(keyType, options.bits), options.values
  local out, outValues, keysInPlace, valuesInPlace = outputs(keys, options, wantsPositions)

  ---@type gpu.primitives.SortJob
  local job = {
    elements = keys,
    values = values,
    outElements = out,
    outValues = outValues,
    inPlace = keysInPlace or valuesInPlace,
    keyType = keyType,
    keyOffset = field and field.offset or 0,
    bits = bits,
    descending = options.descending or false,
    lengthOf = keys,
    otherLengthOf = values,
    firstCounter = 0,
    secondCounter = 0,
  }
  local first, second = out, outValues
  if common.isCounted(keys, values) then
    first, job.firstCounter = common.counted(out, options.out)
    if outValues then
      second, job.secondCounter = common.counted(outValues, options.outValues)
    end
  end

  local allTravel = travels(t) and (not values or travels(values.type))
  if allTravel and not wantsPositions then
    radix.run(job)
  else
    sortByPosition(job, field, wantsPositions and out or nil, keysInPlace, valuesInPlace)
  end
  if second then
    return first, second
  end
  return first
end

---@param name string
---@param wantsPositions boolean
---@return function
local function define(name, wantsPositions)
  return call.define({ name = name, inputs = { "keys" }, optionsAt = 2 }, function(keys, options)
    return run(keys, check.options(options, OPTIONS, name), wantsPositions)
  end)
end

return { sort = define("sort", false), argsort = define("argsort", true) }
