-- What the two shaders that add products directly take alike: their types, and their axes.
local glsl = require "gpu.types.glsl"
local prelude = require "gpu.op.prelude"
local types = require "gpu.types"

local arguments = {}

---Names the types Source, Weight, Sum and Result, and the conversions to Sum.
---@param macros table<string, string|integer|boolean> the shader's own, to which it adds
---@param source gpu.Type
---@param weight gpu.Type
---@param sum gpu.Type
---@param result gpu.Type
---@return string
function arguments.prelude(macros, source, weight, sum, result)
  macros.Sum = types.info(sum).seen
  macros["SUM_OF_SOURCE(given)"] = glsl.convert("given", source, sum)
  macros["SUM_OF_WEIGHT(given)"] = glsl.convert("given", weight, sum)
  return prelude.new({ Source = source, Weight = weight, Result = result }, macros)
end

---Each field of the axes as a vector. Only three have a place for the batch.
---@param axes gpu.convolve.Axis[] four, in the shader's order
---@return table<string, integer[]>
function arguments.lists(axes)
  local x, y, z, batch = axes[1], axes[2], axes[3], axes[4]
  local lists = {}
  for _, name in ipairs { "sourceStride", "resultStride", "results" } do
    lists[name] = { x[name], y[name], z[name], batch[name] }
  end
  for _, name in ipairs { "weightStride", "size", "taps", "before" } do
    lists[name] = { x[name], y[name], z[name] }
  end
  return lists
end

return arguments
