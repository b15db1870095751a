-- Works on the host's device, and shares a buffer with it in each direction.
local engine = ...
local gpu = require "gpu"

local COUNT = 100000
local ctx = gpu.open { vulkan = engine.vulkan }

-- The host fills a buffer of its own, and the library goes on from there, in the same memory.
local theirs = engine.newBuffer(4 * COUNT)
engine.fill(3, theirs, 0, 4 * COUNT)
local adopted = ctx:adopt("u32", { buffer = theirs, count = COUNT })
local ours = adopted:scan()
assert(ours:item(COUNT - 1) == 3 * COUNT)

-- After `flush`, the host's work sees the library's results.
ctx:kernel("inout u32 x", "x *= 2u;")(ours)
ctx:flush()
engine.copy(theirs, 0, ours:native())

local low, middle, high = engine.contents(theirs):byte(-4, -2)
local last = low + 256 * middle + 65536 * high
assert(last == 6 * COUNT)
print(("the host reads %d from %s"):format(last, ctx:driver()))
ctx:close()
