-- Specialization constants: the values that a caller sets, and the sizes that follow from them.
local blocks = require "gpu.shader.blocks"
local check = require "gpu.check"
local core = require "gpu.core"

local specialization = {}

local TRUE, COMPOSITE, SPEC_TRUE, SPEC_COMPOSITE, SPEC_OPERATION = 41, 44, 48, 51, 52
local VECTOR_SHUFFLE, COMPOSITE_EXTRACT, SELECT = 79, 81, 169

-- An integer is held as a signed float, which is exact but for the ends of the 64-bit range.
local EXACT = 2 ^ 53

---@param value number
---@param bits integer
---@return number
local function unsigned(value, bits)
  return value % 2 ^ bits
end

---@param value number
---@param bits integer
---@return number
local function signed(value, bits)
  local half = 2 ^ (bits - 1)
  return (value >= -half and value < half) and value or (value + half) % (2 * half) - half
end

---@param keep fun(sum: number): boolean whether the sum of two bits gives a 1
---@return fun(a: number, b: number, bits: integer): number
local function bitwise(keep)
  return function(a, b, bits)
    local result = 0
    for bit = 0, bits - 1 do
      local sum = math.floor(a / 2 ^ bit) % 2 + math.floor(b / 2 ^ bit) % 2
      result = result + (keep(sum) and (bit == bits - 1 and -1 or 1) * 2 ^ bit or 0)
    end
    return result
  end
end

-- In halves, since the product of two 32-bit numbers does not fit a double.
local function multiply(a, b, bits)
  return bits > 32 and a * b or a * math.floor(b / 65536) % 65536 * 65536 + a * (b % 65536)
end

-- By SPIR-V's opcode. A true second entry reads the operands as unsigned.
-- stylua: ignore
local OPERATIONS = {
  [113] = { function(a) return a end, true }, -- UConvert
  [114] = { function(a) return a end }, -- SConvert
  [126] = { function(a) return -a end },
  [128] = { function(a, b) return a + b end },
  [130] = { function(a, b) return a - b end },
  [132] = { multiply },
  [134] = { function(a, b) return (a - a % b) / b end, true },
  [135] = { function(a, b) return (a - math.fmod(a, b)) / b end },
  [137] = { function(a, b) return a % b end, true },
  [138] = { function(a, b) return math.fmod(a, b) end },
  [139] = { function(a, b) return a % b end },
  [164] = { function(a, b) return a == b end },
  [165] = { function(a, b) return a ~= b end },
  [166] = { function(a, b) return a ~= 0 or b ~= 0 end },
  [167] = { function(a, b) return a ~= 0 and b ~= 0 end },
  [168] = { function(a) return a == 0 end },
  [170] = { function(a, b) return a == b end },
  [171] = { function(a, b) return a ~= b end },
  [172] = { function(a, b) return a > b end, true },
  [173] = { function(a, b) return a > b end },
  [174] = { function(a, b) return a >= b end, true },
  [175] = { function(a, b) return a >= b end },
  [176] = { function(a, b) return a < b end, true },
  [177] = { function(a, b) return a < b end },
  [178] = { function(a, b) return a <= b end, true },
  [179] = { function(a, b) return a <= b end },
  [194] = { function(a, b) return math.floor(a / 2 ^ b) end, true },
  [195] = { function(a, b) return math.floor(a / 2 ^ b) end },
  [196] = { function(a, b, bits) return bits > 32 and a * 2 ^ b or a * 2 ^ b % 2 ^ bits end },
  [197] = { bitwise(function(sum) return sum > 0 end) },
  [198] = { bitwise(function(sum) return sum == 1 end) },
  [199] = { bitwise(function(sum) return sum == 2 end) },
  [200] = { function(a) return -1 - a end },
}

---@param bytes string little-endian
---@return integer[] words
local function wordsOf(bytes)
  local words = { 0, 0 }
  for place = #bytes, 1, -1 do
    local word = place > 4 and 2 or 1
    words[word] = words[word] * 256 + bytes:byte(place)
  end
  return words
end

---@param reflection gpu.shader.Reflection
---@param key any
---@param name string
---@return gpu.shader.Node
local function findConstant(reflection, key, name)
  local known = {}
  for _, node in ipairs(reflection.lists.constant) do
    if node.specId and (key == node.specId or key == node.name) then
      return node
    elseif node.specId then
      known[node.name and ("%s (%d)"):format(node.name, node.specId) or tostring(node.specId)] =
        true
    end
  end
  local list = next(known) and table.concat(check.sortedKeys(known), ", ") or "none"
  local message = "%s has no specialization constant %s; it has %s"
  return check.fail("argument", message, name, check.describe(key), list) --[[@as any]]
