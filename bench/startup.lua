-- A whole small program, which the runtime suite starts. It prints the clock at its first result,
-- less the time that opening the device took.
local gpu = require "gpu"
local measure = require "bench.harness.measure"

local start = measure.now()
local ctx = gpu.open()
local opening = measure.now() - start

local x, y = ctx:buffer("f32", { 1, 2, 3 }), ctx:buffer("f32", { 30, 20, 10 })
ctx:kernel("f32 a, in f32 x, inout f32 y", "y = a * x + y;")(2, x, y)
local result = y:toTable()
local finish = measure.now()

assert(result[1] == 32 and result[2] == 24 and result[3] == 16, "wrong result")
print(("%.6f"):format(finish - opening))
