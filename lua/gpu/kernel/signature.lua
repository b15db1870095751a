-- A body's list of parameters, such as "f32 a, in f32 x, inout u32 g[][] wrap".
local check = require "gpu.check"
local edges = require "gpu.kernel.edges"
local types = require "gpu.types"

local signature = {}

local MAX_PARAMETERS, MAX_RANK, MAX_BYTES = 32, check.MAX_RANK, 16384
signature.MAX_PARAMETERS = MAX_PARAMETERS

local DIRECTIONS = {
  ["in"] = { reads = true, writes = false },
  out = { reads = false, writes = true },
  inout = { reads = true, writes = true },
}

local IDENTIFIER = "[A-Za-z_][A-Za-z0-9_]*"

---GLSL keeps some names for itself, and the generated code keeps those that start with `gpu_`.
---@param name string
---@param what string
function signature.checkName(name, what)
  if not name:find("^" .. IDENTIFIER .. "$") or name:find "^gl_" or name:find "^gpu_" then
    check.refuse(what, "an identifier that starts with neither gl_ nor gpu_", name)
  end
end

---@param text string
---@return gpu.core.Parameter
local function parseOne(text)
  local head, brackets = text:match "^([^%[]*)(.*)$"
  local words = {}
  for word in head:gmatch "%S+" do
    words[#words + 1] = word
  end
  local edge = brackets:match "%]%s*(%a+)%s*$"
  local rest, rank = brackets:gsub("%s+", ""):gsub("%[%]", "")
  local direction = #words == 3 and DIRECTIONS[words[1]] or nil
  if
    rest ~= (edge or "")
    or not (direction or #words == 2 and rank == 0 and not DIRECTIONS[words[1]])
  then
    local wanted = 'like "f32 a", "in f32 x", "out f32 y" or "inout f32 g[][]"'
    check.refuse("each parameter", wanted, (text:gsub("%s+", " "):gsub("^ ", "")))
  end
  local typeName, name = words[#words - 1], words[#words]
  signature.checkName(name, "a parameter's name")
  if rank > MAX_RANK then
    check.fail("argument", "the parameter '%s' has rank %d, past the limit of 8", name, rank)
  end
  if edge and not edges.isRule(edge) then
    check.refuse(("the edge rule of '%s'"):format(name), "clamp, wrap, mirror or zero", edge)
  end
  local letter = typeName:match "^[A-Z]$"
  return {
    name = name,
    role = not direction and "value" or rank == 0 and "element" or "whole",
    reads = direction and direction.reads,
    writes = direction and direction.writes,
    letter = letter,
    type = not letter and types.get(typeName) or nil,
    rank = rank,
    edge = edge,
  }
end

---@param text string
---@return gpu.core.Parameter[]
---@return table<string, integer> places by name
function signature.parse(text)
  if #text > MAX_BYTES then
    check.fail("argument", "the parameters have %d bytes, past the limit of %d", #text, MAX_BYTES)
  end
  local list, places = {}, {}
  for item in (text:find "%S" and text .. "," or ""):gmatch "([^,]*)," do
    local parameter = parseOne(item)
    if places[parameter.name] then
      check.fail("argument", "two parameters are named '%s'", parameter.name)
    elseif #list == MAX_PARAMETERS then
      check.fail("argument", "a kernel has at most %d parameters", MAX_PARAMETERS)
    end
    list[#list + 1] = parameter
    places[parameter.name] = #list
  end
  return list, places
end

return signature
