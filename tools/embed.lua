-- Prints the module gpu.glsl: the contents of each file named, by its path under shaders/.

-- SPIR-V is all escapes, since a loader that reads a file as text may change or stop at some bytes.
local function quote(path, contents)
  if path:find "%.spv$" then
    return '"' .. contents:gsub(".", function(byte)
      return "\\" .. byte:byte()
    end) .. '"'
  end
  return ("%q"):format((contents:gsub("^\239\187\191", ""):gsub("\r\n", "\n")))
end

io.write "return {\n"
for _, path in ipairs(arg) do
  local file = assert(io.open(path, "rb"))
  local text = assert(file:read "*a")
  file:close()
  io.write(("[%q] = %s,\n"):format(path:match "^shaders/(.*)", quote(path, text)))
end
io.write "}\n"
assert(io.flush())
