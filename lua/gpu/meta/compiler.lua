---@meta gpu.compiler
-- The module that holds shaderc, SPIRV-Tools and SPIRV-Cross. It is not public. After a failure,
-- its functions give nil, a message and an error code.

---@class gpu.compiler.Source
---@field name string for messages
---@field text string

---@class gpu.compiler.Include
---@field from integer the place of the source that it stands in; a source's includes are adjacent
---@field request string its opening quote or bracket, and then its path
---@field to integer? the place of the source that it names
---@field problem string? why there is none

local compiler = {}

---@param sources gpu.compiler.Source[] the first is the shader
---@param includes gpu.compiler.Include[]
---@param optimise boolean
---@param guard boolean? instead, whether to check indices as csrc/compiler/guard.h says
---@return string? spirv
---@return string reflection
---@return string plainReflection of the module before it was optimised
function compiler.compile(sources, includes, optimise, guard) end

---Validates a module, and gives what `compile` gives.
---@param spirv string
---@param entrypoint string?
---@return string? spirv
---@return string reflection
---@return string plainReflection
function compiler.inspect(spirv, entrypoint) end

return compiler
