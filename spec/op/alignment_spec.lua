-- Views that are not aligned for wide loads and stores. On a GPU, a shader that overlooks one gives
-- wrong values. On lavapipe, only the validation layer of CI's stage `alignment` sees it.
local calls = require "spec.support.calls"
local check = require "gpu.check"
local exports = require "gpu.exports"
local frame = require "gpu.op.frame"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local operations = require "gpu.array.operations"

local ctx = helper.context()

-- A copy of `x` that starts one element into its buffer, or else has a gap after each row.
local function moved(x, hasGaps)
  local shape = x.shape
  local last = #shape - 1
  if not hasGaps then
    return ctx:zeros(x.type, x.count + 1):slice(0, 1, x.count):reshape(shape):assign(x)
  end
  shape[#shape] = shape[#shape] + 1
  return ctx:zeros(x.type, shape):slice(last, 0, shape[#shape] - 1):assign(x)
end

-- Only the caller's memory can start within an element. This copy is 4 bytes past a multiple of 16.
local function wrapped(x)
  local ffi = helper.ffi
  local memory = ffi.new("uint8_t[?]", x.count * x.type.size + 16)
  local start = memory + tonumber((4 - ffi.cast("uintptr_t", memory)) % 16)
  helper.defer(function()
    return memory
  end)
  return ctx:wrap(x.type, ffi.cast("void *", start), x.count):assign(x)
end

local function valuesOf(...)
  local values = {}
  for place, result in ipairs { ... } do
    values[place] = type(result) == "table" and valuesOf(helper.unpack(result)) or result:toTable()
  end
  return values
end

-- `run` takes a table of buffers by name. They are moved one at a time, because one that is
-- misaligned can turn off the wide accesses to another.
local function moveEach(label, buffers, run, move)
  local wanted = valuesOf(run(buffers))
  for _, name in ipairs(check.sortedKeys(buffers)) do
    local x = buffers[name]
    for _, hasGaps in ipairs { false, #x.shape > 1 or nil } do
      ctx:scope(function()
        local changed = check.copy(buffers)
        changed[name] = (move or moved)(x, hasGaps)
        local got = valuesOf(run(changed))
        helper.near(wanted, got, 1e-5, ("%s, with %s moved: results"):format(label, name))
      end)
    end
  end
end

local function digits(t, shape, seed)
  return ctx:random("u32", shape, { seed = seed, min = 1, max = 7 }):astype(t)
end

-- The buffers that an operation's row names, and a function that calls it with them.
local function callOf(name, row, t, shape)
  local parameters, buffers = frame.parse(row[1]), {}
  local given = check.copy(calls.BY_NAME)
  given.self, given.type, given.shape, given.count = ctx, t, shape, 100
  for place, parameter in ipairs(parameters) do
    local own = parameter.name
    if own == "pairs" then
      buffers.pairs = digits("u32", 2 * shape[1], place):reinterpret(gpu.KeyValue)
    elseif own == "indices" then
      buffers.indices = name == "put" and ctx:permutation(shape[1], { seed = 1 }):reshape(shape)
        or digits("u32", shape, place)
    elseif own == "list" then
      buffers.first, buffers.second = digits(t, shape, 1), digits(t, shape, 2)
    elseif parameter.isBuffer or parameter.operand or own == "values" then
      local x = digits(t, own == "mask" and shape[1] or shape, place)
      x = (own == "condition" or own == "mask") and x:gt(3) or x
      x = name == "cholesky" and shape[2] and x + ctx:eye(t, shape[1], shape[2]) * 120 or x
      buffers[own] = own == "sorted" and x:sort() or x
    end
  end
  local function run(chosen)
    local arguments, options = {}, {}
    for place, parameter in ipairs(parameters) do
      arguments[place] = parameter.name == "list" and { chosen.first, chosen.second }
        or chosen[parameter.name]
        or given[parameter.name]
    end
    for _, option in ipairs(frame.parse(row[2])) do
      local isOutput = option.name:find "^out"
      options[option.name] = option.name == "seed" and 1 or isOutput and chosen[option.name] or nil
    end
    arguments[#arguments + 1] = row[2] and options
    return (parameters[1].context and ctx or gpu)[name](helper.unpack(arguments))
  end
  return buffers, run
end

-- Gives whether the operation takes that type and shape.
local function tryRow(name, row, t, shape)
  local accepts, buffers, run = pcall(callOf, name, row, t, shape)
  local results = accepts and { pcall(run, buffers) } or { false, buffers }
  if not results[1] then
    assert.equal("argument", gpu.errorCode(results[2]), results[2])
    return false
  end
  local place = 2
  for _, option in ipairs(frame.parse(row[2])) do
    if option.name:find "^out" and results[place] then
      local result = results[place]
      buffers[option.name], place = ctx:zeros(result.type, result.shape), place + 1
    end
  end
  moveEach(("%s of %s %s"):format(name, t, frame.shapeText(shape)), buffers, run)
  return true
end

describe("a misaligned view gives the same results in", function()
  local thorough = os.getenv "GPU_TEST_THOROUGH"
  local typeNames = thorough and { "f32", "u8", "i16", "i64" } or { "f32" }
  local shapes = { { 2100 }, { 32, 32 }, thorough and { 8, 9000 } or nil }
  for _, module in ipairs(check.sortedKeys(exports.OPERATIONS)) do
    it(module, function()
      for _, name in ipairs(check.sortedKeys(exports.OPERATIONS[module])) do
        local row, taken = exports.OPERATIONS[module][name], 0
        -- The elementwise functions share their loads and stores.
        local isAlike = operations[name] and name ~= "add" and name ~= "where"
        for _, t in ipairs(isAlike and {} or typeNames) do
          for _, shape in ipairs(name == "squeeze" and { { 1, 8 } } or shapes) do
            taken = taken + (ctx:scope(tryRow, name, row, t, shape) and 1 or 0)
          end
        end
        assert(isAlike or taken > 0, name .. " took no type and shape")
      end
    end)
  end

  it("a chain that reduces its rows", function()
    local buffers = { x = digits("f32", { 8, 64 }, 1), weights = digits("f32", 64, 2) }
    local chain = gpu.fuse(function(x, weights)
      return x * weights / (x * x):sum { axis = -1, keep = true }
    end)
    moveEach("a chain", buffers, function(chosen)
      return chain(chosen.x, chosen.weights), (chosen.x * chosen.weights):sum()
    end)
  end)

  it("what moves structs, which are aligned to less than their size", function()
    helper.needFeature "hostImport"
    helper.needFfi()
    for _, t in ipairs { gpu.KeyValue, gpu.struct("FourWords", "u32 key; u32 rest[3]") } do
      local x = digits("u32", 2100 * t.size / 4, 1):reinterpret(t)
      local order = ctx:permutation(2100, { seed = 1 })
      moveEach(t.name, { x = x, out = x:clone(), order = order }, function(chosen)
        local own, out, grid = chosen.x, chosen.out, { 30, 70 }
        return own:sort({ field = "key", out = out }):clone(),
          select(2, order:sort { values = own, outValues = out }):clone(),
          own:reshape(grid):sort({ field = "key", out = out:reshape(grid) }):clone(),
          own:filter(">", 3, { field = "key", out = out }):clone(),
          own:take(chosen.order, { out = out }):clone(),
          own:reshape(grid):transpose():clone(),
          out:put(chosen.order, own):clone()
      end, wrapped)
    end
  end)

  it("weights and scattered terms", function()
    local buffers = { x = digits("u32", 2100, 1), terms = digits("f32", 2100, 2) }
    buffers.out = ctx:zeros("f32", 8)
    moveEach("scattering", buffers, function(chosen)
      return chosen.x:histogram(8, { weights = chosen.terms, out = chosen.out }):clone(),
        chosen.out:fill(0):put(chosen.x, chosen.terms, { op = "max" }):clone()
    end)
  end)
end)