end

---Checks the constants that a caller gives by name or id.
---@param reflection gpu.shader.Reflection
---@param given table?
---@param name string
---@return { id: integer, type: gpu.Type, value: any }[] list by rising id
---@return table<integer, string> bytes by id
function specialization.choose(reflection, given, name)
  local list, bytes = {}, {}
  for key, value in pairs(given or {}) do
    local node = findConstant(reflection, key, name)
    local label, scalar = "constant " .. check.describe(key), reflection.nodes[node.type]
    if bytes[node.specId] then
      check.fail("argument", "constant %d is given both by name and by id", node.specId)
    elseif scalar.kind == "bool" then
      value = ({ [false] = 0, [true] = 1, [0] = 0, [1] = 1 })[value]
        or check.refuse(label, "a boolean", value)
    end
    local constant = { id = node.specId, type = blocks.scalar(scalar), value = value }
    list[#list + 1], bytes[node.specId] = constant, core.encode(constant.type, value, label)
  end
  table.sort(list, function(a, b)
    return a.id < b.id
  end)
  return list, bytes
end

---A function that gives the value of an integer or boolean constant, or a list for a composite.
---@param reflection gpu.shader.Reflection
---@param bytes table<integer, string> from `choose`
---@param name string
---@return fun(id: integer): any
function specialization.evaluator(reflection, bytes, name)
  local nodes, values = reflection.nodes, {}
  local evaluate

  local function refuse()
    check.fail("unsupported", "%s: a size depends on a constant that cannot be worked out", name)
  end

  local function bitsOf(id)
    local declared = nodes[nodes[id].type]
    return (nodes[declared.element] or declared).bits or 32
  end

  local function apply(node, a, b)
    if b and type(b) ~= type(a) then
      refuse()
    elseif type(a) == "table" then
      local results = {}
      for place, part in ipairs(a) do
        results[place] = apply(node, part, b and (b[place] or refuse()))
      end
      return results
    end
    local operation, bits = OPERATIONS[node.operands[1]], bitsOf(node.operands[2])
    if operation[2] then
      a, b = unsigned(a, bits), b and unsigned(b, bits)
    end
    local result = operation[1](a, b, bits)
    result = result == true and 1 or result or 0
    if result ~= result or math.abs(result) == math.huge then
      check.fail("argument", "%s: with these constants, a size divides by zero", name)
    elseif math.max(math.abs(a), math.abs(b or 0), math.abs(result)) > EXACT then
      refuse()
    end
    return signed(result + 0.0, bitsOf(node.id))
  end

  local function operate(node)
    local operands = node.operands
    local opcode, first = operands[1], evaluate(operands[2])
    if opcode == COMPOSITE_EXTRACT then
      for place = 3, #operands do
        first = type(first) == "table" and first[operands[place] + 1] or refuse()
      end
      return first
    elseif opcode == VECTOR_SHUFFLE and type(first) == "table" then
      local second, results = evaluate(operands[3]), {}
      for place = 4, #operands do
        results[place - 3] = first[operands[place] + 1]
          or type(second) == "table" and second[operands[place] + 1 - #first]
          or refuse()
      end
      return results
    elseif opcode == SELECT and type(first) == "number" then
      return evaluate(operands[first ~= 0 and 3 or 4])
    end
    local second = operands[3] and evaluate(operands[3])
    return OPERATIONS[opcode] and apply(node, first, second) or refuse()
  end

  local function compute(node)
    if node.opcode == SPEC_OPERATION then
      return operate(node)
    elseif node.opcode == COMPOSITE or node.opcode == SPEC_COMPOSITE then
      local parts = {}
      for place, id in ipairs(node.operands) do
        parts[place] = evaluate(id)
      end
      return parts
    end
    local given = bytes[node.specId]
    local words = given and wordsOf(given) or node.operands
    local low = words[1] or (node.opcode == TRUE or node.opcode == SPEC_TRUE) and 1 or 0
    return signed(signed(words[2] or 0, 32) * 2 ^ 32 + low, bitsOf(node.id))
  end

  function evaluate(id)
    local node = nodes[id]
    values[id] = values[id] or node and node.kind == "constant" and compute(node) or refuse()
    return values[id]
  end
  return evaluate
end

return specialization
