-- Graphs of elementwise operations: their types, and the GLSL that computes one element.
local check = require "gpu.check"
local core = require "gpu.core"
local promotion = require "gpu.types.promotion"
local types = require "gpu.types"

local expression = {}

---An operation on other nodes, or else an input: a buffer, a number, or a constant.
---@class gpu.array.Node
---@field kind gpu.array.Kind? an operation gets one from `resolve`
---@field name string? of an input, for messages
---@field constant any compiled in, if not nil
---@field operation gpu.array.Operation?
---@field operands gpu.array.Node[]?
---@field target gpu.Type? of `astype`
---@field operandTypes gpu.Type[]?
---@field glsl string?

local LETTERS = { "a", "b", "c" }

---Raises unless an operand is a buffer of scalars, a number or a boolean.
---@param value any
---@param name string
---@param owner string the call
---@return gpu.array.Kind
function expression.kindOf(value, name, owner)
  local t = core.typeOf(value)
  if t and types.info(t).kind ~= "scalar" then
    local format = "'%s' of %s must hold a scalar type, got %s; use field or reinterpret"
    check.fail("argument", format, name, owner, t.name)
  end
  local kind = t or promotion.weakKind(value)
  if not kind then
    check.refuse(("'%s' of %s"):format(name, owner), "a buffer or a number", value)
  end
  return kind --[[@as gpu.array.Kind]]
end

