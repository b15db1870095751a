-- Prints the module gpu.glsl: the text of each file named, by its path under shaders/.
io.write "return {\n"
for _, path in ipairs(arg) do
  local file = assert(io.open(path, "rb"))
  local text = assert(file:read "*a"):gsub("^\239\187\191", ""):gsub("\r\n", "\n")
  file:close()
  io.write(("[%q] = %q,\n"):format(path:match "^shaders/(.*)", text))
end
io.write "}\n"
assert(io.flush())
