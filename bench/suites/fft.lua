-- Fourier transforms in single precision. PyTorch's are cuFFT's.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local verify = require "bench.harness.verify"

-- The inputs' parts are at most 8, and about 4.6 in the mean of their squares.
local TYPICAL = 4.6

---Compares some elements of a spectrum with the sums that define them.
---@param ctx any
---@param x any a batch of signals
---@param spectrum any
local function verifySums(ctx, x, spectrum)
  local shape, turns = { unpack(x.shape, 2) }, {}
  for axis = 1, #shape do
    turns[axis] = ("float(uint64_t(coord[A]) * k[A] % n[A]) / float(n[A])"):gsub("A", axis - 1)
  end
  local kernel = ctx:kernel(
    "uvec3 n, uvec3 k, in c64 x, out c64 term",
    ([[
      float turn = %s, angle = 6.2831853 * (round(turn) - turn);
      term = x * cos(angle) + vec2(-x.y, x.x) * sin(angle);
    ]]):format(table.concat(turns, " + "))
  )
  local lengths = { shape[1], shape[2] or 1, shape[3] or 1 }
  for sample = 1, 4 do
    local at = { 0, 0, 0, 0 }
    for axis, length in ipairs(spectrum.shape) do
      at[axis] = sample == 1 and length - 1 or data.hashAt(sample, axis) % length
    end
    local signal = x:at(0, at[1]):astype "c64"
    local sum = kernel(lengths, { unpack(at, 2) }, signal, signal:emptyLike()):sum():item()
    local got = spectrum:item(unpack(at, 1, #shape + 1))
    local tolerance = 1e-3 * TYPICAL * math.sqrt(signal.count)
    verify.near("a real part", got.re, sum.re, tolerance)
    verify.near("an imaginary part", got.im, sum.im, tolerance)
  end
end

---@param scale bench.Scale
---@param name "fft"|"rfft"|"irfft"
---@param rows integer
---@param sizes integer[] of the axes that are transformed
---@param target number
---@return bench.Case
local function transform(scale, name, rows, sizes, target)
  local shape, count, words = { rows, unpack(sizes) }, rows, {}
  for axis, size in ipairs(sizes) do
    count, words[axis] = count * size, report.size(size)
  end
  local batch = rows > 1 and report.size(rows) .. "-of-" or ""
  return {
    name = ("%s/%s%s"):format(name, batch, table.concat(words, "x")),
    calls = measure.calls(count, scale),
    job = { name, rows, unpack(sizes) },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local options, forward = { size = sizes }, name == "fft" and "fft" or "rfft"
      local x = name == "fft" and data.reals(ctx, 2 * count, 1):reinterpret("c64"):reshape(shape)
        or data.reals(ctx, shape, 1)
      local spectrum = x[forward](x, options)
      verifySums(ctx, x, spectrum)
      local back = spectrum["i" .. forward](spectrum, options)
      verify.near("the greatest change there and back", (back - x):abs():max():item(), 0, 1e-4)
      local input = name == "irfft" and spectrum or x
      return measure.time(ctx, calls, function()
        input[name](input, options):close()
      end)
    end,
  }
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local count, cases = scale.large / 4, {}
  local side, edge = math.sqrt(count / 4), math.floor((count / 4) ^ (1 / 3) + 0.5)
  for _, name in ipairs { "fft", "rfft", "irfft" } do
    for _, case in ipairs {
      { count / 256, { 256 } },
      { count / 1024, { 1000 } },
      { count / 1024, { 1024 } },
      { count / 4096, { 4096 } },
      { 1, { count / 64 } },
      { 1, { count / 4 } },
      { 1, { side, side } },
      { 1, { edge, edge, edge } },
    } do
      cases[#cases + 1] = transform(scale, name, case[1], case[2], 0.9)
    end
  end
  cases[#cases + 1] = transform(scale, "fft", count / 1024, { 1009 }, 1.5)
  return cases
end
