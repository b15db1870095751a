-- Which structs a body knows by name: its parameters', those within them, and any that it names.
local core = require "gpu.core"
local survey = require "gpu.kernel.survey"
local types = require "gpu.types"

local structs = {}

---@param name string
---@return gpu.Type? struct that the program has defined under that name, if GLSL can declare it
local function defined(name)
  local info = types.info(core.types[name])
  return info and info.fields and not info.reflected and core.types[name] or nil
end

---Any part of the program may have defined a struct, so its name gives way to the text's own.
---@param text string
---@param owners table<string, gpu.Type|false> gains false for each name that the text declares
---@return string[] names of structs that it uses as types
local function readText(text, owners)
  local code, used = survey.withoutComments(text), {}
  local uses, macros = survey.uses(text)
  for _, use in ipairs(uses) do
    if defined(use.name) then
      local after = use.first + #use.name
      local following = code:match("^%s*%b[]%s*(.)", after) or code:match("^%s*(.)", after) or ""
      local isVariable = not use.inMacro and following:find "[=;]"
      -- GLSL's own functions start with a small letter, and a struct must not hide one.
      local mayConstruct = not (use.isCall and use.name:find "^%l")
      if macros[use.name] or isVariable or use.type and following:find "[=;,(){]" then
        owners[use.name] = owners[use.name] or false
      elseif mayConstruct and (use.inMacro or following:find "[%a_(]") then
        used[#used + 1] = use.name
      end
    end
  end
  return used
end

---@param text string the body, the header and all that they include
---@param parameters gpu.core.Parameter[]
---@param taken table<string, any> the names of the parameters and constants
---@return table<string, gpu.Type|false> owners the struct that each name stands for, if any
---@return gpu.Type[] named those that the text uses
function structs.find(text, parameters, taken)
  local owners, queue, named = {}, {}, {}
  for _, parameter in ipairs(parameters) do
    if parameter.type and types.info(parameter.type).fields then
      owners[parameter.type.name], queue[#queue + 1] = parameter.type, parameter.type
    end
  end
  for name in pairs(taken) do
    owners[name] = owners[name] or false
  end
  local used = readText(text, owners)
  -- A struct within a parameter's may be an earlier definition, and is then the one that is meant.
  for _, t in ipairs(queue) do
    for _, field in ipairs(types.info(t).fields) do
      local item = types.info(field.type).element or field.type
      if types.info(item).fields and owners[item.name] == nil then
        owners[item.name], queue[#queue + 1] = item, item
      end
    end
  end
  for _, name in ipairs(used) do
    if owners[name] == nil then
      owners[name] = defined(name)
    end
    named[#named + 1] = owners[name] or nil
  end
  return owners, named
end

return structs
