-- The runtime suite starts this with empty caches. It prints the seconds of its first sort.
local data = require "bench.harness.data"
local ffi = require "ffi"
local gpu = require "gpu"
local measure = require "bench.harness.measure"
local verify = require "bench.harness.verify"

-- The keys come from the host, since a kernel that made them would start the compiler early.
local count = assert(tonumber(arg[1]), "usage: luajit bench/first_sort.lua COUNT")
local keys = ffi.new("uint32_t[?]", count)
for position = 0, count - 1 do
  keys[position] = data.hashAt(position, 1)
end
local ctx = gpu.open()
local x, sorted = ctx:buffer("u32", keys), nil
ctx:synchronize()
local seconds = measure.once(ctx, 1, function()
  sorted = x:sort()
end)
verify.sortedHashes(ctx, sorted)
print(seconds)
