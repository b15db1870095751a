-- What must be told from a body's text, before it can be compiled: the names that it uses, and
-- which of its accessors only read. csrc/compiler/facts.c finds the rest in the compiled code.
local survey = {}

---@param text string
---@return string
local function blank(text)
  return (text:gsub("[^\n]+", function(line)
    return (" "):rep(#line)
  end))
end

---The text with its comments blanked, so that positions stay.
---@param text string
---@return string
function survey.withoutComments(text)
  local pieces, from = {}, 1
  while true do
    local first, _, mark = text:find("/([/*])", from)
    if not first then
      break
    end
    local _, last = text:find(mark == "*" and "*/" or "\n", first + 2, true)
    pieces[#pieces + 1] = text:sub(from, first - 1) .. blank(text:sub(first, last))
    from = (last or #text) + 1
  end
  return table.concat(pieces) .. text:sub(from)
end

---The text with its directives blanked too.
---@param text string
---@return string
function survey.code(text)
  return (survey.withoutComments(text):gsub("\\\n", "  "):gsub("#[^\n]*", blank))
end

---@param text string
---@return table<string, true> words outside its comments
function survey.words(text)
  local words = {}
  for word in survey.withoutComments(text):gmatch "[A-Za-z_][A-Za-z0-9_]*" do
    words[word] = true
  end
  return words
end

-- GLSL's own functions with `out` parameters.
local WRITING = {
  modf = true,
  frexp = true,
  uaddCarry = true,
  usubBorrow = true,
  umulExtended = true,
  imulExtended = true,
}

---@class gpu.kernel.Bracket
---@field callee string? the name before it
---@field first integer? where that starts, if it is an accessor
---@field outer gpu.kernel.Bracket?

---Whether what follows an accessor and its members could make it a target. Brackets within
---brackets are not followed.
---@param code string
---@param after integer
---@param outer gpu.kernel.Bracket?
---@param callsWrite boolean
---@return boolean
local function mayBeWritten(code, after, outer, callsWrite)
  repeat
    local further = code:match("^%s*%.%s*[%w_]+()", after) or code:match("^%s*%[[^][]*%]()", after)
    after = further or after
  until not further
  local next = code:match("^%s*(..?.?)", after) or ""
  if next:find "^[,)]" and outer then
    local callee = outer.callee
    return callsWrite or not callee or WRITING[callee] or callee:find "^atomic" ~= nil
  end
  return next:find "^[-+*/%%&|^]?=[^=]" ~= nil
    or next:find "^[<>][<>]=" ~= nil
    or next:find "^[-+][-+]" ~= nil
    or next:find "^%[" ~= nil
end

---Renames each use of a writable buffer that can only be a read, from `name` to `gpu_get_name`. A
---bad read then gives zero even while other invocations' bad writes fill the sink.
---@param text string
---@param writable table<string, true>
---@param callsWrite boolean whether a function or macro of the user's may write to its arguments
---@return string
function survey.markReads(text, writable, callsWrite)
  local code, reads, open = survey.code(text), {}, nil
  local name, named, stepped, nameStepped = nil, nil, false, false
  for first, word, mark, after in code:gmatch "()([%w_]*)%s*([^%w_%s]?)()" do
    if word ~= "" then
      name, named, nameStepped, stepped = word, first, stepped, false
    end
    if mark == "(" then
      open = { callee = name, first = writable[name] and not nameStepped and named, outer = open }
    elseif mark == ")" and open then
      if open.first and not mayBeWritten(code, after, open.outer, callsWrite) then
        reads[#reads + 1] = open.first
      end
      open = open.outer
    end
    if mark ~= "" then
      name, stepped = nil, code:sub(after - 2, after - 1):find "^[-+][-+]$" ~= nil
    end
  end
  table.sort(reads)
  local pieces = {}
  for place = 1, #reads + 1 do
    pieces[place] = text:sub(reads[place - 1] or 1, (reads[place] or #text + 1) - 1)
  end
  return table.concat(pieces, "gpu_get_")
end

return survey
