-- The worst errors of the math functions over hard inputs, for the spec and for bench/accuracy.lua.
local gpu = require "gpu"

local accuracy = {}

-- By NumPy's names. Those of one operand ignore the second.
local FUNCTIONS = {
  {
    "divide",
    function(a, b)
      return a / b
    end,
  },
  {
    "power",
    function(a, b)
      return a ^ b
    end,
  },
  {
    "mod",
    function(a, b)
      return a % b
    end,
  },
  { "floor_divide", gpu.floorDivide },
  { "arctan2", gpu.atan2 },
}
for name in ("sqrt exp log log1p sin cos tan tanh"):gmatch "%S+" do
  table.insert(FUNCTIONS, {
    name,
    function(a)
      return gpu[name](a)
    end,
  })
end

-- Gives a list of { name, error, example }, with the error in ULP. It tries about 10 * `count`
-- inputs, and `runPython(source, folder)` must run Python in that folder and give what it prints.
function accuracy.measure(ctx, typeName, count, folder, runPython)
  local file = assert(io.open "spec/support/accuracy.py")
  local script = file:read "*a"
  file:close()
  runPython(script .. ("write_inputs(%q, %d)"):format(typeName, count), folder)
  local names = {}
  ctx:scope(function()
    local a, b = ctx:load(folder .. "/a.npy"), ctx:load(folder .. "/b.npy")
    for place, entry in ipairs(FUNCTIONS) do
      entry[2](a, b):save(("%s/%s.npy"):format(folder, entry[1]))
      names[place] = ("%q"):format(entry[1])
    end
  end)
  local report = runPython(script .. ("judge(%s)"):format(table.concat(names, ", ")), folder)
  local results = {}
  for name, worst, example in report:gmatch "(%S+) (%S+) ([^\n]*)" do
    results[#results + 1] = { name = name, error = tonumber(worst), example = example }
  end
  assert(#results == #FUNCTIONS, report)
  return results
end

return accuracy
