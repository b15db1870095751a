-- Adds to a compiler's message: it quotes the line of the first error, and points at the place.
-- Later errors often follow from the first, and are only listed.
local check = require "gpu.check"
local core = require "gpu.core"
local hints = require "gpu.shader.hints"
local place = require "gpu.shader.place"

local messages = {}

-- So many bytes of a long line are shown before the place, and from it on.
local BEFORE, AFTER = 60, 40

---A terminal gives Chinese, Japanese, Korean and emoji two columns, and a combining accent none.
---@param text string in UTF-8
---@return integer
local function columns(text)
  local _, wide = text:gsub("[\227-\237\240]", "")
  return #text:gsub("[\128-\191\204]", "") + wide
end

---Two lines: that of the text in which a span starts, and marks under the span.
---@param text string
---@param first integer
---@param last integer? nothing to leave out the marks
---@return string
local function quote(text, first, last)
  local head = text:sub(math.max(first - BEFORE - 1, 1), first - 1):match "[^\n]*$"
  local tail = text:sub(first, first + AFTER + BEFORE):match "^[^\n]*"
  local room = AFTER + math.max(BEFORE - #head, 0)
  head = #head > BEFORE and "..." .. head:gsub("^.[\128-\191]*", "") or head:gsub("^[ \t]+", "")
  tail = #tail > room and tail:sub(1, room):gsub("[\192-\255][\128-\191]*$", "") .. "..." or tail
  -- A tab's width is up to whatever shows the message.
  local shown = "\n    " .. (head .. tail):gsub("[\1-\31\127]", " ")
  if not last then
    return shown
  end
  local width = columns(tail:sub(1, last - first + 1))
  return ("%s\n    %s^%s"):format(shown, (" "):rep(columns(head)), ("~"):rep(width - 1))
end

---@param message string
---@return string? name of the first error's source
---@return integer number of its line
---@return string words
local function firstError(message)
  local name, number, words = message:match "^([^\n]-):(%d+): error: ([^\n]*)"
  return name, math.floor(tonumber(number) or 0), words
end

---A compile that has failed.
---@class gpu.shader.Failure
---@field ctx gpu.Context
---@field sources gpu.compiler.Source[]
---@field newJob fun(compiler: table, sources: gpu.compiler.Source[]): gpu.compiler.Job
---@field written table<string, string>? the user's texts by name, if the sources are made of them

---@param failure gpu.shader.Failure
---@param sources gpu.compiler.Source[] in place of its own
---@return string message
local function compileAgain(failure, sources)
  local compiler = core.require "gpu.compiler"
  local job = failure.newJob(compiler, sources)
  local task = core.newTask(failure.ctx, job)
  core.finishTask(task)
  task:close()
  local spirv, message = compiler.results(job)
  return not spirv and message or ""
end

---@param failure gpu.shader.Failure
---@param holder integer the source that has the line
---@param line gpu.shader.Line
---@param message string
---@return integer? index of the token at which the compiler stops, or 0 for what follows the text
local function askCompiler(failure, holder, line, message)
  local sources, source = check.copy(failure.sources), check.copy(failure.sources[holder])
  sources[holder], source.text = source, place.spread(line)
  local name, number, words = firstError(message)
  local newName, newNumber, newWords =
    firstError(source.text and compileAgain(failure, sources) or "")
  local index = newNumber - number
  return newName == name and newWords == words and index >= 0 and index <= #line.tokens and index
    or nil
end

---@param line gpu.shader.Line
---@param index integer? what `askCompiler` gave
---@param words string
---@return gpu.shader.Mistake?
local function narrow(line, index, words)
  local tokens, named = line.tokens, words:match "^'([^']+)'"
  local from, to = index or 1, index or #tokens
  if index == 0 then
    return { words = words, line = line, from = #tokens + 1, to = #tokens + 1 }
  elseif index and tokens[index].text == ")" and not words:find "unexpected RIGHT_PAREN" then
    from = place.startOfCall(tokens, index)
  elseif index and index > 1 and tokens[index - 1].text == named and named:find "^[%a_]" then
    -- It has looked one token further, to see whether a macro of that name is called.
    from, to = index - 1, index - 1
  end
  local found = place.occurrences(tokens, named, from, to)
  if #found == 1 or found[1] and words:find "undeclared" then
    from, to = found[1], found[1]
  elseif not index then
    return nil
  end
  return { words = words, line = line, from = from, to = to }
end

---@param failure gpu.shader.Failure
---@param message string
---@return gpu.shader.Line? line of the first error, as the user wrote it
---@return gpu.shader.Mistake? mistake if its place in that line is known
local function locate(failure, message)
  local name, number, words = firstError(message)
  if not name then
    return nil
  end
  for holder, source in ipairs(failure.sources) do
    local compiled = place.line(source, name, number)
    if compiled then
      local line = compiled --[[@as gpu.shader.Line?]]
      if failure.written then
        line = place.line({ name = name, text = failure.written[name] or "" }, name, number)
      end
      if not (line and next(line.tokens)) then
        return nil
      end
      local index = not line.tokens[1] and 0 or askCompiler(failure, holder, compiled, message)
      if index and index > 0 then
        index = place.asWritten(compiled.tokens, line.tokens, index)
      end
      return line, narrow(line, index, words)
    end
  end
end

---Puts a hint in place of all that the compiler says of the first error's line.
---@param message string
---@param hint string
---@param linesUp integer from that line to the hint's
---@return string
local function withHint(message, hint, linesUp)
  local name, number = firstError(message)
  local lines = { ("%s:%d: error: %s"):format(name, number - linesUp, hint) }
  for line in message:gmatch "[^\n]+" do
    local otherName, otherNumber = firstError(line)
    local isOther = otherName and (otherName ~= name or otherNumber ~= number)
    lines[#lines + 1] = isOther and not line:find "syntax error" and line or nil
  end
  return table.concat(lines, "\n")
end

---@param message string the compiler's
---@param failure gpu.shader.Failure? nothing if the source is not text
---@param explain (fun(message: string): string)? rewords the message, unless there is a hint
---@return string
function messages.annotate(message, failure, explain)
  local line, mistake, hint, token
  if failure then
    line, mistake = locate(failure, message)
  end
  if failure and mistake then
    hint, token = hints.find(mistake, failure.sources)
  end
  local quoted = line and quote(line.text, line.first) or ""
  if line and hint and token then
    local _, linesUp = line.text:sub(token.first, line.first - 1):gsub("\n", "")
    message, quoted = withHint(message, hint, linesUp), quote(line.text, token.first, token.last)
  else
    message = explain and explain(message) or message
    if line and mistake then
      local first, last = line.tokens[mistake.from], line.tokens[math.min(mistake.to, #line.tokens)]
      quoted = quote(line.text, first and first.first or last.last + 1, last.last)
    end
  end
  local head, rest = message:gsub("error: '' : +", "error: "):match "^([^\n]*)(.*)$"
  return head .. quoted .. rest
end

return messages
