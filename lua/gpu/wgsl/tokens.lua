-- Splits WGSL into words and marks, and refuses text that could crash wgpu's compiler.
local check = require "gpu.check"
local utf8 = require "gpu.utf8"

local tokens = {}

-- The compiler recurses on each of these, on a stack of a fixed size.
local MAX_OPERATORS, MAX_BRANCHES, MAX_DECLARATIONS = 2 ^ 12, 2 ^ 8, 2 ^ 14

---@param text string
---@param position integer
---@param format string
---@param ... any
local function refuse(text, position, format, ...)
  local _, breaks = text:sub(1, position - 1):gsub("\n", "")
  check.fail("compile", "wgsl:%d: " .. format, breaks + 1, ...)
end

---@param text string
local function checkEncoding(text)
  local position = text:find "[^\1-\127]"
  while position do
    local character = utf8.characterAt(text, position)
    if not character then
      refuse(text, position, "the byte %d is not UTF-8 text", text:byte(position))
    end
    position = text:find("[^\1-\127]", position + #character)
  end
end

---Comments nest.
---@param text string
---@param position integer of the opening mark
---@return integer after
local function skipComment(text, position)
  local depth = 0
  repeat
    local found = text:find("[/*][/*]", position) or #text + 1
    local mark = text:sub(found, found + 1)
    local change = mark == "/*" and 1 or mark == "*/" and -1 or 0
    depth, position = depth + change, found + (change == 0 and 1 or 2)
  until depth == 0 or position > #text
  return position
end

---Follows the tokens, and gives a function that tells what a token takes past its limit.
---@return fun(token: string): string?
local function watchDepth()
  -- Operators that an operand may lie under. Those of earlier arguments are not among them.
  local operators, starts, deepest = 0, {}, {}
  -- The `else` clauses that a statement lies under, by block.
  local branches, declarations, previous = { 0 }, 0, ""
  return function(token)
    local open, block = #starts, #branches
    if token == ";" or token == "{" or token == "}" then
      operators = 0
    elseif token == "(" or token == "[" then
      operators = operators + 1
      starts[open + 1], deepest[open + 1] = operators, operators
    elseif token == "," then
      deepest[open] = math.max(deepest[open] or 0, operators)
      operators = starts[open] or 0
    elseif open > 0 and (token == ")" or token == "]") then
      operators, starts[open] = math.max(operators, deepest[open]), nil
    elseif not tokens.isWord(token) then
      operators = operators + 1
    end

    if token == "else" then
      branches[block] = branches[block] + 1
    elseif token == "if" and previous ~= "else" then
      branches[block] = branches[block - 1] or 0
    elseif token == "{" then
      branches[block + 1] = branches[block]
    elseif token == "}" and block > 1 then
      branches[block] = nil
    end
    declarations = declarations + (#branches == 1 and (token == ";" or token == "}") and 1 or 0)
    previous = token

    return operators > MAX_OPERATORS and "an expression has more than 4096 operators"
      or branches[#branches] > MAX_BRANCHES and "a statement lies under more than 256 `else`"
      or declarations > MAX_DECLARATIONS and "the module has more than 16384 declarations"
      or nil
  end
end

---A name, a keyword or digits.
---@param token string
---@return boolean
function tokens.isWord(token)
  return token:find "^[0-9A-Za-z_\128-\255]" ~= nil
end

---Every mark is one character but `<<`, which unlike `>>` is never part of a type.
---@param text string
---@return string[]
function tokens.split(text)
  checkEncoding(text)
  text =
    text:gsub("\194\133", "\r"):gsub("\226\128[\168\169]", "\r"):gsub("\226\128[\142\143]", " ")
  local list, watch = {}, watchDepth()
  local position = text:find "[^ \t-\r]"
  while position do
    local pair = text:sub(position, position + 1)
    if pair == "//" then
      position = text:find("[\n-\r]", position) or #text + 1
    elseif pair == "/*" then
      position = skipComment(text, position)
    else
      local token = text:match("^[0-9A-Za-z_\128-\255]+", position)
        or pair == "<<" and pair
        or pair:sub(1, 1)
      local problem = watch(token)
      if problem then
        refuse(text, position, "%s", problem)
      end
      list[#list + 1], position = token, position + #token
    end
    position = text:find("[^ \t-\r]", position)
  end
  return list
end

return tokens
