-- Fits shaders/primitives/reduce.comp to a source, a method and a variant.
local core = require "gpu.core"
local prelude = require "gpu.primitives.prelude"
local types = require "gpu.types"

local kernel = {}

local BOOL, U32 = types.get "bool", types.get "u32"
-- The members of the shader's Arguments that come before its arrays.
local FIXED_BYTES = 56

---The pieces of GLSL that a source's parameters add up to.
---@class gpu.reduction.Pieces
---@field elements table<string, gpu.Type>
---@field members string[] of the arguments' block
---@field loads string[]
---@field declared string[] the parameters of the function that computes an element
---@field passed string[] its arguments

---A number narrower than 32 bits arrives as its bits, since push constants may lack such types.
---@param pieces gpu.reduction.Pieces
---@param parameter gpu.reduction.Parameter
---@param variant gpu.reduction.Variant
local function addParameter(pieces, parameter, variant)
  local info, name = types.info(parameter.type), parameter.name
  local element, member, passed = "Input" .. info.name:upper(), info.seen, name
  if parameter.isBuffer then
    local view = #pieces.loads
    local repeats = variant.repeats[view + 1]
    local load = "uvec4 words%d = loadUnit(uint64_t(%s) + offsets[%d], %du);"
    local bytes = info.size * (repeats and 1 or variant.vector)
    pieces.loads[view + 1] = load:format(view, name, view, bytes)
    member = element .. "In"
    passed = ("unpack%s(words%d, %s)"):format(element, view, repeats and "0u" or "place")
  elseif info.size < 4 then
    member, passed = "uint", ("unpack%s(uvec4(%s), 0u)"):format(element, name)
  end
  pieces.elements[element] = parameter.type
  table.insert(pieces.members, ("%s %s;"):format(member, name))
  table.insert(pieces.declared, info.seen .. " " .. name)
  table.insert(pieces.passed, ("%s(%s)"):format(info.seen, passed))
end

---@param ctx gpu.Context
---@param source gpu.reduction.Source
---@param method gpu.reduction.Method
---@param variant gpu.reduction.Variant
---@return string
local function write(ctx, source, method, variant)
  local elements = { Value = method.value, Result = method.result, Position = U32 }
  local pieces = { elements = elements, members = {}, loads = {}, declared = {}, passed = {} }
  for _, parameter in ipairs(source.parameters) do
    addParameter(pieces, parameter, variant)
  end
  local rank, views = variant.keptRank + variant.reducedRank, #pieces.loads
  local bytes = FIXED_BYTES + 8 * (math.ceil(rank / 2) + views * rank + #pieces.members)
  local passed = table.concat(pieces.passed, ", ")
  local macros = {
    THREADS = variant.threads,
    ITEMS = variant.items,
    VECTOR = variant.vector,
    ACROSS = variant.across,
    FOLDED = variant.folded or false,
    KEPT_RANK = variant.keptRank,
    REDUCED_RANK = variant.reducedRank,
    VIEWS = views,
    FINDS_POSITION = method.findsPosition or false,
    HAS_POSITIONS = source.hasPositions or false,
    ARGUMENTS_BLOCK = bytes <= core.traits(ctx).pushBytes and "push_constant" or "binding = 0",
    SOURCE_ARGUMENTS = table.concat(pieces.members, " "),
    ["SOURCE_LOADS(offsets)"] = table.concat(pieces.loads, " "),
    ["SOURCE_VALUE(place)"] = ("sourceValue(%s)"):format(passed),
    ["SOURCE_POSITION(place, own)"] = source.hasPositions and pieces.passed[2] or "own",
    ["FINISH(total, count)"] = method.finish or "total",
  }
  -- Unlike a conversion to bool, this takes NaN as true.
  local truth = ("!((%s) == %s(0))"):format(source.value, types.info(source.type).seen)
  local compute = '\n#line 1 "source"\n%s\n%s\nValue sourceValue(%s) {\n%s\nreturn Value(%s);\n}\n'
  return prelude.new(ctx, elements, macros)
    .. prelude.operation("Value", method.op)
    .. compute:format(
      source.header or "",
      method.header or "",
      table.concat(pieces.declared, ", "),
      source.statements or "",
      method.value == BOOL and truth or source.value
    )
end

---@param variant gpu.reduction.Variant
---@return string
local function keyOf(variant)
  ---@type (string|integer)[]
  local words = { variant.items, variant.vector, variant.keptRank, variant.reducedRank }
  words[5], words[6] = variant.across and "across" or "along", variant.folded and "folded" or "flat"
  for view, repeats in ipairs(variant.repeats) do
    words[6 + view] = repeats and "1" or "0"
  end
  return table.concat(words, " ")
end

---@param ctx gpu.Context
---@param made table<string, gpu.Kernel> the kernels of this source and method, under one tuning
---@param source gpu.reduction.Source
---@param method gpu.reduction.Method
---@param variant gpu.reduction.Variant
---@return gpu.Kernel
function kernel.get(ctx, made, source, method, variant)
  local key = keyOf(variant)
  made[key] = made[key]
    or core.require("gpu.kernel.shader").library(ctx, {
      file = "primitives/reduce.comp",
      name = method.name,
      prelude = write(ctx, source, method, variant),
    })
  return made[key]
end

return kernel
