-- Everyday loops as a newcomer writes them: operators, and nothing closed. The same ones are in
-- peers/pytorch_programs.py.
--
-- A program takes a context, `chain` and its sizes. It returns its step, and then up to four values
-- for the first step; each later step takes the results of the one before. `chain` marks what
-- `gpu.fuse` could be given, and in plain code it returns its argument.
local data = require "bench.harness.data"

local reals = data.reals
local ROWS = { axis = -1, keep = true }

---@type table<string, fun(ctx: any, chain: function, ...: integer): function, ...>
local programs = {}

---@param ctx any
---@param shape integer|integer[]
---@param salt integer
---@return any buffer
local function octets(ctx, shape, salt)
  return data.generate(ctx, "u8", shape, ("uint8_t(hashAt(i, %du) >> 24)"):format(salt))
end

---A step that gives the same inputs to `fn` each time.
---@param fn function
---@param ... any
---@return function
local function repeating(fn, ...)
  local inputs = { ... }
  return function()
    return fn(unpack(inputs))
  end
end

function programs.stencil(ctx, chain, rows, columns)
  local average = chain(function(up, down, left, right)
    return (up + down + left + right) * 0.25
  end)
  local function step(u)
    local function from(row, column)
      return u:slice(0, row, rows - 2):slice(1, column, columns - 2)
    end
    from(1, 1):assign(average(from(0, 1), from(2, 1), from(1, 0), from(1, 2)))
    return u
  end
  return step, reals(ctx, { rows, columns }, 1)
end

---Damped springs, in eight operators.
function programs.integrator(ctx, chain, count)
  local step = chain(function(x, v)
    v = v + (1.5 - x * 4 - v * 0.01) * 0.01
    return x + v * 0.01, v
  end)
  return step, reals(ctx, count, 1), reals(ctx, count, 2)
end

function programs.softmax(ctx, chain, rows, columns)
  local softmax = chain(function(x)
    local powers = (x - x:max(ROWS)):exp()
    return powers / powers:sum(ROWS)
  end)
  return repeating(softmax, reals(ctx, { rows, columns }, 1))
end

programs["layer-norm"] = function(ctx, chain, rows, columns)
  local norm = chain(function(x, gain, bias)
    local centred = x - x:mean(ROWS)
    return centred / ((centred * centred):mean(ROWS) + 1e-5):sqrt() * gain + bias
  end)
  local gain, bias = reals(ctx, columns, 2), reals(ctx, columns, 3)
  return repeating(norm, reals(ctx, { rows, columns }, 1), gain, bias)
end

function programs.standardise(ctx, chain, rows, columns)
  local standardise = chain(function(x)
    local centred = x - x:mean(0)
    return centred / (centred * centred):mean(0):sqrt()
  end)
  return repeating(standardise, reals(ctx, { rows, columns }, 1))
end

---The nearest centre of each point.
programs["k-means"] = function(ctx, chain, count, clusters, axes)
  local points, centres = reals(ctx, { count, 1, axes }, 1), reals(ctx, { clusters, axes }, 2)
  local distances = chain(function(a, b)
    return ((a - b) ^ 2):sum(-1)
  end)
  return function()
    return distances(points, centres):argmin(1)
  end
end

---The matrix is diagonal, and so ill-conditioned that the loop does not converge while it is timed.
programs["conjugate-gradients"] = function(ctx, chain, count)
  local diagonal = data.generate(ctx, "f32", count, "realAt(i, 1u) * realAt(i, 1u) + 1e-4")
  local step = chain(function(x, r, p, rr)
    local q = diagonal * p
    local alpha = rr / p:dot(q)
    x, r = x + alpha * p, r - alpha * q
    local nextRr = r:dot(r)
    return x, r, r + nextRr / rr * p, nextRr
  end)
  local b = reals(ctx, count, 2)
  return step, ctx:zeros("f32", count), b, b:clone(), b:dot(b)
end

---Blends two pictures and raises the contrast.
function programs.image(ctx, chain, rows, columns)
  local mix = chain(function(a, b)
    local blend = a:astype "f32" * 0.6 + b:astype "f32" * 0.4
    return ((blend - 128) * 1.2 + 128):clamp(0, 255):astype "u8"
  end)
  return repeating(mix, octets(ctx, { rows, columns, 3 }, 1), octets(ctx, { rows, columns, 3 }, 2))
end

---Nineteen operators.
function programs.long(ctx, chain, count)
  local long = chain(function(x, y)
    local gelu = x * 0.5 * (((x + x * x * x * 0.044715) * 0.797885):tanh() + 1)
    local gate = y / ((-y):exp() + 1)
    return (gelu * gate - x):abs():sqrt() * 0.25 + y
  end)
  return repeating(long, reals(ctx, count, 1), reals(ctx, count, 2))
end

function programs.tanh(ctx, _, count)
  local x = reals(ctx, count, 1)
  return repeating(x.tanh, x)
end

function programs.power(ctx, _, count)
  local x = data.generate(ctx, "f32", count, "abs(realAt(i, 1u))")
  return function()
    return x ^ 2.2
  end
end

local function add(x, y)
  return x + y
end

programs["add-u8"] = function(ctx, _, count)
  return repeating(add, octets(ctx, count, 1), octets(ctx, count, 2))
end

programs["add-f16"] = function(ctx, _, count)
  local function halves(salt)
    return data.generate(ctx, "f16", count, ("float16_t(realAt(i, %du))"):format(salt))
  end
  return repeating(add, halves(1), halves(2))
end

programs["add-bf16"] = function(ctx, _, count)
  return repeating(
    add,
    reals(ctx, count, 1):astype("bf16"):clone(),
    reals(ctx, count, 2):astype("bf16"):clone()
  )
end

programs["multiply-c64"] = function(ctx, _, count)
  local a, b = reals(ctx, count, 1), reals(ctx, count, 2)
  return repeating(a.multiply, a:complex(b):clone(), b:complex(b):clone())
end

function programs.take(ctx, _, count, rows, columns)
  local x = reals(ctx, { rows, columns }, 1)
  local indices = data.generate(ctx, "u32", count, ("hashAt(i, 2u) %% %du"):format(rows))
  return repeating(x.take, x, indices, 0)
end

programs["sum-rows"] = function(ctx, _, rows, columns)
  local x = reals(ctx, { rows, columns }, 1)
  return repeating(x.sum, x, 1)
end

function programs.scan(ctx, _, count)
  local x = reals(ctx, count, 1)
  return repeating(x.scan, x)
end

function programs.sort(ctx, _, count)
  local x = reals(ctx, count, 1)
  return repeating(x.sort, x)
end

function programs.matmul(ctx, _, rows, inner, columns)
  local a = reals(ctx, { rows, inner }, 1)
  return repeating(a.matmul, a, reals(ctx, { inner, columns }, 2))
end

return programs
