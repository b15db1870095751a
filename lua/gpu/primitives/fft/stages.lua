-- Writes the body of shaders/primitives/fft/pass.comp from the radices of a line.
--
-- A stage of radix R, after stages whose radices multiply to `before`, has POINTS / R butterflies.
-- Butterfly j takes the places j + r POINTS / R, and turns each by root (j % before) r of before R.
-- Its results go `before` apart, from (j - j % before) R + j % before on. So the first stage reads
-- straight from memory, and the last one writes there.
local butterflies = require "gpu.primitives.fft.butterflies"
local exchanges = require "gpu.primitives.fft.exchanges"

local stages = {}

local UNPADDED = exchanges.UNPADDED

---@class gpu.fft.Writer
---@field tile gpu.fft.Tile
---@field code gpu.fft.Code
---@field slots integer the most shared memory that an exchange has needed so far

---One of the jobs that a line's threads share, such as the butterflies of a stage.
---@class gpu.fft.Job
---@field first integer the number of the job that the line's first thread does
---@field number string that of each thread. One with no job left repeats the last.
---@field guard string what makes a statement skip such a thread
---@field mirror string? for `untangle` in points.glsl, the place that goes with `number`

---@param writer gpu.fft.Writer
---@param count integer
---@return gpu.fft.Job[] jobs of one thread
local function share(writer, count)
  local jobs, threads = {}, writer.tile.lineThreads
  for first = 0, count - 1, threads do
    local number, guard = ("(lane + %du)"):format(first), ""
    if first + threads > count then
      number = ("min(%s, %du)"):format(number, count - 1)
      guard = ("if (%s) "):format(writer.code:declare("bool", "lane < %du", count - first))
    end
    jobs[#jobs + 1] = { first = first, number = number, guard = guard }
  end
  return jobs
end

---The points that a thread takes in a stage, by butterfly. Those of the last stage stay where they
---are. `least` is the place of each for the line's first thread.
---@param writer gpu.fft.Writer
---@param radix integer
---@param padding gpu.fft.Padding
---@return (gpu.fft.Access|{ least: integer })[]
local function pointsOf(writer, radix, padding)
  local span, points = math.floor(writer.tile.points / radix), {}
  local padded = span + math.floor(span / padding.block) * padding.gap
  for _, job in ipairs(share(writer, span)) do
    for r = 0, radix - 1 do
      points[#points + 1] =
        { guard = job.guard, place = job.number, offset = r * padded, least = job.first + r * span }
    end
  end
  return points
end

---@param code gpu.fft.Code
---@param k string
---@param bound integer which k is less than
---@param n integer
---@return string
local function root(code, k, bound, n)
  local unit = code:real(math.pi / (2 * n))
  return code:complex("ROOT(%s, %du, %s, %d)", k, n, unit, math.floor(n / bound))
end

---Multiplies point r by `first`, and by the rth power of a root whose angle is less than a turn
---over the number of points. Each such power is a product of powers of two. Those are squares up to
---a quarter turn; past that, squaring would double the error, so they are computed afresh.
---@param code gpu.fft.Code
---@param points string[]
---@param first string? nil stands for 1
---@param power fun(exponent: integer): string
local function twiddle(code, points, first, power)
  local factors, high, step = { first }, 1, power(1)
  points[1] = code:times(points[1], first)
  for r = 1, #points - 1 do
    if r == 2 * high then
      high, step = r, 4 * r <= #points and code:complex("SQUARE(%s)", step) or power(r)
    end
    factors[r + 1] = code:times(step, factors[r + 1 - high])
    points[r + 1] = code:times(points[r + 1], factors[r + 1])
  end
end

---@param writer gpu.fft.Writer
---@param values string[] at the `pointsOf` this radix
---@param radix integer
---@param before integer
---@return gpu.fft.Access[] results
local function stage(writer, values, radix, before)
  local code, span, results = writer.code, math.floor(writer.tile.points / radix), {}
  for _, job in ipairs(share(writer, span)) do
    local points = {}
    for r = 1, radix do
      points[r] = values[#results + r]
    end
    if before > 1 then
      -- In the last stage, the roots of a thread's butterflies differ only by constants.
      local shift = before == span and job.first or 0
      local phase = ("(lane + %du) %% %du"):format((job.first - shift) % before, before)
      local bound = before == span and math.min(writer.tile.lineThreads, before) or before
      twiddle(code, points, nil, function(exponent)
        local k = ("%s * %du"):format(phase, exponent)
        local power = root(code, k, bound * exponent, before * radix)
        return code:rotate(power, shift * exponent, before * radix)
      end)
    elseif writer.tile.follows then
      local first = code:complex("PASS_TWIDDLE(%s, %d)", job.number, radix)
      twiddle(code, points, first, function(exponent)
        return code:complex("PASS_TWIDDLE(%du, %d / %d)", exponent * span, radix, exponent)
      end)
    end
    local start = ("%s / %du * %du"):format(job.number, before, before * radix)
    local place = ("%s + %s %% %du"):format(start, job.number, before)
    for r, value in ipairs(code:transform(points)) do
      results[#results + 1] =
        { guard = job.guard, place = place, offset = (r - 1) * before, value = value }
    end
  end
  return results
end

---@param writer gpu.fft.Writer
---@param values string[] at the `pointsOf` the first radix
---@param radices integer[]
---@param delivers boolean whether the results go straight to the target
---@return (gpu.fft.Access|{ least: integer })[] results the `pointsOf` the last radix, with values
local function transform(writer, values, radices, delivers)
  local before, last = 1, #radices
  for order = 1, last - 1 do
    local radix, following = radices[order], radices[order + 1]
    local padding = exchanges.padding(writer.tile, before, radix, following)
    local stores, loads = stage(writer, values, radix, before), pointsOf(writer, following, padding)
    values = exchanges.write(writer, padding, stores, loads, delivers and order == last - 1)
    before = before * radix
  end
  local results = pointsOf(writer, radices[last], UNPADDED)
  for order, result in ipairs(stage(writer, values, radices[last], before)) do
    results[order].value = result.value
  end
  return results
end

---The first half of Bluestein's convolution: a transform, and the product with the chirp's
---spectrum, which follows the chirp in its table. The way back is a forward transform between two
---conjugations.
---@param writer gpu.fft.Writer
---@param values string[]
---@return string[] values
---@return integer[] radices reversed, so that the way back starts from the points that a thread has
local function convolve(writer, values)
  local code, tile, products, reversed = writer.code, writer.tile, {}, {}
  for order, point in ipairs(transform(writer, values, tile.radices, false)) do
    local factor =
      code:complex("sourceFactors.at[%s + %du]", point.place, tile.points + point.offset)
    products[order] = code:times(code:complex("CONJUGATE(%s)", point.value), factor)
  end
  for order = 1, #tile.radices do
    reversed[order] = tile.radices[#tile.radices + 1 - order]
  end
  return products, reversed
end

---The jobs of `untangle` in points.glsl, each of which takes a point and its `mirror` image.
---@param writer gpu.fft.Writer
---@return gpu.fft.Job[]
local function mirrorJobs(writer)
  local jobs = share(writer, math.floor(writer.tile.points / 2) + 1)
  for _, job in ipairs(jobs) do
    job.mirror = ("(%du - %s)"):format(writer.tile.points, job.number)
  end
  return jobs
end

---@param writer gpu.fft.Writer
---@param job gpu.fft.Job
---@param low string
---@param high string
local function untangle(writer, job, low, high)
  local code, period = writer.code, 2 * writer.tile.points
  local turn = code:rotate(root(code, "lane", writer.tile.lineThreads, period), job.first, period)
  code:add("untangle(%s, %s, %s);", low, high, turn)
end

---@param writer gpu.fft.Writer
---@return string[] values for the first stage, from the spectrum of a real row
local function fetchSpectrum(writer)
  local code, jobs, stores = writer.code, mirrorJobs(writer), {}
  for _, job in ipairs(jobs) do
    for _, place in ipairs { job.number, job.mirror } do
      local value = code:complex("fetch(%s, 0u)", place)
      stores[#stores + 1] = { guard = job.guard, place = place, offset = 0, value = value }
    end
  end
  code:add("if (lane == 0u) %s.y = %s.y = Real(0);", stores[1].value, stores[2].value)
  for order, job in ipairs(jobs) do
    untangle(writer, job, stores[2 * order - 1].value, stores[2 * order].value)
  end
  local loads = pointsOf(writer, writer.tile.radices[1], UNPADDED)
  return exchanges.write(writer, UNPADDED, stores, loads, false)
end

---@param writer gpu.fft.Writer
---@param results gpu.fft.Access[] the transform of a real row's pairs
local function deliverSpectrum(writer, results)
  local code, tile, loads = writer.code, writer.tile, {}
  for _, job in ipairs(mirrorJobs(writer)) do
    local wraps = job.first == 0 and (" %% %du"):format(tile.points) or ""
    loads[#loads + 1] = { place = job.number, offset = 0 }
    loads[#loads + 1] = { place = job.mirror .. wraps, offset = 0 }
  end
  local values = exchanges.write(writer, UNPADDED, results, loads, true)
  code:add "if (!isLive) return;"
  for order, job in ipairs(mirrorJobs(writer)) do
    local low, high = values[2 * order - 1], values[2 * order]
    untangle(writer, job, low, high)
    code:add("%sdeliver(%s, 0u, %s);", job.guard, job.number, low)
    code:add("%sdeliver(%s, 0u, %s);", job.guard, job.mirror, high)
  end
end

---@param tile gpu.fft.Tile
---@return string statements
---@return integer slots of shared memory
function stages.write(tile)
  local code, radices, values = butterflies.new(tile.isDouble), tile.radices, {}
  local writer = { tile = tile, code = code, slots = 0 }
  -- Bluestein's method pads a row to at least twice its length, less one.
  local used = tile.convolves and (tile.points + 1) / 2 or tile.points
  if tile.untangles == "source" then
    values = fetchSpectrum(writer)
  else
    for order, point in ipairs(pointsOf(writer, radices[1], UNPADDED)) do
      local form = point.least < used and "FETCH(%s, %du)" or "Complex(0)"
      values[order] = code:complex(form, point.place, point.offset)
    end
  end
  if tile.convolves then
    values, radices = convolve(writer, values)
  end
  local results = transform(writer, values, radices, tile.untangles ~= "target")
  if tile.untangles == "target" then
    deliverSpectrum(writer, results)
  else
    code:add "if (!isLive) return;"
    for _, point in ipairs(results) do
      if point.least < used then
        code:add("%sDELIVER(%s, %du, %s);", point.guard, point.place, point.offset, point.value)
      end
    end
  end
  return table.concat(code.lines, " "), math.max(writer.slots, 1)
end

return stages
