-- The types of a shader's blocks as element types, with the shader's own offsets and padding.
local check = require "gpu.check"
local types = require "gpu.types"

local blocks = {}

local LETTERS = { float = "f", int = "i", uint = "u" }

-- The C core measures an element in 32 bits.
local MAX_BYTES = 2 ^ 31 - 1

---A shader's `bool` takes 32 bits, and a buffer reference is an address. Of the floats that name
---an encoding, only `bf16` is ever enabled.
---@param node gpu.shader.Node
---@return gpu.Type
function blocks.scalar(node)
  local letter = node.encoding and "bf" or LETTERS[node.kind]
  return types.get(letter and letter .. node.bits or node.kind == "bool" and "u32" or "u64")
end

---@param view gpu.shader.View
---@param bytes number
---@return integer
local function checkBytes(view, bytes)
  if bytes > MAX_BYTES then
    check.fail("unsupported", "%s: a block's fixed part takes 2 GiB or more", view.name)
  end
  return math.floor(bytes)
end

---Where the last byte of a value ends, without the padding after it.
---@param t gpu.Type
---@return integer
local function extentOf(t)
  local info = types.info(t)
  if info.kind == "array" then
    return (info.count - 1) * info.stride + extentOf(info.element --[[@as gpu.Type]])
  end
  local extent = info.fields and 0 or info.size
  for _, field in ipairs(info.fields or {}) do
    extent = math.max(extent, field.offset + extentOf(field.type))
  end
  return extent
end

---Offsets and strides are fixed when a shader is compiled, so a constant cannot move them.
---@param view gpu.shader.View
---@param t gpu.Type
---@param room number
local function checkRoom(view, t, room)
  if extentOf(t) > room then
    local message = "%s: with these constants, %s needs %d bytes where its block leaves it %d"
    check.fail("argument", message, view.name, t.name, extentOf(t), room)
  end
end

---@param view gpu.shader.View
---@param node gpu.shader.Node
---@param member gpu.shader.Node
---@return gpu.Type
local function matrixType(view, node, member)
  local column = view.nodes[node.element]
  local scalar, rows = blocks.scalar(view.nodes[column.element]), column.count
  local size, columns = scalar.size, node.count
  local shape = rows == columns and columns or columns .. "x" .. rows
  local name = types.info(scalar).prefix .. "mat" .. shape
  local stride = member.matrixStride or rows * size
  checkBytes(view, 4 * stride)
  local vector, step, span = blocks.type(view, node.element, member), stride, columns * stride
  if member.rowMajor then
    vector = types.array(scalar, rows, stride, (rows - 1) * stride + size)
    name, step, span = "row_major " .. name, size, rows * stride
  elseif stride == rows * size and types.find(name) then
    return types.get(name)
  end
  span = math.max(span, (columns - 1) * step + vector.size)
  return types.array(vector, columns, step, span, name)
end

---@param view gpu.shader.View
---@param node gpu.shader.Node
---@return gpu.Type
local function structType(view, node)
  local fields, size = {}, 0
  for place, member in ipairs(node.members) do
    if not blocks.isUnsized(view, member.type) then
      local t, offset = blocks.type(view, member.type, member), member.offset or 0
      local following = node.members[place + 1]
      if following and (following.offset or 0) > offset then
        checkRoom(view, t, following.offset - offset)
      end
      fields[#fields + 1] =
        { name = member.name or ("_" .. (place - 1)), type = t, offset = offset }
      size = checkBytes(view, math.max(size, offset + t.size))
    end
  end
  if size == 0 then
    check.fail("unsupported", "%s: a block holds a struct with no members", view.name)
  end
  return types.record(node.name or "struct", size, fields, true)
end

---@param view gpu.shader.View
---@param id integer
---@return boolean
function blocks.isUnsized(view, id)
  return view.nodes[id].kind == "array" and not view.nodes[id].length
end

---The type of a fixed-size part of a block.
---@param view gpu.shader.View
---@param id integer
---@param member gpu.shader.Node? the member that it is or lies in, which lays out a matrix
---@return gpu.Type
function blocks.type(view, id, member)
  local node = view.nodes[id]
  if node.kind == "vector" then
    return types.vector(blocks.scalar(view.nodes[node.element]), node.count)
  elseif node.kind == "matrix" then
    return matrixType(view, node, member --[[@as gpu.shader.Node]])
  elseif node.kind == "struct" then
    view.structs[id] = view.structs[id] or structType(view, node)
    return view.structs[id]
  elseif node.kind == "array" then
    local element, count = blocks.type(view, node.element, member), view.length(node)
    local stride = node.stride or element.size
    checkRoom(view, element, stride)
    local size = checkBytes(view, (count - 1.0) * stride + math.max(stride, element.size))
    return types.array(element, count, stride, size)
  end
  return blocks.scalar(node)
end

---A type with padding after it, so that a buffer of it has an array's stride.
---@param t gpu.Type
---@param size integer
---@return gpu.Type
local function padded(t, size)
  local info = types.info(t)
  if size <= info.size then
    return t
  elseif info.fields then
    return types.record(info.name, size, info.fields, true)
  end
  local name = ("%s padded to %d bytes"):format(info.name, size)
  return types.array(info.element or t, info.count or 1, info.stride, size, name)
end

---@param variable gpu.shader.Node?
---@param block gpu.shader.Node
---@param qualifier "readonly"|"writeonly"
---@return boolean
local function isDeclared(variable, block, qualifier)
  local everywhere = true
  for _, member in ipairs(block.members) do
    everywhere = everywhere and member[qualifier] ~= nil
  end
  return everywhere or variable ~= nil and variable[qualifier] ~= nil
end

---What a storage block or a buffer reference asks of a buffer. Only a block that is one array has a
---stride: no element type describes a header and an array together.
---@param view gpu.shader.View
---@param block gpu.shader.Node a struct
---@param variable gpu.shader.Node?
---@return gpu.core.Parameter parameter with no name or role yet
---@return gpu.Type element
function blocks.buffer(view, block, variable)
  local parameter = {
    reads = not isDeclared(variable, block, "writeonly"),
    writes = not isDeclared(variable, block, "readonly")
      or variable ~= nil and variable.written == 1,
  }
  local last = block.members[#block.members]
  local array = last and view.nodes[last.type]
  local unsized = last and blocks.isUnsized(view, last.type)
  local onlyArray = #block.members == 1 and array.kind == "array" and (last.offset or 0) == 0
  if unsized and #block.members > 1 then
    blocks.type(view, block.id)
  end
  parameter.minimumBytes = unsized and (last.offset or 0) or extentOf(blocks.type(view, block.id))
  if not unsized and not onlyArray then
    return parameter, blocks.type(view, block.id)
  end
  local element = blocks.type(view, array.element, last)
  local stride = checkBytes(view, array.stride or element.size)
  checkRoom(view, element, stride)
  if onlyArray then
    parameter.stride, parameter.scalar = stride, types.onlyScalar(element)
  end
  return parameter, padded(element, stride)
end

return blocks
