-- Gathers results beside NumPy's expressions for them, and compares all in one run of Python.
local arrays = require "spec.support.arrays"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

local comparison = {}

local TOLERANCES = { f16 = 2 ^ -9, f32 = 2 ^ -19, f64 = 2 ^ -46 }

-- Calls `fn(expect)`. `expect(case, ...)` takes a case of `numpy.answers` and our results for it.
-- Expressions also have `floats(x)`, which is `x` as doubles, and `asMean(x, y)`, which is `y` in
-- the type of the mean of `x`.
function comparison.run(fn, definitions)
  local cases, results = {}, {}
  fn(function(case, ...)
    cases[#cases + 1], results[#cases + 1] = case, { ... }
  end)
  assert(#cases > 0)
  local python = [[
def floats(x): return x.astype("f8")
def asMean(x, y): return np.asarray(y).astype(x.dtype if x.dtype.kind == "f" else "f8")
]]
  for place, answer in ipairs(numpy.answers(cases, python .. (definitions or ""))) do
    local label = ("case %d, %s of %s"):format(place, cases[place][1], tostring(cases[place].x))
    local answers = type(answer) == "table" and answer or { answer }
    helper.same(#answers, #results[place], "the number of results of " .. label)
    for at, result in ipairs(results[place]) do
      numpy.same(answers[at], result, label, TOLERANCES[result.type.name])
    end
  end
end

-- Every type with GPU_TEST_THOROUGH, and else the ones that are named.
function comparison.types(...)
  return os.getenv "GPU_TEST_THOROUGH" and arrays.TYPES or { ... }
end

local edges = {}

-- The hard values of a type: its ends, both zeros, infinities and NaN.
function comparison.edges(name)
  if not edges[name] then
    local cases = {}
    for place, own in ipairs(arrays.TYPES) do
      cases[place] = { "edges(name)", name = own }
    end
    for place, answer in ipairs(numpy.answers(cases, arrays.DEFINITIONS)) do
      edges[arrays.TYPES[place]] = answer:toBytes()
    end
  end
  return helper.context():buffer(name, edges[name])
end

-- `count` integers below `limit`.
function comparison.indices(random, name, count, limit)
  local list = helper.sequence(count, function()
    return random(0, limit - 1)
  end)
  return helper.context():buffer(name, list)
end

-- A view of the first `length` elements, whose length is on the device.
function comparison.counted(x, length)
  return x:counted(x.context:buffer("u32", { length }))
end

return comparison
