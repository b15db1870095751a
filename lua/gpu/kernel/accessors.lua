-- How a body indexes whole buffers: `t(j)` is a macro over a function that checks the indices.
--
-- A bad index is only noted in private variables, and is reported once, when the invocation ends.
-- Its address is that of a sink or of zeros. An `in` buffer's function gives the value, so nothing
-- can be stored through it. A writable one's gives the address. If its type is `encoded` it has
-- both, and assignments.lua says where each is used.
local arguments = require "gpu.kernel.arguments"
local types = require "gpu.types"

local accessors = {}

local ZEROS_OFFSET = 65536
-- So much of the sink is cleared before a bad index reaches it, for `+=` and atomics to read.
local CLEARED_BYTES = 64

local STATE = [[
uint gpu_faulty = 0u; // the parameter's place, from 1
int64_t gpu_badIndex[%d] = {};
]]

local INDEX = [[
int64_t gpu_index(int gpu_given) { return int64_t(gpu_given); }
int64_t gpu_index(uint gpu_given) { return int64_t(uint64_t(gpu_given)); }
int64_t gpu_index(int64_t gpu_given) { return gpu_given; }
int64_t gpu_index(uint64_t gpu_given) { return int64_t(gpu_given); }
]]

---Joins `pattern` for each axis, with # as its number from 0 and @ as its length.
---@param operand gpu.kernel.Operand
---@param pattern string
---@param separator string
---@return string
local function eachAxis(operand, pattern, separator)
  local parts = {}
  for axis, dim in ipairs(operand.dims) do
    parts[axis] = pattern:gsub("[#@]", { ["#"] = tostring(axis - 1), ["@"] = dim })
  end
  return table.concat(parts, separator)
end

---@param operand gpu.kernel.Operand
---@return string
local function addressOf(operand)
  local coordinates, position = {}, nil
  for axis, dim in ipairs(operand.dims) do
    coordinates[axis] = ("uint(gpu_i%d)"):format(axis - 1)
    position = position and ("(%s) * %s + %s"):format(position, dim, coordinates[axis])
      or coordinates[axis]
  end
  return arguments.address(operand, position, coordinates)
end

local CHECK = [[
bool gpu_inside%d(%s) {
  bool gpu_good = %s;
  if (!gpu_good && gpu_faulty == 0u) { gpu_faulty = %du; %s }
  return gpu_good;
}
]]

---@param operand gpu.kernel.Operand
---@param elements gpu.kernel.Elements
---@return string
local function clearSink(operand, elements)
  local stores = {}
  for offset = 0, math.min(operand.type.size, CLEARED_BYTES) - 1, 16 do
    local address = ("gpu_sink + %dul"):format(offset)
    stores[#stores + 1] = elements:store(types.get "uvec4", address, "uvec4(0u)", 16)
  end
  return table.concat(stores, " ")
end

-- Current lavapipe runs some code that no invocation reaches, with 0 for what a branch would have
-- set, and there it still loads from an address that is the same for all. So an address is chosen
-- without a branch, and falls back on the fault record's.
local LOCATE = [[
uint64_t gpu_locate%d(%s, bool gpu_writes) {
  bool gpu_good = %s;
  uint64_t gpu_address = %s, gpu_record = uint64_t(gpu_push.gpu_record), gpu_away = 0ul;
  if (!gpu_good) {
    uint64_t gpu_sink = gpu_push.gpu_record.gpu_sink;
    gpu_away = gpu_sink - gpu_record + (gpu_writes ? 0ul : %dul);
    if (gpu_writes) { %s }
  }
  gpu_record += gpu_away;
  return gpu_good ? gpu_address : gpu_record;
}
]]

local READ = [[
%s gpu_read%d(%s) {
  uint64_t gpu_address = gpu_locate%d(%s, false);
  return %s;
}
]]

---@param operand gpu.kernel.Operand
---@param elements gpu.kernel.Elements
---@param checked boolean
---@return string functions
---@return string macros
local function declareOne(operand, elements, checked)
  local place, t, name = operand.place, operand.type, operand.parameter.name
  local formals, inside, functions = eachAxis(operand, "int64_t gpu_i#", ", "), "true", ""
  if checked then
    local good = eachAxis(operand, "uint64_t(gpu_i#) < uint64_t(@)", " && ")
    local note = eachAxis(operand, "gpu_badIndex[#] = gpu_i#;", " ")
    functions = CHECK:format(place, formals, good, place + 1, note)
    inside = ("gpu_inside%d(%s)"):format(place, eachAxis(operand, "gpu_i#", ", "))
  end

  local shape = "#define %s_shape (int[%d](%s))\n"
  shape = shape:format(name, #operand.dims, eachAxis(operand, "int(@)", ", "))
  local macro = "#define %s(" .. eachAxis(operand, "gpu_i#", ", ") .. ") %s\n"
  local indices = eachAxis(operand, "gpu_index(gpu_i#)", ", ")
  local macros = operand.parameter.namesShape and shape or ""
  local clear = operand.parameter.writes and clearSink(operand, elements) or ""
  functions = functions
    .. LOCATE:format(place, formals, inside, addressOf(operand), ZEROS_OFFSET, clear)
  local writes = operand.parameter.writes
  local function define(prefix, text)
    macros = macros .. macro:format(prefix .. name, text)
  end
  local function locate(isWrite)
    return ("gpu_locate%d(%s, %s)"):format(place, indices, tostring(isWrite))
  end
  if writes and not types.info(t).encoded then
    define("", elements:at(t, locate(true), true))
    define("gpu_get_", elements:at(t, locate(false), true))
    return functions, macros
  end
  local actuals, read = eachAxis(operand, "gpu_i#", ", "), ("gpu_read%d(%s)"):format(place, indices)
  local load = elements:load(t, "gpu_address", nil, writes)
  functions = functions .. READ:format(elements:seen(t), place, formals, place, actuals, load)
  define("", read)
  if writes then
    define("gpu_get_", read)
    define("gpu_address_", locate(true))
    define("gpu_stored_", elements:at(t, locate(true), true))
  end
  return functions, macros
end

local REPORT = [[
void gpu_reportIndex(gpu_FaultRecord gpu_record, uint gpu_kernel) {
  if (gpu_faulty == 0u || !gpu_claimFault(gpu_record)) return;
  uint gpu_rank = 0u;
%s
  gpu_finishFault(gpu_record, gpu_kernel, gpu_faulty - 1u, gpu_rank);
}
]]

---@param operands gpu.kernel.Operand[]
---@param elements gpu.kernel.Elements
---@param checked boolean
---@return string functions with `gpu_reportIndex`, if it is checked
---@return string macros
function accessors.declare(operands, elements, checked)
  local functions, macros, cases, rank = {}, {}, {}, 0
  for _, operand in ipairs(operands) do
    if operand.parameter.role == "whole" then
      local place = #functions + 1
      functions[place], macros[place] = declareOne(operand, elements, checked)
      local fill = "gpu_record.gpu_index[#] = gpu_badIndex[#]; gpu_record.gpu_shape[#] = @;"
      local case = "  if (gpu_faulty == %du) { gpu_rank = %du; %s }"
      cases[place] = case:format(operand.place + 1, #operand.dims, eachAxis(operand, fill, " "))
      rank = math.max(rank, #operand.dims)
    end
  end
  local shared = checked and STATE:format(rank) .. REPORT:format(table.concat(cases, "\n")) or ""
  return (rank > 0 and INDEX or "") .. shared .. table.concat(functions), table.concat(macros)
end

return accessors
