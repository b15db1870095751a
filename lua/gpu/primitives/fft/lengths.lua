-- Which lengths a Fourier transform takes directly, and how it factors them.
local lengths = {}

---The longest transform. Bluestein's method takes roots of twice the length, in 32 bits.
lengths.MOST = 2 ^ 30

local PRIMES = { 2, 3, 5, 7, 11, 13 }

---@param length integer
---@return integer? prime its greatest prime factor or 1, unless that is too large for a butterfly
function lengths.greatestFactor(length)
  local greatest = 1
  for _, prime in ipairs(PRIMES) do
    while length % prime == 0 do
      length, greatest = length / prime, prime
    end
  end
  return length == 1 and greatest or nil
end

---The least length from `least` up that transforms quickly, also as a real one. It is a power of
---two times a number below 16, so it is at most an eighth longer, and few shaders serve all sizes.
---@param least integer
---@return integer
function lengths.fast(least)
  local step = 2
  while 16 * step < least do
    step = 2 * step
  end
  return least <= 1 and 1 or math.ceil(least / step) * step
end

---Cuts a length into few factors of like size, the largest first.
---@param length integer which has a `greatestFactor`
---@param most integer for each of them, and at least that prime
---@return integer[]
function lengths.split(length, most)
  local factors = {}
  while length > most do
    local count, chosen = 2, nil
    while most ^ count < length do
      count = count + 1
    end
    for factor = most, 2, -1 do
      if length % factor == 0 and (not chosen or factor ^ count >= length) then
        chosen = factor
      end
    end
    factors[#factors + 1], length = chosen, math.floor(length / chosen)
  end
  factors[#factors + 1] = length
  return factors
end

---The radices of a line: the fewest stages, and of those the ones with the fewest threads.
---@param length integer which has a `greatestFactor`
---@param held integer the most points that a thread holds, and at least that prime
---@return integer[] radices the largest first
---@return integer threads that the line needs
function lengths.radices(length, held)
  local best, fewest = { length }, 1
  local function search(rest, radices, threads)
    if rest == 1 and (#best == 1 or #radices < #best or #radices == #best and threads < fewest) then
      best, fewest = radices, threads
    elseif #best == 1 or #radices < #best then
      for radix = radices[#radices] or held, 2, -1 do
        if rest % radix == 0 then
          local longer = {}
          for stage = 1, #radices + 1 do
            longer[stage] = radices[stage] or radix
          end
          local needed = math.ceil(length / radix / math.floor(held / radix))
          search(rest / radix, longer, math.max(threads, needed))
        end
      end
    end
  end
  if length > held then
    search(length, {}, 1)
  end
  return best, fewest
end

return lengths
