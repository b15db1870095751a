-- Reads the declarations of a WGSL module, since wgpu-native tells nothing of one. It checks no
-- syntax: given a module that is not valid, it ends, with any result or error.
local declarations = {}

---@alias gpu.wgsl.Phrase string[] the tokens of an expression or a type

---@class gpu.wgsl.Declaration
---@field keyword string "struct", "alias", "const", "override", "var" or "fn"
---@field name string
---@field attributes table<string, gpu.wgsl.Phrase[]> the arguments of each
---@field type gpu.wgsl.Phrase?
---@field value gpu.wgsl.Phrase? what follows `=`, or a function's body
---@field space string? of a variable
---@field access string?
---@field members gpu.wgsl.Declaration[]?

---@class gpu.wgsl.Module
---@field list gpu.wgsl.Declaration[]
---@field named table<string, gpu.wgsl.Declaration>

---@class gpu.wgsl.Reader
---@field tokens string[]
---@field place integer of the next token
local Reader = {}
Reader.__index = Reader

---@param tokens string[]
---@return gpu.wgsl.Reader
function declarations.reader(tokens)
  return setmetatable({ tokens = tokens, place = 1 }, Reader)
end

---@return string?
function Reader:peek()
  return self.tokens[self.place]
end

---@return string
function Reader:take()
  self.place = self.place + 1
  return self.tokens[self.place - 1] or ""
end

---@param token string
---@return boolean taken
function Reader:accept(token)
  return self:peek() == token and self:take() ~= nil
end

local BRACKETS = { ["("] = 1, ["["] = 1, ["{"] = 1, [")"] = -1, ["]"] = -1, ["}"] = -1 }
local ANGLES = { ["<"] = 1, [">"] = -1 }

---The tokens before the first of some marks that stands outside all brackets.
---@param marks string
---@param isType boolean? whether `<` and `>` are brackets too, outside the others
---@return gpu.wgsl.Phrase
function Reader:upTo(marks, isType)
  local phrase, depth, angles = {}, 0, 0
  for token in self.peek, self do
    if depth == 0 and angles == 0 and marks:find(token, 1, true) then
      break
    end
    self:take()
    depth = depth + (BRACKETS[token] or 0)
    angles = angles + (isType and depth == 0 and ANGLES[token] or 0)
    phrase[#phrase + 1] = token
  end
  return phrase
end

---A list in brackets, if one comes next.
---@param opening "("|"<"
---@return gpu.wgsl.Phrase[]
function Reader:arguments(opening)
  local list, closing = {}, opening == "(" and ")" or ">"
  local present = self:accept(opening)
  while present and self:peek() and not self:accept(closing) do
    list[#list + 1] = self:upTo("," .. closing, opening == "<")
    self:accept ","
  end
  return list
end

---@return table<string, gpu.wgsl.Phrase[]>
function Reader:attributes()
  local attributes = {}
  while self:accept "@" do
    local name = self:take()
    attributes[name] = self:arguments "("
  end
  return attributes
end

---@return gpu.wgsl.Declaration[]
function Reader:members()
  local members = {}
  self:accept "{"
  while self:peek() and not self:accept "}" do
    local member = { attributes = self:attributes() }
    member.name = self:take()
    member.type = self:accept ":" and self:upTo(",}", true) or nil
    members[#members + 1] = member
    self:accept ","
  end
  return members
end

local ENDS_IN_SEMICOLON = { alias = true, const = true, override = true, var = true }

---Gives nothing for a directive or an assertion.
---@return gpu.wgsl.Declaration?
function Reader:declaration()
  local found = { attributes = self:attributes() }
  found.keyword = self:take()
  if found.keyword == "struct" then
    found.name = self:take()
    found.members = self:members()
  elseif found.keyword == "fn" then
    found.name = self:take()
    self:upTo "{"
    self:take()
    found.value = self:upTo "}"
    self:take()
  elseif ENDS_IN_SEMICOLON[found.keyword] then
    local template = self:arguments "<"
    found.space, found.access = (template[1] or {})[1], (template[2] or {})[1]
    found.name = self:take()
    found.type = self:accept ":" and self:upTo("=;", true) or nil
    found.value = self:accept "=" and self:upTo ";" or nil
  elseif found.keyword ~= ";" then
    self:upTo ";"
  end
  return found.name and found
end

---@param tokens string[]
---@return gpu.wgsl.Module
function declarations.read(tokens)
  local reader, module = declarations.reader(tokens), { list = {}, named = {} }
  while reader:peek() do
    local found = reader:declaration()
    if found then
      module.list[#module.list + 1], module.named[found.name] = found, found
    end
  end
  return module
end

---The functions and variables that an entry point names, itself or through its calls. A local name
---that hides one counts as a use of it.
---@param module gpu.wgsl.Module
---@param entry gpu.wgsl.Declaration
---@return table<gpu.wgsl.Declaration, true>
function declarations.usedBy(module, entry)
  local used, waiting = { [entry] = true }, { entry }
  while #waiting > 0 do
    local body = table.remove(waiting).value
    for place, token in ipairs(body) do
      local named = body[place - 1] ~= "." and module.named[token]
      if named and not used[named] then
        used[named] = true
        waiting[#waiting + 1] = named.keyword == "fn" and named or nil
      end
    end
  end
  return used
end

return declarations
