-- The block that carries a body's arguments. csrc/runtime/variant.h packs the same members in the
-- same order.
local Elements = require "gpu.kernel.elements"
local types = require "gpu.types"

local arguments = {}

local HEADER_BYTES, DRAW_BYTES = 16, 16

---A parameter, as one variant has it. The strings are GLSL.
---@class gpu.kernel.Operand
---@field parameter gpu.kernel.Parameter
---@field place integer from 0
---@field type gpu.Type
---@field mode "value"|"dense"|"single"|"strided"
---@field value string? as the body sees it
---@field address string?
---@field dims string[] of a whole buffer
---@field mayBeEmpty boolean? whether only the device knows that a buffer with an edge is not
---@field counter string? the address of its length, if the body appends to it
---@field strides string[] in bytes, if it is strided

---@class gpu.kernel.Arguments
---@field declaration string
---@field count string the number of invocations that have an element
---@field dims string[] of the walked axes
---@field operands gpu.kernel.Operand[]

---Adds a member, and gives GLSL for it and its offset.
---@alias gpu.kernel.AddMember fun(glsl: string, size: integer, align: integer?): string, integer

---@param add gpu.kernel.AddMember
---@param count integer
---@param wide boolean?
---@return string[]
local function addNumbers(add, count, wide)
  local names = {}
  for axis = 1, count do
    names[axis] = wide and add("uint64_t", 8) or add("uint", 4)
  end
  return names
end

---A length that lies on the device comes as its address.
---@param add gpu.kernel.AddMember
---@param elements gpu.kernel.Elements
---@return string
local function addLength(add, elements)
  return elements:load(types.get "u32", add("uint64_t", 8), 4)
end

---Narrow scalars come widened to 32 bits, and a bool as a `uint`.
---@param add gpu.kernel.AddMember
---@param elements gpu.kernel.Elements
---@param t gpu.Type
---@return string
local function addValue(add, elements, t)
  local info = types.info(t)
  if info.seen == info.stored then
    local member, offset = add(elements:stored(t), info.size, math.max(info.alignment, 4))
    -- A struct with narrow members is always among the arguments that are spilled to memory.
    local address = ("uint64_t(gpu_push.gpu_rest) + %dul"):format(offset)
    return info.encoded and elements:load(t, address) or member
  end
  local carrier = assert(Elements.boolCarrier(info.seen) or info.seen)
  return ("%s(%s)"):format(info.seen, (add(carrier, 4 * (info.count or 1), 4)))
end

local PUSH = [[
layout(push_constant, scalar) uniform gpu_Push {
  gpu_FaultRecord gpu_record;
  uint gpu_pipeline, gpu_count;
%s%s
} gpu_push;]]

local SPILLED = [[
layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer gpu_Spilled {
%s
};
]]

---@param description gpu.kernel.Body
---@param variant gpu.core.Variant
---@param elements gpu.kernel.Elements
---@return gpu.kernel.Arguments
function arguments.declare(description, variant, elements)
  local draw = description.draws and "  uint64_t gpu_sequence, gpu_base;\n" or ""
  local header = HEADER_BYTES + (description.draws and DRAW_BYTES or 0)
  local members, offset = {}, variant.spills and 0 or header
  local function add(glsl, size, alignment)
    offset = offset + -offset % (alignment or size)
    members[#members + 1] = ("  layout(offset = %d) %s gpu_m%d;"):format(offset, glsl, offset)
    offset = offset + size
    local start = offset - size
    return ("gpu_push.%sgpu_m%d"):format(variant.spills and "gpu_rest." or "", start), start
  end

  local length = variant.counted and addLength(add, elements)
  local count = length and length .. " * gpu_push.gpu_count" or "gpu_push.gpu_count"
  local result = { count = count, operands = {} }
  result.dims = addNumbers(add, variant.rank)
  result.dims[1] = result.dims[1] and (length or result.dims[1])
  for place, parameter in ipairs(description.parameters) do
    local mode, t = variant.modes[place], variant.types[place]
    local operand = { parameter = parameter, place = place - 1, type = t, mode = mode }
    if mode == "value" then
      operand.value = addValue(add, elements, t)
    else
      local rank = parameter.role == "whole" and parameter.rank or variant.rank
      operand.address = add("uint64_t", 8)
      operand.dims = addNumbers(add, parameter.role == "whole" and rank or 0)
      if variant.countedWholes[place] then
        operand.dims[1], operand.mayBeEmpty = addLength(add, elements), true
      end
      operand.counter = parameter.appends and add("uint64_t", 8) or nil
      operand.strides = addNumbers(add, mode == "strided" and rank or 0, variant.wide)
    end
    result.operands[place] = operand
  end

  local list = table.concat(members, "\n")
  result.declaration = variant.spills
      and SPILLED:format(list) .. PUSH:format(draw, "  gpu_Spilled gpu_rest;")
    or PUSH:format(draw, list)
  return result
end

---The address of the element at some `uint` coordinates, or if it is dense, at a position.
---@param operand gpu.kernel.Operand
---@param position string
---@param coordinates string[]
---@return string
function arguments.address(operand, position, coordinates)
  if operand.mode == "single" then
    return operand.address
  elseif operand.mode == "dense" then
    return ("%s + uint64_t(%s) * %dul"):format(operand.address, position, operand.type.size)
  end
  local terms = {}
  for axis, stride in ipairs(operand.strides) do
    terms[axis] = ("%s * %s"):format(coordinates[axis], stride)
  end
  return ("%s + uint64_t(%s)"):format(operand.address, table.concat(terms, " + "))
end

return arguments
