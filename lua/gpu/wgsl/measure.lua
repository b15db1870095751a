-- The values of a WGSL module's integer expressions, and the memory layouts of its types.
local check = require "gpu.check"
local declarations = require "gpu.wgsl.declarations"
local types = require "gpu.types"

---@class gpu.wgsl.Layout
---@field size number with one element of an array that has no length
---@field alignment number
---@field stride number? of an array, or of a struct's only member
---@field unsized boolean? it is, or ends in, an array that has no length
---@field extent number? of a struct: where its last member ends

---@class gpu.wgsl.Measure
---@field module gpu.wgsl.Module
---@field known table<gpu.wgsl.Declaration, any> each one's value or layout
---@field depth integer
local Measure = {}
Measure.__index = Measure

local MAX_DEPTH = 128
-- WGSL has these of our scalars under the same names, and a `bool` of its own.
local SCALAR_BYTES = { bool = 4 }
for name in ("f16 f32 f64 i32 i64 u32 u64"):gmatch "%S+" do
  SCALAR_BYTES[name] = types.get(name).size
end
local SUFFIXES = { f = "f32", h = "f16", i = "i32", u = "u32" }

local function same(value)
  return value
end
local FUNCTIONS = { i32 = same, u32 = same, min = math.min, max = math.max }

---@param a number
---@param b number
---@return number
local function quotient(a, b)
  return (a - math.fmod(a, b)) / b
end

---@param a number
---@param b number
---@param mark string
---@return number
local function apply(a, b, mark)
  return mark == "+" and a + b
    or mark == "-" and a - b
    or mark == "*" and a * b
    or mark == "/" and quotient(a, b)
    or mark == "%" and math.fmod(a, b)
    or math.floor(a * 2 ^ (mark == "<<" and b or -b))
end
local PRECEDENCE = { ["<<"] = 1, [">"] = 1, ["+"] = 2, ["-"] = 2, ["*"] = 3, ["/"] = 3, ["%"] = 3 }

---@param phrase gpu.wgsl.Phrase
local function refuse(phrase)
  local message = "the wgpu provider cannot work out the size that `%s` gives; write it as a number"
  check.fail("unsupported", message, table.concat(phrase, " ", 1, math.min(#phrase, 40)))
end

---Bounds the recursion of `work`.
---@generic T
---@param work fun(self: gpu.wgsl.Measure, subject: any): T
---@param subject any
---@return T
function Measure:descend(work, subject)
  self.depth = self.depth + 1
  if self.depth > MAX_DEPTH then
    check.fail("compile", "wgsl: types and constants nest more than %d deep", MAX_DEPTH)
  end
  local result = work(self, subject)
  self.depth = self.depth - 1
  return result
end

---@param reader gpu.wgsl.Reader
---@return number
function Measure:operand(reader)
  local token = reader:peek() == "(" and "u32" or reader:take()
  local named = self.module.named[token]
  if token == "-" then
    return -self:descend(self.operand, reader)
  elseif named and named.keyword == "override" and not named.value then
    check.fail("compile", "wgsl: the override %s has no value", token)
  elseif named and named.value then
    self.known[named] = self.known[named] or self:integer(named.value)
    return self.known[named]
  elseif FUNCTIONS[token] then
    local arguments = reader:arguments "("
    local value = self:integer(arguments[1] or { "0" })
    return FUNCTIONS[token](value, arguments[2] and self:integer(arguments[2]))
  end
  local digits = token:match "^(0[xX]%x+)l?[iu]?$" or token:match "^(%d+)l?[iu]?$"
  return 1.0 * (tonumber(digits or "") or refuse(reader.tokens))
end

---@param reader gpu.wgsl.Reader
---@param weakest integer the least precedence to take
---@return number
function Measure:expression(reader, weakest)
  local value = self:operand(reader)
  while (PRECEDENCE[reader:peek()] or 0) >= weakest do
    local mark = reader:take()
    if mark == ">" and not reader:accept ">" then
      refuse(reader.tokens)
    end
    value = apply(value, self:expression(reader, PRECEDENCE[mark] + 1), mark)
  end
  return value
end

---@param phrase gpu.wgsl.Phrase
---@return number
local function integerOf(self, phrase)
  local reader = declarations.reader(phrase)
  local value = self:expression(reader, 1)
  -- What passes 32 bits may have wrapped.
  if reader:peek() or value ~= value or math.abs(value) >= 2 ^ 32 then
    refuse(phrase)
  end
  return value
end

---@param phrase gpu.wgsl.Phrase
---@return number
function Measure:integer(phrase)
  return self:descend(integerOf, phrase)
end

---@param bytes number
---@param alignment number
---@return number
local function alignUp(bytes, alignment)
  return bytes + -bytes % alignment
end

---@param members gpu.wgsl.Declaration[]
---@return gpu.wgsl.Layout
function Measure:struct(members)
  local struct = { extent = 0, alignment = 1 }
  for _, member in ipairs(members) do
    local own, given = self:layout(member.type), member.attributes
    local alignment = given.align and self:integer(given.align[1]) or own.alignment
    local size = given.size and self:integer(given.size[1]) or own.size
    struct.extent = alignUp(struct.extent, alignment) + size
    struct.alignment = math.max(struct.alignment, alignment)
    struct.stride, struct.unsized = #members == 1 and own.stride or nil, own.unsized
  end
  struct.size = alignUp(struct.extent, struct.alignment)
  return struct
end

---@param phrase gpu.wgsl.Phrase
---@return gpu.wgsl.Layout
local function layoutOf(self, phrase)
  local reader = declarations.reader(phrase)
  local name = reader:take()
  local named, arguments = self.module.named[name], reader:arguments "<"
  if named then
    self.known[named] = self.known[named]
      or named.members and self:struct(named.members)
      or self:layout(named.value)
    return self.known[named]
  elseif SCALAR_BYTES[name] then
    return { size = SCALAR_BYTES[name], alignment = SCALAR_BYTES[name] }
  end
  local element = self:layout(arguments[1] or { SUFFIXES[name:match "%d(%l)$"] or refuse(phrase) })
  if name == "array" then
    local stride = alignUp(element.size, element.alignment)
    local size = stride * (arguments[2] and self:integer(arguments[2]) or 1)
    return { size = size, alignment = element.alignment, stride = stride, unsized = #arguments < 2 }
  elseif name == "atomic" then
    return element
  end
  local rows = tonumber(name:match "^vec(%d)" or name:match "^mat%dx(%d)" or refuse(phrase))
  local alignment, columns = element.size * (rows == 2 and 2 or 4), name:match "^mat(%d)"
  local size = columns and tonumber(columns) * alignment or rows * element.size
  return { size = size, alignment = alignment }
end

---@param phrase gpu.wgsl.Phrase
---@return gpu.wgsl.Layout
function Measure:layout(phrase)
  return self:descend(layoutOf, phrase)
end

---@param module gpu.wgsl.Module
---@return gpu.wgsl.Measure
return function(module)
  return setmetatable({ module = module, known = {}, depth = 0 }, Measure)
end
