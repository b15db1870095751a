-- Kernels by name, made once for each set of constants.
local check = require "gpu.check"
local core = require "gpu.core"

local registry = {}

---@class gpu.kernel.Definition
---@field make fun(ctx: gpu.Context, constants: table): gpu.Kernel
---@field kernels table<string, gpu.Kernel>

---@param ctx gpu.Context
---@param name string
---@return table<string, gpu.kernel.Definition>
local function definitionsOf(ctx, name)
  local cache = core.cache(check.context(ctx))
  check.type(name, "string", "the name")
  cache[registry] = cache[registry] or {}
  return cache[registry]
end

local MAX_DEPTH = 4

---Equal values give equal text, and no others do.
---@param value any
---@param depth integer
---@return string
local function spell(value, depth)
  if type(value) == "table" and depth < MAX_DEPTH then
    local entries = {}
    for key, item in pairs(value) do
      entries[#entries + 1] = spell(key, MAX_DEPTH) .. "=" .. spell(item, depth + 1)
    end
    table.sort(entries)
    return "{" .. table.concat(entries, ",") .. "}"
  elseif type(value) == "number" then
    local rounded = value + 0.0 ~= value and value == value
    return rounded and tostring(value) or ("%.17g"):format(value):gsub(",", ".") .. ""
  elseif type(value) == "string" then
    return ("%q"):format(value)
  elseif type(value) == "boolean" or type(value) == "cdata" and tostring(value):find "LL$" then
    return tostring(value)
  end
  local wanted = "a number, a boolean, a string or a list"
  return check.refuse("each constant", wanted, value) --[[@as string]]
end

---A later definition replaces an earlier one, whose kernels stay with those who hold them.
---@param ctx gpu.Context
---@param name string
---@param make fun(ctx: gpu.Context, constants: table): gpu.Kernel
function registry.define(ctx, name, make, ...)
  check.noFurther("define", ...)
  local definitions = definitionsOf(ctx, name)
  definitions[name] = { make = check.type(make, "function", "make"), kernels = {} }
end

---@param ctx gpu.Context
---@param name string
---@param constants table?
---@return gpu.Kernel
function registry.pipeline(ctx, name, constants, ...)
  check.noFurther("pipeline", ...)
  local definition = definitionsOf(ctx, name)[name]
  if not definition then
    check.fail("argument", "no kernel is defined as '%s' on this context", name)
  end
  local given = constants == nil and {} or check.type(constants, "table", "constants")
  ---@cast given table
  local key = spell(given, 0)
  local kernel = definition.kernels[key]
  if not kernel or kernel:isClosed() then
    kernel = definition.make(ctx, given)
    core.check(kernel, "Kernel", ("what the definition of '%s' gives"):format(name), ctx)
    definition.kernels[key] = core.keep(kernel)
  end
  return kernel
end

return registry
