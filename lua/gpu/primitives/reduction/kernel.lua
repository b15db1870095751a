-- Fits shaders/primitives/reduce.comp to a source, a method and a variant.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local prelude = require "gpu.op.prelude"
local types = require "gpu.types"

local BOOL, U32 = types.get "bool", types.get "u32"
-- The members of the shader's Arguments that come before its arrays.
local FIXED_BYTES = 56

---The pieces of GLSL that a source's parameters add up to.
---@class gpu.reduction.Pieces
---@field elements table<string, gpu.Type>
---@field members string[] of the arguments' block
---@field loads string[] by view
---@field declared string[] the parameters of the function that computes an element
---@field passed string[] its arguments

---@param pieces gpu.reduction.Pieces
---@param parameter gpu.reduction.Parameter
---@param variant gpu.reduction.Variant
local function addParameter(pieces, parameter, variant)
  local info, name = types.info(parameter.type), parameter.name
  local element, member, passed = "Input" .. info.name:upper(), info.seen, name
  if parameter.isBuffer then
    local view = #pieces.loads
    local how, load = variant.loads[view + 1], "loadUnit(uint64_t(%s) + %s[%d], %du)"
    local words, statement = load:format(name, "own", view, info.size), ""
    if how ~= "gathered" then
      load =
        load:format(name, "offsets", view, info.size * (how == "whole" and variant.vector or 1))
      words, statement = "words" .. view, ("uvec4 words%d = %s;"):format(view, load)
    end
    pieces.loads[view + 1], member = statement, element .. "In"
    passed = ("unpack%s(%s, %s)"):format(element, words, how == "whole" and "place" or "0u")
  elseif info.size < 4 then
    member, passed = "uint", ("unpack%s(uvec4(%s), 0u)"):format(element, name)
  end
  pieces.elements[element] = parameter.type
  table.insert(pieces.members, ("%s %s;"):format(member, name))
  table.insert(pieces.declared, info.seen .. " " .. name)
  table.insert(pieces.passed, ("%s(%s)"):format(info.seen, passed))
end

---@param ctx gpu.Context
---@param name string
---@param source gpu.reduction.Source
---@param method gpu.reduction.Method
---@param variant gpu.reduction.Variant
---@return gpu.kernel.LibraryShader
local function describe(ctx, name, source, _, method, variant)
  local elements = { Value = method.value, Result = method.result, Position = U32 }
  local pieces = { elements = elements, members = {}, loads = {}, declared = {}, passed = {} }
  for _, parameter in ipairs(source.parameters) do
    addParameter(pieces, parameter, variant)
  end
  local rank, views = variant.outerRank + variant.innerRank, #pieces.loads
  local bytes = FIXED_BYTES + 8 * (math.ceil(rank / 2) + views * rank + #pieces.members)
  local passed = table.concat(pieces.passed, ", ")
  local macros = {
    THREADS = variant.threads,
    ITEMS = variant.items,
    VECTOR = variant.vector,
    ACROSS = variant.across,
    FOLDED = variant.folded,
    OUTER_RANK = variant.outerRank,
    INNER_RANK = variant.innerRank,
    VIEWS = views,
    GATHERS = table.concat(variant.loads):find "gathered" ~= nil,
    FINDS_POSITION = method.findsPosition or false,
    HAS_POSITIONS = source.hasPositions or false,
    ARGUMENTS_BLOCK = bytes <= core.traits(ctx).pushBytes and "push_constant" or "binding = 0",
    SOURCE_ARGUMENTS = table.concat(pieces.members, " "),
    ["SOURCE_LOADS(offsets)"] = table.concat(pieces.loads, " "),
    ["SOURCE_VALUE(place, own)"] = ("sourceValue(%s)"):format(passed),
    ["SOURCE_POSITION(place, index)"] = source.hasPositions and pieces.passed[2] or "index",
    ["FINISH(total, count)"] = method.finish or "total",
  }
  -- Unlike a conversion to bool, this takes NaN as true.
  local truth = ("!((%s) == %s(0))"):format(source.value, types.info(source.type).seen)
  local compute = '\n#line 1 "source"\n%s\n%s\nValue sourceValue(%s) {\n%s\nreturn Value(%s);\n}\n'
  local text = prelude.new(ctx, elements, macros)
    .. prelude.operation("Value", method.op)
    .. compute:format(
      source.header or "",
      method.header or "",
      table.concat(pieces.declared, ", "),
      source.statements or "",
      method.value == BOOL and truth or source.value
    )
  return { file = "primitives/reduce.comp", name = name, prelude = text, strided = true }
end

local shaderOf = cache.shader(describe, 3)

---@param ctx gpu.Context
---@param name string
---@param source gpu.reduction.Source
---@param method gpu.reduction.Method
---@param variant gpu.reduction.Variant
---@return gpu.Kernel
return function(ctx, name, source, method, variant)
  -- stylua: ignore
  local key = table.concat({
    method.op, method.value.name, method.result.name, method.finish or "",
    variant.items, variant.vector, variant.outerRank, variant.innerRank,
    tostring(variant.across), tostring(variant.folded), table.concat(variant.loads, " "),
  }, " ")
  return shaderOf(ctx, name, source, key, method, variant)
end
