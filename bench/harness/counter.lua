-- The small launch: a kernel that adds 1, so that a buffer tells how many launches it has seen.
local verify = require "bench.harness.verify"

local ELEMENTS = 256

---The launches take turns over the buffers: with one, each needs the last.
---@param ctx any
---@param bufferCount integer
---@return fun(index: integer) launch
---@return fun(launches: integer) expect checks the total so far, a multiple of `bufferCount`
return function(ctx, bufferCount)
  local increment, buffers = ctx:kernel("inout u32 x", "x += 1u;"), {}
  for index = 1, bufferCount do
    buffers[index] = ctx:zeros("u32", ELEMENTS)
  end
  local function launch(index)
    increment(buffers[index % bufferCount + 1])
  end
  local function expect(launches)
    for _, buffer in ipairs(buffers) do
      for _, seen in ipairs(buffer:toTable()) do
        verify.near("a buffer's count of launches", seen, launches / bufferCount)
      end
    end
  end
  return launch, expect
end
