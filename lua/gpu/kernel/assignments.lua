-- GLSL can name no element of an `encoded` type, such as `bf16`, as the target of an assignment: in
-- memory it is an integer. So in a body, `t(j) += x` on such a buffer is rewritten as a call. Any
-- write that this misses is then to a function's result, which the compiler refuses.
local survey = require "gpu.kernel.survey"
local types = require "gpu.types"

local assignments = {}

local VERBS =
  { [""] = "set", ["+"] = "add", ["-"] = "subtract", ["*"] = "multiply", ["/"] = "divide" }

local WRITE = [[
$T gpu_$verb_$name(uint64_t gpu_address, $T gpu_given) {
  $T gpu_new = $value;
  $store
  return $load;
}
]]

---The functions that `rewrite` calls for one buffer, each of which takes an address and a value.
---@param name string
---@param t gpu.Type
---@param elements gpu.kernel.Elements
---@return string
function assignments.declare(name, t, elements)
  local words =
    { T = elements:seen(t), name = name, load = elements:load(t, "gpu_address", nil, true) }
  local functions = {}
  words.store = elements:store(t, "gpu_address", "gpu_new")
  for _, symbol in ipairs(types.info(t).fields and { "" } or { "", "+", "-", "*", "/" }) do
    words.verb = VERBS[symbol]
    words.value = (symbol == "" and "" or words.load .. symbol) .. "gpu_given"
    functions[#functions + 1] = WRITE:gsub("%$(%a+)", words)
  end
  return table.concat(functions)
end

---@param code string
---@param from integer
---@return integer after the expression that starts there
local function endOfValue(code, from)
  while true do
    local at = code:find("[][(),;]", from) or #code + 1
    from = code:match("^%b()()", at) or code:match("^%b[]()", at)
    if not from then
      return at
    end
  end
end

---Every line keeps its number.
---@param text string
---@param name string of a whole buffer
---@return string
function assignments.rewrite(text, name)
  local code, edits = survey.code(text), {}
  for first in code:gmatch("()%f[%w_]" .. name .. "%s*%(") do
    local at, symbol, after = code:match("^%s*%b()%s*()([-+*/]?)=()[^=]", first + #name)
    if at then
      local call = ("gpu_%s_%s(gpu_at_"):format(VERBS[symbol], name)
      local last = endOfValue(code, after)
      edits[#edits + 1] = { from = first, to = first, text = call }
      edits[#edits + 1] = { from = at, to = after, text = "," }
      edits[#edits + 1] = { from = last, to = last, text = ")" }
    end
  end
  table.sort(edits, function(a, b)
    return a.from < b.from
  end)
  local pieces, from = {}, 1
  for place, edit in ipairs(edits) do
    pieces[place], from = text:sub(from, edit.from - 1) .. edit.text, edit.to
  end
  return table.concat(pieces) .. text:sub(from)
end

return assignments
