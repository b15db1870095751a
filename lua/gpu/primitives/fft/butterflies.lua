-- Writes straight-line GLSL for small Fourier transforms on points in registers. A value is the
-- name of a variable, and shaders/primitives/fft/roots.glsl has the arithmetic.
local butterflies = {}

---@class gpu.fft.Code
---@field lines string[]
---@field names table<string, string> by expression, the variable that has its value
---@field suffix string of a literal in this precision
local Code = {}
Code.__index = Code

---@param isDouble boolean
---@return gpu.fft.Code
function butterflies.new(isDouble)
  return setmetatable({ lines = {}, names = {}, suffix = isDouble and "lf" or "" }, Code)
end

---@param format string
---@param ... any
function Code:add(format, ...)
  self.lines[#self.lines + 1] = format:format(...)
end

---@param glslType string
---@param expression string? its value
---@return string name of a new variable
function Code:variable(glslType, expression)
  local name = "v" .. #self.lines
  self:add("%s %s%s;", glslType, name, expression and " = " .. expression or "")
  return name
end

---A variable for an expression. An equal expression gets the same one, until `names` is emptied.
---@param glslType string
---@param format string
---@param ... any
---@return string
function Code:declare(glslType, format, ...)
  local expression = format:format(...)
  self.names[expression] = self.names[expression] or self:variable(glslType, expression)
  return self.names[expression]
end

---@param format string
---@param ... any
---@return string
function Code:complex(format, ...)
  return self:declare("Complex", format, ...)
end

---@param number number
---@return string literal with a point, whatever the locale writes
function Code:real(number)
  return ("%.17e"):format(number):gsub("[^%de+-]+", ".") .. self.suffix
end

---@param a string
---@param b string? nil stands for 1
---@return string
function Code:times(a, b)
  return b and self:complex("TIMES(%s, %s)", a, b) or a
end

---The parts of exp(-2 pi i k / n). A small angle is rounded less, so quarter turns are taken out.
---@param k integer
---@param n integer
---@return number
---@return number
local function root(k, n)
  local quarters = math.floor(4 * k / n + 0.5)
  local angle = (4 * k - quarters * n) / n * math.pi / 2
  local re, im = math.cos(angle), -math.sin(angle)
  for _ = 1, quarters % 4 do
    re, im = im, -re
  end
  return re, im
end

---@param value string
---@param k integer
---@param n integer
---@return string product of the value and exp(-2 pi i k / n)
function Code:rotate(value, k, n)
  if k % n == 0 then
    return value
  elseif 4 * k == n then
    return self:complex("Complex(%s.y, -%s.x)", value, value)
  end
  local re, im = root(k, n)
  local form = "%s.x * Complex(%s, %s) + %s.y * Complex(%s, %s)"
  local cosine = self:real(re)
  return self:complex(form, value, cosine, self:real(im), value, self:real(-im), cosine)
end

---Frequencies k and n - k share their products, since their roots are conjugates.
---@param code gpu.fft.Code
---@param points string[] a prime number of them, and not two
---@return string[]
local function transformPrime(code, points)
  local n, sums, differences = #points, {}, {}
  for j = 1, (n - 1) / 2 do
    sums[j] = code:complex("%s + %s", points[1 + j], points[1 + n - j])
    differences[j] = code:complex("%s - %s", points[1 + j], points[1 + n - j])
  end
  local results = { code:complex("%s + %s", points[1], table.concat(sums, " + ")) }
  for k = 1, #sums do
    local cosines, sines = {}, {}
    for j = 1, #sums do
      local re, im = root(j * k, n)
      cosines[j] = ("%s * %s"):format(sums[j], code:real(re))
      sines[j] = ("%s * %s"):format(differences[j], code:real(-im))
    end
    local even = code:complex("%s + %s", points[1], table.concat(cosines, " + "))
    local odd = code:rotate(code:complex("%s", table.concat(sines, " + ")), 1, 4)
    results[1 + k] = code:complex("%s + %s", even, odd)
    results[1 + n - k] = code:complex("%s - %s", even, odd)
  end
  return results
end

---The forward transform of a few points, by Cooley and Tukey's method down to primes.
---@param points string[]
---@return string[]
function Code:transform(points)
  local n = #points
  if n <= 2 then
    local a, b = points[1], points[2]
    return b and { self:complex("%s + %s", a, b), self:complex("%s - %s", a, b) } or points
  end
  local factor = n > 4 and n % 4 == 0 and 4 or 2
  while n % factor ~= 0 do
    factor = factor + 1
  end
  if factor == n then
    return transformPrime(self, points)
  end
  local rest, columns, results = math.floor(n / factor), {}, {}
  for first = 1, factor do
    local taken = {}
    for place = first, n, factor do
      taken[#taken + 1] = points[place]
    end
    for k, value in ipairs(self:transform(taken)) do
      columns[k] = columns[k] or {}
      columns[k][first] = self:rotate(value, (first - 1) * (k - 1), n)
    end
  end
  for k, column in ipairs(columns) do
    for place, value in ipairs(self:transform(column)) do
      results[k + (place - 1) * rest] = value
    end
  end
  return results
end

return butterflies
