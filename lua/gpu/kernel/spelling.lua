-- Renames the uses of a parameter that GLSL would misread. Every line keeps its number, and
-- `writer.explain` turns a name of the form `gpu_NAME_` back.
local survey = require "gpu.kernel.survey"

local spelling = {}

-- Keywords that mean nothing within a function.
local OUTER = " buffer coherent discard layout noinline noperspective precision readonly restrict "
  .. "sampler shared sizeof subroutine superp typedef uniform volatile writeonly "

---@param text string
---@param rename fun(use: gpu.kernel.Use): string? gives a new name, or none to keep it
---@return string
local function renameUses(text, rename)
  local pieces, from = {}, 1
  for _, use in ipairs((survey.uses(text))) do
    local name = rename(use)
    if name then
      pieces[#pieces + 1], from = text:sub(from, use.first - 1) .. name, use.first + #use.name
    end
  end
  return table.concat(pieces) .. text:sub(from)
end

---A whole buffer's accessor is a macro. One named `length` would take `.length()` too, and GLSL
---keeps some names of macros for itself.
---@param name string
---@return string macro
function spelling.accessor(name)
  local clashes = name == "length" or name == "defined" or name:find "^GL_"
  return clashes and ("gpu_%s_"):format(name) or name
end

---A macro has a fixed number of arguments, so a vector index needs one of its own.
---@param name string
---@return string macro
function spelling.vectorAccessor(name)
  return "gpu_vector_" .. name
end

---@param parameter gpu.kernel.Parameter a whole buffer
---@return string[] macros by which a text that is rewritten indexes it
function spelling.accessors(parameter)
  local byVector = parameter.takesVectors and spelling.vectorAccessor(parameter.name) or nil
  return { spelling.accessor(parameter.name), byVector }
end

---Sets each parameter's `alias` if it cannot go by its name in the body: a keyword, or a variable
---that would hide a function which the body calls, as `length` would in `length(v) > length`.
---@param description gpu.kernel.Body
---@param calledByMacros table<string, boolean>
function spelling.chooseAliases(description, calledByMacros)
  local called = {}
  for _, use in ipairs((survey.uses(description.text))) do
    called[use.name] = called[use.name] or use.isCall
  end
  for _, parameter in ipairs(description.parameters) do
    local name = parameter.name
    local clashes = called[name] or calledByMacros[name] or OUTER:find(" " .. name .. " ", 1, true)
    if clashes and parameter.role ~= "whole" then
      parameter.alias = ("gpu_%s_"):format(name)
    end
  end
end

---Sets `takesVectors` of each whole buffer that the text indexes with a vector.
---@param description gpu.kernel.Body
---@param text string
---@param isBody boolean elsewhere, only a macro can name a parameter that is not a whole buffer
---@return string
function spelling.rewrite(description, text, isBody)
  return renameUses(text, function(use)
    local parameter = description.parameters[description.names[use.name]]
    if not parameter or use.isCall ~= (parameter.role == "whole") then
      return nil
    elseif not use.isCall then
      return (isBody or use.inMacro) and parameter.alias or nil
    elseif parameter.rank > 1 and parameter.rank <= 4 and use.commas == 0 then
      parameter.takesVectors = true
      return spelling.vectorAccessor(use.name)
    end
    return spelling.accessor(use.name)
  end)
end

return spelling
