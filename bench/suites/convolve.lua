-- Convolution of `f32` in the mode "same". A result is closed at once, as PyTorch frees one that is
-- dropped.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local verify = require "bench.harness.verify"

---The result at a position by its definition, and the error that it may have.
---@param position integer
---@param side integer
---@param taps integer odd
---@param rank integer
---@return number
---@return number
local function resultAt(position, side, taps, rank)
  local sum, magnitude = 0, 0
  for tap = 0, taps ^ rank - 1 do
    local source, isInside = 0, true
    for axis = 0, rank - 1 do
      local own, back =
        math.floor(position / side ^ axis) % side, math.floor(tap / taps ^ axis) % taps
      local at = own + (taps - 1) / 2 - back
      source, isInside = source + at * side ^ axis, isInside and at >= 0 and at < side
    end
    local term = isInside and data.realAt(source, 1) * data.realAt(tap, 2) or 0
    sum, magnitude = sum + term, magnitude + math.abs(term)
  end
  return sum, 1e-6 * magnitude
end

---@param rank integer
---@param side integer of the input along each axis
---@param taps integer and of the kernel
---@param target number|false
---@return bench.Case
local function case(rank, side, taps, target)
  local shape, kernelShape = {}, {}
  for axis = 1, rank do
    shape[axis], kernelShape[axis] = side, taps
  end
  return {
    name = ("convolve/%s/%s"):format(table.concat(shape, "x"), table.concat(kernelShape, "x")),
    calls = 4,
    job = { "convolve", rank, side, taps },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local x, kernel = data.reals(ctx, shape, 1), data.reals(ctx, kernelShape, 2)
      verify.samples(x:convolve(kernel), side ^ rank, function(position)
        return resultAt(position, side, taps, rank)
      end)
      return measure.time(ctx, calls, function()
        x:convolve(kernel):close()
      end)
    end,
  }
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local line, square, cube = unpack(scale.full and { 2 ^ 24, 4096, 256 } or { 2 ^ 16, 256, 32 })
  return {
    case(2, square, 5, 3),
    case(2, square, 31, 5),
    case(2, square, 3, false),
    case(2, square, 11, false),
    case(1, line, 31, false),
    case(3, cube, 5, false),
  }
end