---@param operation gpu.array.Operation
---@param operandTypes gpu.Type[]
---@return string|false|nil
local function chooseGlsl(operation, operandTypes)
  local class = types.info(operandTypes[#operandTypes]).class
  if operation.mixed and operandTypes[1] ~= operandTypes[2] then
    return operation.mixed
  elseif operation[class] ~= nil then
    return operation[class]
  end
  return (class == "signed" or class == "unsigned") and operation.integer or operation.any
end

---Gives an operation's node its types and GLSL, from the present kinds of its operands.
---@param node gpu.array.Node
---@return gpu.array.Node node
function expression.resolve(node)
  local operation, kinds = assert(node.operation), {}
  for place, operand in ipairs(node.operands) do
    kinds[place] = operand.kind
  end
  local ruled, operandTypes = { operation[2](kinds, node.target) }, {}
  for place = 1, #kinds do
    operandTypes[place] = ruled[place + 1] or ruled[#ruled]
  end
  local glsl = chooseGlsl(operation, operandTypes)
  if not glsl then
    local name, t = operation.symbol or operation.name, operandTypes[1]
    check.fail("argument", "'%s' is not defined on %s, the type of its operands", name, t.name)
  end
  node.kind, node.operandTypes, node.glsl = ruled[1], operandTypes, glsl --[[@as string]]
  return node
end

---Narrow types are 32 bits wide in a body, so a result must be cut to what its type can hold.
---@param glsl string
---@param info gpu.types.Info
---@return string
local function narrow(glsl, info)
  if info.size >= 4 or info.class == "bool" then
    return glsl
  elseif info.class == "float" then
    return ("gpu_roundToHalf(%s)"):format(glsl)
  end
  return ("bitfieldExtract(%s, 0, %d)"):format(glsl, 8 * info.size)
end

---@param value string
---@param from gpu.types.Info a float
---@param to gpu.types.Info an integer
---@return string
local function saturate(value, from, to)
  local isSigned = to.class == "signed"
  local bits = 8 * to.size - (isSigned and 1 or 0)
  local words = { x = value, T = to.seen, F = from.seen, shift = 64 - bits }
  words.high, words.low = ("%.0f"):format(2 ^ bits), ("%.0f"):format(isSigned and -2 ^ bits or 0)
  words.least = isSigned and ("%s(~0ul << %d)"):format(to.seen, bits) or "0u"
  local glsl =
    "(isnan($x) ? $T(0) : $x >= $high.0 ? $T(~0ul >> $shift) : $x <= $low.0 ? $least : $T($x))"
  return (glsl:gsub("%$(%a+)", words))
end

---@param value string
---@param from gpu.types.Info
---@param to gpu.types.Info
---@return string
local function convert(value, from, to)
  if from == to then
    return value
  elseif to.class == "bool" then
    return ("(%s != %s(0))"):format(value, from.seen)
  elseif from.class == "float" and to.class ~= "float" then
    return saturate(value, from, to)
  elseif from.class == "float" and to.size == 2 then
    return narrow(value, to)
  elseif from.class == "signed" and from.size < 8 and to.size == 8 and to.class ~= "float" then
    -- Mesa 22 miscompiles a comparison of `int64_t(anInt)` with a constant.
    return ("%s(packInt2x32(ivec2(%s, %s >> 31)))"):format(to.seen, value, value)
  end
  return narrow(("%s(%s)"):format(to.seen, value), to)
end

local FROM_BITS = {
  f16 = "unpackHalf2x16(0x%su).x",
  f32 = "uintBitsToFloat(0x%su)",
  f64 = "uint64BitsToDouble(0x%sul)",
}

---Written as its bits, which are exact for every value and in every locale.
---@param value any
---@param t gpu.Type
---@return string
local function constant(value, t)
  local info = types.info(t)
  local digits = core.encode(t, value, "a constant"):reverse():gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end)
  local format = FROM_BITS[info.name] or narrow(info.seen .. "(0x%sul)", info)
  return format:format(digits)
end

---The file of shaders/array that has each function for floats.
local FLOAT_FILES = {
  divide = "math/divide",
  mod = "math/mod",
  floorDivide = "math/mod",
  pow = "math/pow",
  sqrt = "math/sqrt",
  exp = "math/exp",
  log = "math/log",
  log1p = "math/log",
  sin = "math/trig",
  cos = "math/trig",
  tan = "math/trig",
  atan2 = "math/atan2",
  tanh = "math/tanh",
  least = "float",
  most = "float",
  round = "float",
  roundToHalf = "float",
}

---@class gpu.array.Parameter
---@field name string
---@field type gpu.Type
---@field isBuffer boolean

---@class gpu.array.Program
---@field parameters gpu.array.Parameter[]
---@field inputs gpu.array.Node[] what each parameter stands for
---@field header string
---@field statements string
---@field results string[] the GLSL of each

---@class gpu.array.Writer
---@field parameters gpu.array.Parameter[]
---@field inputs gpu.array.Node[]
---@field includes table<string, true>
---@field lines string[]
---@field names table<gpu.array.Node|string, string> of nodes, and of numbers by name and type

---@param writer gpu.array.Writer
---@param glsl string
---@param info gpu.types.Info of the arguments of the functions that it calls
---@return string glsl
local function include(writer, glsl, info)
  for name in glsl:gmatch "gpu_(%w+)" do
    local file = (info.class == "float" or name == "roundToHalf") and FLOAT_FILES[name] or "integer"
    local text = ('#include "array/%s.glsl"\n'):format(file)
    if info.name == "f64" then
      text = "#define GPU_DOUBLE\n" .. text .. "#undef GPU_DOUBLE\n"
    end
    writer.includes[text] = true
  end
  return glsl
end

---A number becomes a parameter of each type that it is used in, so the host converts it.
---@param writer gpu.array.Writer
---@param node gpu.array.Node
---@param t gpu.Type
---@return string
local function use(writer, node, t)
  local names, isBuffer = writer.names, not promotion.isWeak(node.kind)
  local own = types.get(isBuffer and node.kind or node.kind == "boolean" and "bool" or t)
  local key = (isBuffer or node.constant ~= nil) and node or node.name .. " " .. own.name
  if node.constant ~= nil then
    names[key] = constant(node.constant, own)
  elseif not names[key] then
    names[key] = names[node] and node.name .. "_" .. own.name or node.name
    names[node] = names[key]
    table.insert(writer.parameters, { name = names[key], type = own, isBuffer = isBuffer })
    table.insert(writer.inputs, node)
  end
  return include(writer, convert(names[key], types.info(own), types.info(t)), types.info(own))
end

---`precise` keeps a driver from regrouping, so a fused result is the unfused one.
---@param writer gpu.array.Writer
---@param node gpu.array.Node
local function compute(writer, node)
  local operands = {}
  for place, operand in ipairs(node.operands) do
    operands[LETTERS[place]] = use(writer, operand, node.operandTypes[place])
  end
  local info, name = types.info(node.kind --[[@as gpu.Type]]), "t" .. #writer.lines
  include(writer, node.glsl, types.info(node.operandTypes[#node.operands]))
  include(writer, narrow("", info), info)
  local glsl = node.glsl:gsub("%$(%a)", operands)
  glsl = node.operation.wide and glsl or narrow(glsl, info)
  local qualifier = info.class == "float" and "precise " or ""
  table.insert(writer.lines, ("%s%s %s = %s;\n"):format(qualifier, info.seen, name, glsl))
  writer.names[node] = name
end

---@param nodes gpu.array.Node[] the operations to compute, each after its operands
---@param results gpu.array.Node[]
---@return gpu.array.Program
function expression.program(nodes, results)
  local writer, values = { parameters = {}, inputs = {}, includes = {}, lines = {}, names = {} }, {}
  for _, node in ipairs(nodes) do
    compute(writer, node)
  end
  for place, node in ipairs(results) do
    values[place] = use(writer, node, node.kind --[[@as gpu.Type]])
  end
  return {
    parameters = writer.parameters,
    inputs = writer.inputs,
    header = table.concat(check.sortedKeys(writer.includes)),
    statements = table.concat(writer.lines),
    results = values,
  }
end

---@param program gpu.array.Program
---@return string[]
local function declare(program)
  local declared = {}
  for place, parameter in ipairs(program.parameters) do
    local role = parameter.isBuffer and "in " or ""
    declared[place] = role .. parameter.type.name .. " " .. parameter.name
  end
  return declared
end

---@type table<string, gpu.reduction.Source>
local sources = setmetatable({}, { __mode = "v" })

---The program's one result, for a reduction. Equal programs share one while any of them holds it.
---@param program gpu.array.Program
---@param t gpu.Type the result's
---@return gpu.reduction.Source
function expression.source(program, t)
  local value, statements = program.results[1], program.statements
  local key = table.concat(declare(program), ", ") .. "\n" .. statements .. value
  local source = sources[key]
    or {
      parameters = program.parameters,
      header = program.header,
      statements = statements,
      value = value,
      type = t,
    }
  sources[key] = source
  return source
end

---A kernel that takes the program's parameters and then an `out` for each result. It is shared
---in the same way.
---@param ctx gpu.Context
---@param name string
---@param program gpu.array.Program
---@param outputs { name: string, type: gpu.Type }[]
---@return gpu.Kernel
function expression.kernel(ctx, name, program, outputs)
  local declared, body = declare(program), { program.statements }
  for place, output in ipairs(outputs) do
    table.insert(declared, ("out %s %s"):format(output.type.name, output.name))
    table.insert(body, ("%s = %s;\n"):format(output.name, program.results[place]))
  end
  local cache, parameters, text = core.cache(ctx), table.concat(declared, ", "), table.concat(body)
  cache.expressions = cache.expressions or setmetatable({}, { __mode = "v" })
  local key = table.concat({ name, parameters, text }, "\n")
  local kernel = cache.expressions[key]
  if not kernel then
    local options = { name = name, header = program.header, blind = true }
    kernel = core.require("gpu.kernel.body").library(ctx, parameters, text, options)
    cache.expressions[key] = kernel
  end
  return kernel
end

return expression
