-- The worst errors of the math functions over hard inputs, for the spec and for bench/accuracy.lua.
local gpu = require "gpu"
local operations = require "gpu.array.operations"

local accuracy = {}

-- The functions of one operand, and of two.
accuracy.UNARY = "sqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan asin acos atan "
  .. "sinh cosh tanh asinh acosh atanh erf sigmoid"
accuracy.BINARY = "atan2 hypot logaddexp"
-- These are cheap enough for the other specs to try them too.
local OTHERS = "divide pow remainder floorDivide nextafter copysign trunc sign"

-- Gives a list of { name, error, example }, with the error in ULP. It tries about 12 * `count`
-- inputs, and `runPython(source, folder)` must run Python in that folder and give what it prints.
function accuracy.measure(ctx, typeName, count, folder, runPython)
  local file = assert(io.open "spec/support/accuracy.py")
  local script = file:read "*a"
  file:close()
  runPython(script .. ("write_inputs(%q, %d)"):format(typeName, count), folder)
  local names = {}
  ctx:scope(function()
    local a, b = ctx:load(folder .. "/a.npy"), ctx:load(folder .. "/b.npy")
    for name in table.concat({ OTHERS, accuracy.BINARY, accuracy.UNARY }, " "):gmatch "%S+" do
      local second = select(2, operations[name][1]:gsub("%S+", "")) == 2 and b or nil
      gpu[name](a, second):save(("%s/%s.npy"):format(folder, name))
      names[#names + 1] = ("%q"):format(name)
    end
  end)
  local report = runPython(script .. ("judge(%s)"):format(table.concat(names, ", ")), folder)
  local results = {}
  for name, worst, example in report:gmatch "(%S+) (%S+) ([^\n]*)" do
    results[#results + 1] = { name = name, error = tonumber(worst), example = example }
  end
  assert(#results == #names, report)
  return results
end

return accuracy
