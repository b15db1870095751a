-- Refuses macros that would swamp the preprocessor, which has no limits of its own: forty lines
-- that each double the last one fill any memory. It estimates without expanding, and so cannot see
-- a macro whose name is pasted together or passed as an argument.
local check = require "gpu.check"

local macros = {}

local MAX_TOKENS = 2 ^ 24
local MAX_CONDITION_TOKENS = 2 ^ 16
local MAX_DEPTH = 256

---@class gpu.shader.Cost
---@field tokens number once expanded, without the arguments
---@field depth integer how deep macros nest in it
---@field uses number[] how many times each argument is written out

---@class gpu.shader.Macros
---@field name string the shader's
---@field definitions table<string, string[]> all that follows each macro's name, in each `#define`
---@field costs table<string, gpu.shader.Cost>

---@param text string
---@return string
local function withoutComments(text)
  local pieces, position = {}, 1
  text = text:gsub("\\\n", "")
  while true do
    local start = text:find("/[/*]", position)
    pieces[#pieces + 1] = text:sub(position, (start or 0) - 1)
    if not start then
      return table.concat(pieces, " ")
    elseif text:sub(start + 1, start + 1) == "/" then
      position = text:find("\n", start, true) or #text + 1
    else
      position = (text:find("*/", start + 2, true) or #text) + 2
    end
  end
end

local measure

---The worst of a macro's definitions. Inside itself it costs nothing, as it is not expanded there.
---@param state gpu.shader.Macros
---@param name string
---@param depth integer
---@return gpu.shader.Cost
local function costOf(state, name, depth)
  if not state.costs[name] then
    state.costs[name] = { tokens = 0, depth = 0, uses = {} }
    local worst = { tokens = 0, depth = 0, uses = {} }
    for _, definition in ipairs(state.definitions[name]) do
      local list, body = definition:match "^%(([^)]*)%)(.*)"
      local parameters, count = {}, 0
      for parameter in (list or ""):gmatch "[%w_]+" do
        count = count + 1
        parameters[parameter] = count
      end
      measure(state, body or definition, parameters, depth, worst)
    end
    state.costs[name] = worst
  end
  return state.costs[name]
end

---@param state gpu.shader.Macros
---@param depth integer
local function checkDepth(state, depth)
  if depth > MAX_DEPTH then
    check.fail("compile", "%s: its macros nest more than %d deep", state.name, MAX_DEPTH)
  end
end

---Raises `worst` to the cost of a text.
---@param state gpu.shader.Macros
---@param text string
---@param parameters table<string, integer>
---@param depth integer how many macros are being measured around it
---@param worst gpu.shader.Cost
---@return gpu.shader.Cost worst
function measure(state, text, parameters, depth, worst)
  checkDepth(state, depth)
  local tokens, uses, copies, nesting, calls, callee = 0.0, {}, 1.0, 0, {}, nil
  for word, mark in text:gmatch "([%w_]*)%s*([^%w_%s]?)" do
    tokens = tokens + copies * ((word == "" and 0 or 1) + #mark)
    if parameters[word] then
      uses[parameters[word]] = (uses[parameters[word]] or 0) + copies
    elseif state.definitions[word] then
      callee = costOf(state, word, depth + 1)
      tokens = tokens + copies * callee.tokens
      worst.depth = math.max(worst.depth, nesting + callee.depth + 1)
      checkDepth(state, worst.depth)
    end
    local call = calls[#calls]
    if mark == "(" then
      call = callee and { uses = callee.uses, copies = copies, place = 0 } or false
      calls[#calls + 1], nesting = call, nesting + (call and 1 or 0)
    elseif mark == ")" then
      if table.remove(calls) then
        copies, nesting = call.copies, nesting - 1
      end
    end
    if call and (mark == "(" or mark == ",") then
      call.place = call.place + 1
      copies = math.min(call.copies * math.max(1, call.uses[call.place] or 1), MAX_TOKENS)
    end
    callee = nil
  end
  worst.tokens = math.max(worst.tokens, tokens)
  for place, count in pairs(uses) do
    worst.uses[place] = math.max(worst.uses[place] or 0, count)
  end
  return worst
end

---@param state gpu.shader.Macros
---@param text string
---@param limit number
---@param subject string
local function checkTokens(state, text, limit, subject)
  if measure(state, text, {}, 0, { tokens = 0, depth = 0, uses = {} }).tokens > limit then
    check.fail("compile", "%s: %s to more than %d tokens", state.name, subject, limit)
  end
end

---@param sources gpu.compiler.Source[]
function macros.check(sources)
  local state = { name = sources[1].name, definitions = {}, costs = {} }
  local code, conditions = {}, {}
  local function takeDirective(keyword, rest)
    local name, definition = rest:match "^%s*([%w_]+)(.*)"
    if keyword == "define" and name then
      state.definitions[name] = state.definitions[name] or {}
      table.insert(state.definitions[name], definition)
    elseif keyword == "if" or keyword == "elif" or keyword == "line" then
      conditions[#conditions + 1] = rest
    end
    return ""
  end
  for place, source in ipairs(sources) do
    local text = "\n" .. withoutComments(source.text)
    code[place] = text:gsub("\n[ \t\v\f]*#[ \t\v\f]*(%a*)([^\n]*)", takeDirective)
  end
  for _, condition in ipairs(conditions) do
    checkTokens(state, condition, MAX_CONDITION_TOKENS, "a directive expands")
  end
  if next(state.definitions) then
    checkTokens(state, table.concat(code), MAX_TOKENS, "its macros expand")
  end
end

return macros
