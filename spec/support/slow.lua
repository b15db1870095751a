-- Copies that take tens of microseconds on a GPU, so that later work overtakes them unless it is
-- made to wait.
local slow = {}

local ROUNDS = 12000

-- `delay` gives `start` back after a long chain of dependent steps. The compiler cannot fold the
-- chain, since it does not know that `one` is 1.
slow.HEADER = ([[
  uint delay(uint start, uint one) {
    uint value = start;
    for (uint turn = 0u; turn < %du; turn++) {
      value = (value * one + 1u) ^ (one - 1u);
    }
    return value - %du;
  }
]]):format(ROUNDS, ROUNDS)

-- Two functions of (source, target) for `u32` buffers of `ctx`. The first reads only at its end, so
-- a later write must wait for it; the second writes only at its end.
function slow.copies(ctx)
  local function copy(name, parameters, body)
    local kernel = ctx:kernel(parameters, body, { name = name, header = slow.HEADER })
    return function(source, target)
      kernel(1, source, target)
    end
  end
  return copy("readLate", "u32 one, in u32 x[], out u32 y", "y = x(delay(i, one));"),
    copy("writeLate", "u32 one, in u32 x, out u32 y", "y = delay(x, one);")
end

return slow
