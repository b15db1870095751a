-- The baselines: plain LuaJIT loops over FFI arrays, timed on a size that fits the CPU's cache.
local data = require "bench.harness.data"
local ffi = require "ffi"
local measure = require "bench.harness.measure"

local COUNT, SIDE, MATRIX = 16384, 128, 32

local x, y, out = ffi.new("float[?]", COUNT), ffi.new("float[?]", COUNT), ffi.new("float[?]", COUNT)
local words, outWords = ffi.new("uint32_t[?]", COUNT), ffi.new("uint32_t[?]", COUNT)
local numbers = {}
for i = 0, COUNT - 1 do
  x[i], y[i], words[i] = data.realAt(i, 1), data.realAt(i, 2), data.hashAt(i, 1)
  numbers[i + 1] = x[i]
end

---Each handles COUNT elements, or returns how many steps it took.
---@type table<string, fun(): integer?>
local loops = {}

function loops.saxpy()
  for i = 0, COUNT - 1 do
    out[i] = 2 * x[i] + y[i]
  end
end

function loops.add()
  for i = 0, COUNT - 1 do
    out[i] = x[i] + y[i]
  end
end

function loops.exp()
  for i = 0, COUNT - 1 do
    out[i] = math.exp(x[i])
  end
end

function loops.sin()
  for i = 0, COUNT - 1 do
    out[i] = math.sin(x[i])
  end
end

function loops.sigmoid()
  for i = 0, COUNT - 1 do
    out[i] = 1 / (1 + math.exp(-x[i]))
  end
end

function loops.random()
  for i = 0, COUNT - 1 do
    out[i] = math.random()
  end
end

function loops.gather()
  for i = 0, COUNT - 1 do
    out[i] = x[words[i] % COUNT]
  end
end

function loops.transpose()
  for row = 0, SIDE - 1 do
    for column = 0, SIDE - 1 do
      out[row * SIDE + column] = x[column * SIDE + row]
    end
  end
end

function loops.fromTable()
  for i = 1, COUNT do
    out[i - 1] = numbers[i]
  end
end

function loops.toTable()
  local copy = {}
  for i = 1, COUNT do
    copy[i] = x[i - 1]
  end
  return #copy
end

function loops.sum()
  local sum = 0
  for i = 0, COUNT - 1 do
    sum = sum + x[i]
  end
  out[0] = sum
end

function loops.fused()
  local sum = 0
  for i = 0, COUNT - 1 do
    sum = sum + math.sqrt(math.abs((x[i] * y[i] + x[i]) * 0.5 - y[i])) * x[i]
  end
  out[0] = sum
end

function loops.matmul()
  for row = 0, MATRIX - 1 do
    for column = 0, MATRIX - 1 do
      local sum = 0
      for step = 0, MATRIX - 1 do
        sum = sum + x[row * MATRIX + step] * y[step * MATRIX + column]
      end
      out[row * MATRIX + column] = sum
    end
  end
  return MATRIX * MATRIX * MATRIX
end

function loops.sort()
  local keys = {}
  for i = 1, COUNT do
    keys[i] = numbers[i]
  end
  table.sort(keys)
end

function loops.scan()
  local sum = 0
  for i = 0, COUNT - 1 do
    out[i], sum = sum, sum + x[i]
  end
end

function loops.filter()
  local length = 0
  for i = 0, COUNT - 1 do
    if words[i] < 2 ^ 31 then
      outWords[length], length = words[i], length + 1
    end
  end
end

function loops.histogram()
  ffi.fill(outWords, 256 * 4)
  for i = 0, COUNT - 1 do
    local bin = words[i] % 256
    outWords[bin] = outWords[bin] + 1
  end
end

function loops.runLengths()
  local run, last = -1, nil
  for i = 0, COUNT - 1 do
    local value = x[math.floor(i / 8)]
    if value ~= last then
      run, last = run + 1, value
      out[run], outWords[run] = value, 0
    end
    outWords[run] = outWords[run] + 1
  end
end

function loops.argmin()
  local position, least = 0, math.huge
  for i = 0, COUNT - 1 do
    if x[i] < least then
      position, least = i, x[i]
    end
  end
  outWords[0] = position
end

local secondsPerStep = {}

---Scales in proportion, which flatters the loop: it leaves out cache misses and a sort's logarithm.
---@param name string
---@param steps number
---@return number seconds
return function(name, steps)
  secondsPerStep[name] = secondsPerStep[name]
    or measure.median(function()
      local start = measure.now()
      local taken = loops[name]() or COUNT
      return (measure.now() - start) / taken
    end)
  return secondsPerStep[name] * steps
end
