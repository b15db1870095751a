-- Prints the C of csrc/static/embedded.h for the Lua files that are named after the build folder.
local entries = {}
io.write '#include "static/embedded.h"\n'
for place = 2, #arg do
  local path = arg[place]
  local file = assert(io.open(path, "rb"))
  local source = assert(file:read "*a")
  file:close()
  -- An error blames the first caller whose chunk name lies outside the library's folder, so all
  -- embedded chunks get names under gpu/.
  local name = path:match "^lua/(gpu/.*)" or path:sub(#arg[1] + 2)
  local module = name:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local bytes = source:gsub(".", function(character)
    return character:byte() .. (character == "\n" and ",\n" or ",")
  end)
  io.write(("static const unsigned char FILE_%d[] = {%s};\n"):format(place, bytes))
  entries[place - 1] = ('{"%s", "@%s", FILE_%d, %d},\n'):format(module, name, place, #source)
end
io.write("const Embedded EMBEDDED[] = {\n", table.concat(entries), "{0}};\n")
assert(io.flush())
