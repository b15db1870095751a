-- Inputs that are a function of their position, so that the device makes them, the peers make the
-- same ones (peers/hash.cuh), and any element can be checked without a copy on the host.
-- The hash is Chris Wellons's lowbias32. It has an inverse, so its values never repeat.
local bit = require "bit"

local data = {}

data.header = [[
uint hashAt(uint place, uint salt) {
  uint bits = place + salt * 0x9e3779b9u;
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

uint positionOf(uint bits, uint salt) {
  bits = (bits ^ (bits >> 16)) * 0x43021123u;
  bits = (bits ^ (bits >> 15) ^ (bits >> 30)) * 0x1d69e2a5u;
  return (bits ^ (bits >> 16)) - salt * 0x9e3779b9u;
}

float realAt(uint place, uint salt) {
  return (float(hashAt(place, salt) >> 8) - 8388607.5) * (1.0 / 1048576.0);
}
]]

---The low 32 bits of a product, in halves because a double cannot hold all of it.
---@param a integer
---@param b integer
---@return integer
local function multiply(a, b)
  return bit.tobit(a * bit.band(b, 0xffff) + bit.lshift(a * bit.rshift(b, 16), 16))
end

---@param position integer
---@param salt integer
---@return integer
function data.hashAt(position, salt)
  local bits = bit.tobit(position + multiply(bit.tobit(salt), 0x9e3779b9))
  bits = multiply(bit.bxor(bits, bit.rshift(bits, 16)), 0x7feb352d)
  bits = multiply(bit.bxor(bits, bit.rshift(bits, 15)), 0x846ca68b)
  return bit.bxor(bits, bit.rshift(bits, 16)) % 2 ^ 32
end

---@param position integer
---@param salt integer
---@return number real between -8 and 8, never zero, and exact in `f32`
function data.realAt(position, salt)
  return (bit.rshift(data.hashAt(position, salt), 8) - 8388607.5) / 1048576
end

---@param ctx any
---@param elementType string
---@param shape integer|integer[]
---@param expression string GLSL for the element at position `i`
---@return any buffer
function data.generate(ctx, elementType, shape, expression)
  local body = ("x = %s;"):format(expression)
  local kernel = ctx:kernel(("out %s x"):format(elementType), body, { header = data.header })
  return kernel(ctx:empty(elementType, shape))
end

---@param ctx any
---@param shape integer|integer[]
---@param salt integer
---@return any buffer
function data.hashes(ctx, shape, salt)
  return data.generate(ctx, "u32", shape, ("hashAt(i, %du)"):format(salt))
end

---@param ctx any
---@param shape integer|integer[]
---@param salt integer
---@return any buffer
function data.reals(ctx, shape, salt)
  return data.generate(ctx, "f32", shape, ("realAt(i, %du)"):format(salt))
end

---An output. Recycled memory may still hold an earlier case's right answer.
---@param ctx any
---@param elementType string
---@param shape integer|integer[]
---@return any buffer
function data.poisoned(ctx, elementType, shape)
  return ctx:empty(elementType, shape):fill(77)
end

return data
