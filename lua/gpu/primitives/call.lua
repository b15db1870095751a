-- The frame around a call of a primitive: Lua tables in place of buffers, and closing what the
-- call made.
local check = require "gpu.check"
local core = require "gpu.core"
local values = require "gpu.types.values"

local call = {}

---Marks an object that the running frame will close, which needs no record.
---@generic T
---@param object T
---@return T
function call.hold(object)
  return object
end

call.result = call.hold
call.run = core.frame

---@class gpu.primitives.Signature
---@field name string
---@field inputs string[] the names of the buffers that come first, one or two
---@field optionsAt (integer|fun(...): integer) the place of the options among the arguments
---@field type gpu.TypeLike? of a Lua table given first, unless option `type` says; `f64` by default
---@field secondType gpu.TypeLike? of numbers in a Lua table given second; `f64` by default
---@field reduces boolean? whether it gives one value, unless along an axis

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@param ctx gpu.Context
---@param data table
---@param numbers gpu.TypeLike?
---@return gpu.Buffer
local function upload(ctx, data, numbers)
  local t = values.typeOfTable(data, ctx)
  return call.hold(ctx:buffer(t.name ~= "bool" and numbers or t, data))
end

---@param ctx gpu.Context
---@param name string
---@param given table
---@return table options with no `type`, and with a buffer for a table of `values`
local function optionsForTables(ctx, name, given)
  local function convert(key, value)
    if value ~= nil and type(key) == "string" and key:find "^out" then
      local message = "%s of a Lua table returns Lua values, so it has no option '%s'"
      check.fail("argument", message, name, key)
    end
    return key == "values" and type(value) == "table" and upload(ctx, value) or value
  end
  local function inherit(_, key)
    return convert(key, given[key])
  end
  local options = {}
  for key, value in pairs(given) do
    options[key] = convert(key, value)
  end
  options.type = nil
  return setmetatable(options, { __index = inherit })
end

---@param signature gpu.primitives.Signature
---@param run function
---@param at integer the place of the options
---@param ... any
---@return any ...
local function onTables(signature, run, at, ...)
  local ctx, arguments = require("gpu").shared(), { ... }
  local options = type(arguments[at]) == "table" and arguments[at] or { axis = arguments[at] }
  if type(arguments[at]) == "table" then
    arguments[at] = optionsForTables(ctx, signature.name, options)
  end
  arguments[1] = options.type ~= nil and call.hold(ctx:buffer(options.type, arguments[1]))
    or upload(ctx, arguments[1], signature.type)
  if signature.inputs[2] and type(arguments[2]) == "table" then
    arguments[2] = upload(ctx, arguments[2], signature.secondType)
  end
  local first, second = run(unpack(arguments, 1, at))
  local keepsAxes = options.keep or options.axis and #arguments[1].shape > 1
  if signature.reduces and not keepsAxes then
    return call.hold(first):item()
  elseif second then
    call.hold(second)
    return call.hold(first):toTable(), second:toTable()
  end
  return call.hold(first):toTable()
end

---The public form of a primitive. `run` gets a live buffer first, and returns one or two buffers.
---@param signature gpu.primitives.Signature
---@param run function
---@return function
function call.define(signature, run)
  local name, optionsAt = signature.inputs[1], signature.optionsAt
  return function(x, ...)
    local at = type(optionsAt) == "function" and optionsAt(x, ...) or optionsAt --[[@as integer]]
    check.noFurther(signature.name, (select(at, ...)))
    if type(x) == "table" then
      return core.frame(onTables, signature, run, at, x, ...)
    end
    core.check(x, "Buffer", name)
    return core.frame(run, x, ...)
  end
end

return call
