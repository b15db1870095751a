-- Asks the driver to keep infinities, NaN and the sign of zero, which Vulkan lets it assume away.
-- GLSL can ask for only one width, so the requests are added to the SPIR-V.
local floats = {}

local HEADER_BYTES = 20
local OP_ENTRY_POINT, OP_EXECUTION_MODE, OP_CAPABILITY = 15, 16, 17
local CAPABILITY, MODE = 4466, 4461 -- SignedZeroInfNanPreserve

---Two halves of a word, or a word below 65,536.
---@param low integer
---@param high integer?
---@return string
local function word(low, high)
  return string.char(low % 256, math.floor(low / 256), high or 0, 0)
end

---@param spirv string a valid module with one entry point
---@param widths table<integer, boolean> those that the device can keep
---@return string
function floats.preserve(spirv, widths)
  local capability = word(OP_CAPABILITY, 2) .. word(CAPABILITY)
  local first, after, opcode = HEADER_BYTES + 1, HEADER_BYTES + 1, nil
  while opcode ~= OP_ENTRY_POINT do
    local low, high, words, moreWords = spirv:byte(after, after + 3)
    first, after, opcode = after, after + 4 * (words + 256 * moreWords), low + 256 * high
    if spirv:sub(first, after - 1) == capability then
      return spirv
    end
  end
  local entry, modes = spirv:sub(first + 8, first + 11), ""
  for _, width in ipairs { 16, 32, 64 } do
    if widths[width] then
      modes = modes .. word(OP_EXECUTION_MODE, 4) .. entry .. word(MODE) .. word(width)
    end
  end
  if modes == "" then
    return spirv
  end
  local header, head = spirv:sub(1, HEADER_BYTES), spirv:sub(HEADER_BYTES + 1, after - 1)
  return header .. capability .. head .. modes .. spirv:sub(after)
end

return floats
