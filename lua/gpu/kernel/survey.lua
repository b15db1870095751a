-- What can be told of a body from its text. Each guess errs on the side that only costs speed.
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

---@param code string with no comments
---@return string
local function withoutDirectives(code)
  return (code:gsub("\\\n", "  "):gsub("#[^\n]*", blank))
end

---@param code string
---@return table<string, true>
function survey.words(code)
  local words = {}
  for word in code:gmatch "[A-Za-z_][A-Za-z0-9_]*" do
    words[word] = true
  end
  return words
end

---Whether a header declares a variable, which several elements of one invocation would share.
---A macro that assigns may be one that does.
---@param header string with no comments
---@return boolean
local function hasVariables(header)
  for directive in header:gsub("\\\n", "  "):gmatch "#%s*define[^\n]*" do
    if directive:find "[^=!<>]=[^=]" then
      return true
    end
  end
  local depth = 0
  for text, mark in (withoutDirectives(header) .. ";"):gmatch "([^{};]*)([{};])" do
    local statement = depth == 0 and text or ""
    depth = depth + (mark == "{" and 1 or mark == "}" and -1 or 0)
    local first = statement:match "%S+"
    local isFunction = not statement:find "=" and statement:reverse():match "%S" == ")"
    if first and first ~= "const" and first ~= "struct" and not isFunction then
      return true
    end
  end
  return false
end

---Whether it calls a barrier, which every invocation of a workgroup must reach.
---@param code string with no comments
---@return boolean
function survey.cooperates(code)
  return code:find "%f[%w_]barrier%s*%(%s*%)" ~= nil
    or code:find "#%s*define%s+[%w_]+%s+barrier%f[^%w_]" ~= nil
    or code:find "%f[%w_]controlBarrier%s*%(" ~= nil
end

---Whether anything but a number may stand in square brackets.
---@param code string with no comments
---@return boolean
function survey.computesIndices(code)
  return code:gsub("%[%d+u?%]", ""):find "%[[^]]" ~= nil
end

local TELLING = { "for", "while", "barrier", "shared", "spirv_instruction" }

---Whether it would work the same if an invocation ran several elements in turn.
---@param words table<string, true> of the body, the header and its includes
---@param header string those of them that are not the body, with no comments
---@return boolean
function survey.isBlind(words, header)
  for _, word in ipairs(TELLING) do
    if words[word] then
      return false
    end
  end
  for word in pairs(words) do
    if word:find "^gl_" or word:find "^subgroup" or word:find "Barrier" then
      return false
    end
  end
  return not header:find("##", 1, true) and not hasVariables(header)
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
  local code, reads, open = withoutDirectives(survey.withoutComments(text)), {}, nil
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
