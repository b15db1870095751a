-- Gives `bf16` and complex numbers to the function of each row of gpu.exports, so that a new one
-- cannot misread them unnoticed. The reference is the same call in `f32`, which other specs check.
local calls = require "spec.support.calls"
local check = require "gpu.check"
local exports = require "gpu.exports"
local frame = require "gpu.op.frame"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local operations = require "gpu.array.operations"
local primitives = require "spec.support.primitives"

local function setOf(names)
  local set = {}
  for name in names:gmatch "%S+" do
    set[name] = true
  end
  return set
end

-- Their rows do not tell that they need real numbers.
local NEEDS_REAL = setOf "sort argsort argsortBy mask filter arange linspace random"
local NO_DATA = setOf "argminByKey permutation"
-- Their values depend on the type's precision, or are unspecified.
local ONLY_TYPE = setOf "nextafter random emptyLike"
-- Each call compiles a shader or several, so a CPU device takes only these.
local FEW = setOf "take roll concat where"

local rows = {}
for _, module in pairs(exports.OPERATIONS) do
  for name, row in pairs(module) do
    rows[name] = not NO_DATA[name] and row or nil
  end
end

local function isData(parameter)
  local name = parameter.name
  return (parameter.isBuffer or parameter.operand or name == "values" or name == "list")
    and name ~= "mask"
end

-- Calls a function with buffers of the type `t`, whose elements are `convert` of those in
-- spec/support/calls.lua. With `only`, the other arguments hold `f32` or stay numbers.
local function call(name, t, convert, only)
  local ctx, fn, arguments = helper.context(), nil, nil
  for _, own in ipairs(calls.list) do
    if own.name == name and not fn then
      fn, arguments = own.build { ctx = ctx }
    end
  end
  local function remake(given, place)
    if type(given) == "table" then
      return { remake(given[1], place), remake(given[2], place + 1) }
    end
    given = type(given) == "number" and arguments[1] or given
    local elements, made = helper.flatten(given:toTable()), {}
    local isChosen = (only or place) == place
    for at, value in ipairs(elements) do
      -- Each list is turned by its place, so that two operands differ.
      value = #given.shape == 1 and elements[(at + place - 2) % #elements + 1] or value
      made[at] = isChosen and convert(value) or value
    end
    return ctx:buffer(isChosen and t or "f32", made):reshape(given.shape)
  end
  local given = check.copy(arguments)
  for place, parameter in ipairs(frame.parse(rows[name][1])) do
    if isData(parameter) then
      given[place] = remake(arguments[place], place)
    elseif parameter.name == "type" then
      given[place] = t
    end
  end
  if rows[name][2] then
    -- One would override the type, and the other needs unsigned keys.
    given[#given].type, given[#given].bits = nil, nil
  end
  return fn(helper.unpack(given))
end

-- The types and the elements of a call's results, or the code of its error.
local function outcome(...)
  local kinds, elements = {}, {}
  local function gather(...)
    for _, result in ipairs(helper.flatten { ... }) do
      kinds[#kinds + 1] = result.type.name
      elements[#elements + 1] = helper.flatten(result:toTable(), #result.shape)
    end
  end
  local ok, message = pcall(function(...)
    gather(call(...))
  end, ...)
  local code = not ok and assert(gpu.errorCode(message), message)
  return code or kinds, code or elements
end

local function parts(elements, part)
  if type(elements) == "table" and not elements.re then
    return helper.sequence(#elements, function(at)
      return parts(elements[at + 1], part)
    end)
  end
  return type(elements) == "table" and elements[part] or part == "re" and elements or 0
end

local function same(value)
  return value
end

local function shifted(value)
  return value * 0.375 - 1
end

local function huge(value)
  return shifted(value) * 2 ^ 40
end

local function takesComplex(name, parameter)
  local operation = operations[name]
  return not NEEDS_REAL[name]
    and (parameter.complex or not parameter.scalar and (not operation or operation.complex))
end

local function complexTypes(wantsBoth)
  return { "c64", wantsBoth and helper.context():info().features.f64 and "c128" or nil }
end

local function chosenNames(wanted)
  local names = {}
  for _, name in ipairs(check.sortedKeys(rows)) do
    local isChosen = (FEW[name] or primitives.thorough()) and (not wanted or wanted(name))
    names[#names + 1] = isChosen and name or nil
  end
  return names
end

describe("each function", function()
  it("refuses complex numbers by their type's name, in each argument that must be real", function()
    local refusals = 0
    for name, row in pairs(rows) do
      local parameters = frame.parse(row[1])
      for place, parameter in ipairs(parameters) do
        local holdsData = isData(parameter) or parameter.name == "type" and parameters[1].context
        -- The `values` of a search are compared with its first argument.
        local ruling = parameter.name == "values" and not parameter.scalar and parameters[1]
        if holdsData and not takesComplex(name, ruling or parameter) then
          for _, t in ipairs(complexTypes(true)) do
            local ok, message = pcall(call, name, t, same, place)
            assert(not ok, ("%s took %s as %s"):format(name, t, parameter.name))
            assert(gpu.errorCode(message) == "argument" and message:find "real", message)
            assert(message:find "c64" or message:find "c128", message)
          end
          refusals = refusals + 1
        end
      end
    end
    assert.is_true(refusals > 90)
  end)

  for _, name in ipairs(chosenNames()) do
    it("takes bf16 as it takes f16: " .. name .. " #shaders", function()
      local halves = outcome(name, "f16", same)
      assert(type(halves) == "table" or operations[name] and operations[name].integer, halves)
      for place, kind in ipairs(type(halves) == "table" and halves or {}) do
        halves[place] = kind == "f16" and "bf16" or kind
      end
      helper.same(halves, (outcome(name, "bf16", same)), "the types")
      for _, convert in ipairs(ONLY_TYPE[name] and {} or { same, shifted, huge }) do
        local wanted = select(2, outcome(name, "f32", convert))
        helper.near(wanted, select(2, outcome(name, "bf16", convert)), 2 ^ -8)
      end
    end)
  end

  local function firstTakesComplex(name)
    return not ONLY_TYPE[name] and takesComplex(name, frame.parse(rows[name][1])[1])
  end
  for _, name in ipairs(chosenNames(firstTakesComplex)) do
    local first = frame.parse(rows[name][1])[1]
    local moves = not (first.scalar or first.operand)
    it("agrees with the reals on complex numbers: " .. name .. " #shaders", function()
      for _, own in ipairs(complexTypes(primitives.thorough())) do
        local _, wanted = outcome(name, "f32", same)
        assert.is_table(wanted)
        local _, got = outcome(name, own, same)
        helper.near(parts(wanted, "re"), parts(got, "re"), 2 ^ -18, own)
        helper.near(parts(wanted, "im"), parts(got, "im"), 2 ^ -18, own)
        if moves then
          -- What a function adds by itself, such as the value of `full`, is real.
          _, got = outcome(name, own, function(value)
            return { re = value + 10, im = value + 10 }
          end)
          got = helper.flatten(got, 2)
          for _, element in ipairs(got) do
            assert.equal(element.re > 10 and element.re or 0, element.im)
          end
        end
      end
    end)
  end
end)
