-- Reads the text in which the compiler describes a module; csrc/compiler/reflect.h has its form.
local reflection = {}

---One line: a type, a struct's member, a constant, a variable or a demand on the device.
---@class gpu.shader.Node
---@field kind string
---@field id integer
---@field name string?
---@field operands integer[] of a constant or an execution mode
---@field members gpu.shader.Node[] of a struct
---@field [string] integer the line's other keys

---@class gpu.shader.Reflection
---@field nodes table<integer, gpu.shader.Node> by id
---@field lists table<string, gpu.shader.Node[]> by kind, in the module's order

---@param digits string
---@return string
local function unescape(digits)
  return string.char(tonumber(digits, 16))
end

local EMPTY_BY_DEFAULT = {
  __index = function(lists, kind)
    lists[kind] = {}
    return lists[kind]
  end,
}

---@param text string
---@return gpu.shader.Reflection
function reflection.parse(text)
  local nodes, lists = {}, setmetatable({}, EMPTY_BY_DEFAULT)
  for kind, rest in text:gmatch "\n(%a+)([^\n]*)" do
    local node = { kind = kind, operands = {}, members = kind == "struct" and {} or nil }
    for key, value in rest:gmatch " (%a+)=(%S*)" do
      if key == "operand" then
        table.insert(node.operands, tonumber(value))
      else
        node[key] = key == "name" and value:gsub("%%(%x%x)", unescape) or tonumber(value)
      end
    end
    if node.id then
      nodes[node.id] = node
    end
    table.insert(node.of and nodes[node.of].members or lists[kind], node)
  end
  return { nodes = nodes, lists = lists }
end

return reflection
