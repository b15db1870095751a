-- What the specs of array math share: each operation beside NumPy's, and random operands.
local check = require "gpu.check"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local operations = require "gpu.array.operations"

local arrays = {}

arrays.TYPES = { "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64" }

-- The relative error allowed for each type: a few units in the last place.
arrays.TOLERANCES = { f16 = 2 ^ -9, f32 = 2 ^ -21, f64 = 2 ^ -50 }

-- Each has `name`, `count` of operands, `run`, and `python`, a call on a, b and c.
arrays.OPERATIONS = {}
for _, name in ipairs(check.sortedKeys(operations)) do
  local row = operations[name]
  local count = select(2, row[1]:gsub("%S+", ""))
  local written = row.symbol and (count == 1 and "%sa" or "a %s b"):format(row.symbol)
  if not row.isInternal then
    table.insert(arrays.OPERATIONS, {
      name = name,
      count = count,
      run = written and helper.load("local a, b = ... return " .. written) or gpu[name],
      python = ("%s(%s)"):format(row.numpy or name, ("a, b, c"):sub(1, 3 * count - 2)),
    })
  end
end

-- NumPy's functions. Those that are defined here also give the answers that docs/arrays.md adds to
-- NumPy's. `edges(name)` gives the hard values of a type.
arrays.DEFINITIONS = [[
from numpy import *
from builtins import any, bool, max, min
def round(a): return np.round(a) if a.dtype.kind == "f" else a
def clip(a, b, c): return np.clip(np.asarray(a, np.result_type(a, b, c)), b, c)
def of_floats(fn):
    return lambda a: np.vectorize(fn, "d")(a.astype("d")).astype(np.sqrt(a).dtype)
import math
erf, sigmoid = of_floats(math.erf), of_floats(lambda a: 1 / (1 + np.exp(-a)))
def complex(a, b):
    result = np.empty(np.broadcast(a, b).shape, np.result_type(a, b, 1j))
    result.real, result.imag = a, b
    return result
def reciprocal(a): return np.reciprocal(a) * (a.dtype.kind == "f" or a != 0)
def power(a, b):
    if np.isscalar(b) or np.result_type(b, a).kind != "i": return np.power(a, b)
    result = np.power(a, np.where(b < 0, b & True, b))
    return result * ((b >= 0) | (np.abs(a) == 1))
def dtype(name): return np.dtype(name if name == "bool" else name[0] + str(int(name[1:]) // 8))
def edges(name):
    t = dtype(name)
    if t.kind == "b": return np.array([False, True])
    if t.kind == "f":
        most = float(np.finfo(t).max)
        sizes = [0.0, 0.001, 0.5, 1, 1.5, 2, 2.5, 7, 100.25, 300, most, inf]
        return np.array(sizes + [-size for size in sizes] + [nan], t)
    info, bits = np.iinfo(t), 8 * t.itemsize
    values = [0, 1, 2, 3, 7, bits - 1, bits, bits + 1, 100, info.max // 2 + 1]
    values += [info.max - 1, info.max]
    return np.array(values + ([-1, -2, -7, info.min + 1, info.min] if info.min else []), t)
]]

-- A random view of small values, with gaps and its axes in any order.
function arrays.randomView(random, typeName, shape)
  local view, size = model.embed(random, shape)
  local values = helper.sequence(size, function()
    if typeName == "bool" then
      return random(2) == 1
    end
    return typeName:find "^f" and random(-40, 40) / 8 or random(typeName:find "^u" and 0 or -9, 9)
  end)
  return model.place(view, helper.context():buffer(typeName, values))
end

-- A random shape that broadcasts to `shape`.
function arrays.shapeWithin(random, shape)
  local within = {}
  for axis = random(2) == 1 and 1 or random(#shape), #shape do
    within[#within + 1] = random(4) == 1 and 1 or shape[axis]
  end
  return within
end

-- How many shaders `fn` makes the context compile or load.
function arrays.countCompiles(ctx, fn)
  local path = helper.folder() .. "/costs"
  ctx:costs(path)
  fn()
  ctx:synchronize()
  ctx:costs(nil)
  return select(2, helper.readFile(path):gsub('"compile"', ""))
end

return arrays
