-- Plain Lua answers and inputs for the specs of scan, select and runs.
local assert = require "luassert"
local helper = require "spec.support.helper"
local primitives = require "spec.support.primitives"

local tiles = {}

-- With `exclusive`, each sum leaves its own element out.
function tiles.sums(list, exclusive)
  local sums, sum = {}, 0
  for place, value in ipairs(list) do
    sums[place], sum = exclusive and sum or sum + value, sum + value
  end
  return sums
end

function tiles.filter(list, passes)
  local kept = {}
  for place, value in ipairs(list) do
    if passes(value, place) then
      kept[#kept + 1] = value
    end
  end
  return kept
end

-- The key and the sum of each run. With no values, it gives the runs' lengths.
function tiles.runs(keys, values)
  local runKeys, sums = {}, {}
  for place, key in ipairs(keys) do
    local run = key == keys[place - 1] and #runKeys or #runKeys + 1
    runKeys[run], sums[run] = key, (sums[run] or 0) + (values and values[place] or 1)
  end
  return runKeys, sums
end

-- The names of all the scalar types that the device has, or else those of a quick run.
function tiles.types(ctx, quick)
  local all = { "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64" }
  return tiles.filter(primitives.thorough() and all or quick, function(name)
    return name ~= "f64" or ctx:info().features.f64
  end)
end

-- Pairs of a type's name and an operation.
function tiles.typesAndOperations(ctx)
  if not primitives.thorough() then
    return { { "i64", "product" }, { "f16", "sum" } }
  end
  local list = {}
  for _, name in ipairs(tiles.types(ctx)) do
    for _, op in ipairs { "sum", "product", "min", "max" } do
      list[#list + 1] = { name, op }
    end
  end
  return list
end

-- Elements on which an operation is exact in any order, and whose result keeps changing.
function tiles.random(ctx, name, count, op, random)
  local signed = name:find "^[if]"
  return ctx:buffer(
    name,
    helper.sequence(count, function(place)
      local sign, rise = signed and random(2) == 1 and -1 or 1, math.floor(60 * place / count)
      if name == "bool" then
        return (random(op == "sum" and 2 or 500) == 1) == (op == "sum" or op == "max")
      elseif op == "product" then
        return sign * (name:find "^f" and 1 or 2 * random(9) + 1)
      elseif op == "sum" then
        return random(signed and -9 or 0, 9)
      end
      return random(0, 60) + (op == "max" and rise or 60 - rise) - (signed and 55 or 0)
    end)
  )
end

-- For `numpy.answers`: an operation's function, and the type of its result.
tiles.PYTHON = [[
UFUNCS = dict(sum=np.add, product=np.multiply, min=np.minimum, max=np.maximum)

def combined(x, op):
    if op in ("min", "max") or x.itemsize >= 4:
        return x.dtype
    return dict(b=np.uint32, u=np.uint32, i=np.int32, f=np.float32)[x.dtype.kind]
]]

-- Asserts that calling the first of a list with the rest raises, and leaves no buffer open.
function tiles.refuses(ctx, code, list, ...)
  collectgarbage "stop"
  helper.defer(function()
    collectgarbage "restart"
  end)
  -- Computing an earlier test's pending results would change the figure.
  ctx:synchronize()
  local before = ctx:memory().active
  helper.raises(code, function()
    list[1](helper.unpack(list, 2, 8))
  end, ...)
  assert.equal(before, ctx:memory().active)
end

return tiles
