-- The real and imaginary parts of a buffer, as views.
local lengths = require "gpu.op.lengths"
local promotion = require "gpu.types.promotion"

local parts = {}

---@param _ gpu.Context
---@param x gpu.Buffer
---@return gpu.Buffer
function parts.real(_, x)
  return promotion.isComplex(x.type) and x:field "re" or x:slice(0, 0)
end

---@param ctx gpu.Context
---@param x gpu.Buffer
---@return gpu.Buffer
function parts.imag(ctx, x)
  if promotion.isComplex(x.type) then
    return x:field "im"
  end
  return lengths.like(ctx:zeros(x.type, x.shape), nil, x)
end

return parts
