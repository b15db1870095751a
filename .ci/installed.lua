-- Run from outside the checkout with no cache, so that it needs all that was installed.
local gpu = require "gpu"

local ctx = gpu.open()
local x, y = ctx:buffer("f32", { 1, 2, 3 }), ctx:buffer("f32", { 30, 20, 10 })
local saxpy = ctx:kernel("f32 a, in f32 x, inout f32 y", "y = a * x + y;")
saxpy(2, x, y)
local result = y:sort():toTable()
assert(result[1] == 16 and result[2] == 24 and result[3] == 32, table.concat(result, " "))

gpu.save("installed.npz", { y = y })
assert(ctx:load("installed.npz").y:item(0) == 32)

local _, message = pcall(function()
  gpu.open { device = false }
end)
assert(tostring(message):find "^main%.lua:%d+: gpu: argument: ", message)

print("the installed module runs on " .. ctx:driver())
