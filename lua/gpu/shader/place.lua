-- Finds the tokens that a compiler's error is about. glslang names only a line, so the source is
-- compiled once more with each token of that line on a line of its own.
local sources = require "gpu.shader.sources"

local place = {}

---@class gpu.shader.Token
---@field text string
---@field first integer
---@field last integer

---One line of a text, as tokens.
---@class gpu.shader.Line
---@field text string the whole text
---@field first integer
---@field last integer
---@field tokens gpu.shader.Token[] with the last before the line at 0, if there is one
---@field following gpu.shader.Token? the first after the line

-- Each is tried in turn, and the last fits anything.
local TOKENS = {
  "^%.?%d[%d.]*[eE][-+]%w*",
  "^%.?%d[%w_.]*",
  "^[A-Za-z_][A-Za-z0-9_]*",
  '^"[^"\n]*"',
  "^[\128-\255]+",
  "^<<=?",
  "^>>=?",
  "^[-+*/%%&|^<>=!~]=",
  "^([-+&|^])%1",
  "^.",
}

local NESTING = { [")"] = 1, ["("] = -1 }

---@param text string
---@param first integer
---@param last integer
---@return gpu.shader.Line
local function readLine(text, first, last)
  local line, at =
    { text = text, first = first, last = last, tokens = {} }, sources.skipBlanks(text, 1)
  while at and not line.following do
    local stop
    for _, pattern in ipairs(TOKENS) do
      stop = stop or select(2, text:find(pattern, at))
    end
    local token = { text = text:sub(at, stop), first = at, last = stop }
    if token.text == "#" and (at < first or at > last) then
      stop = text:find("\n", at, true) or #text
    elseif at > last then
      line.following = token
    else
      line.tokens[at < first and 0 or #line.tokens + 1] = token
    end
    at = sources.skipBlanks(text, stop + 1)
  end
  return line
end

---The line that the compiler knows by a name and a number, which `#line` may have given it.
---@param source { name: string, text: string }
---@param name string
---@param number integer
---@return gpu.shader.Line?
function place.line(source, name, number)
  local current, count, first, last = source.name, 1, nil, nil
  for start, text in (source.text .. "\n"):gmatch "()([^\n]*)\n" do
    local given, rest = text:match "^%s*#%s*line%s+(%d+)(.*)"
    if not given and current == name and count == number then
      first, last = start, start + #text - 1
      -- The library puts such lines first, and then gives their numbers again to the user's own.
      if not (text == "" or text:find "^#define " or text:find "^#version ") then
        break
      end
    end
    current = given and rest:match '"(.*)"' or current
    count = given and tonumber(given) or count + 1
  end
  return first and readLine(source.text, first --[[@as integer]], last --[[@as integer]])
end

---The whole text, with the line's nth token moved n lines down.
---@param line gpu.shader.Line
---@return string? text nothing for a directive, which must stay on one line
function place.spread(line)
  local text, pieces, from = line.text, {}, 1
  local continues = line.first > 2 and text:sub(line.first - 2, line.first - 2) == "\\"
  if continues or not line.tokens[1] or line.tokens[1].text == "#" then
    return nil
  end
  for index, token in ipairs(line.tokens) do
    pieces[index], from = text:sub(from, token.first - 1), token.first
  end
  return table.concat(pieces, "\n") .. "\n" .. text:sub(from)
end

---@param tokens gpu.shader.Token[]
---@param text string?
---@param from integer
---@param to integer
---@return integer[] indices
function place.occurrences(tokens, text, from, to)
  local found = {}
  for index = from, to do
    found[#found + 1] = tokens[index].text == text and index or nil
  end
  return found
end

---The library renames tokens before it compiles a body, and in a few lines adds some.
---@param compiled gpu.shader.Token[]
---@param written gpu.shader.Token[]
---@param index integer in the first
---@return integer? index in the second
function place.asWritten(compiled, written, index)
  if #compiled == #written then
    return index
  end
  local text = compiled[index].text
  local all = place.occurrences(written, text, 1, #written)
  local isAlike = #all == #place.occurrences(compiled, text, 1, #compiled)
  return isAlike and all[#place.occurrences(compiled, text, 1, index)] or nil
end

---glslang reports a mistake in a call, or in a macro's arguments, at the closing parenthesis.
---@param tokens gpu.shader.Token[]
---@param closing integer
---@return integer first of the call, or of the part of it that is on this line
function place.startOfCall(tokens, closing)
  local depth = 0
  for index = closing, 2, -1 do
    depth = depth + (NESTING[tokens[index].text] or 0)
    if depth == 0 then
      return tokens[index - 1].text:find "^[%a_]" and index - 1 or index
    end
  end
  return 1
end

return place
