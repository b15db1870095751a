-- Lists every public name, as { owner, name, value }. A field of an object has no value here.
local core = require "gpu.core"
local gpu = require "gpu"

return function()
  local owners = { gpu = gpu, layout = gpu.layout }
  for class, methods in pairs(core.classes) do
    owners[class] = methods
  end
  local names = {}
  for _, tables in ipairs { owners, core.fields } do
    for owner, members in pairs(tables) do
      -- A Task never leaves the library.
      for name, value in pairs(owner ~= "Task" and members or {}) do
        names[#names + 1] = { owner, name, tables == owners and value or nil }
      end
    end
  end
  return names
end
