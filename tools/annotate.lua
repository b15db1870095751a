-- Prints lua/gpu/meta/elementwise.lua, from the rows of lua/gpu/array/operations.lua.
local operations, lines = dofile "lua/gpu/array/operations.lua", {}
for name, operation in pairs(operations) do
  local operands = operation[1]:gsub("%S+", "%0: gpu.Operand,")
  local line = "---@field %s fun(%s options: gpu.OutOptions?): gpu.Buffer %s\n"
  lines[#lines + 1] = not operation.isInternal and line:format(name, operands, operation[3]) or nil
end
table.sort(lines)
io.write [[
---@meta
-- The elementwise functions, for editors. `make format` writes this file with tools/annotate.lua.

---@class gpu.Elementwise
]]
io.write(table.concat(lines))
