-- Counts the primes in one block of numbers. Each thread's state has its own context.
local number = ...
local gpu = require "gpu"

local BLOCK = 50000
local first = (number - 1) * BLOCK
local isPrime = gpu.shared():kernel(
  "u32 first, out u32 prime",
  [[
    uint n = first + i, divisor = 2u;
    while (divisor * divisor <= n && n % divisor != 0u) divisor++;
    prime = uint(n > 1u && divisor * divisor > n);
  ]]
)
local primes = isPrime:launch(BLOCK, first):reduce("sum"):item()
io.write(("worker %d: %d primes from %d to %d\n"):format(number, primes, first, first + BLOCK - 1))
