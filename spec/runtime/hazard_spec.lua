local helper = require "spec.support.helper"

local COUNT = 2048

-- It reads `t` all through a long run, and gives the sum of 1,000 elements.
local SLOW_READER = {
  "in u32 t[], out u32 y",
  "y = 0u; for (uint k = 0u; k < 1000u; k++) { y += t((i + k * 7u + y) % uint(t_shape[0])); }",
}

local function constant(value)
  return helper.sequence(COUNT, function()
    return value
  end)
end

describe("queued work", function()
  local ctx, step, slowly
  setup(function()
    ctx = helper.context()
    step, slowly = ctx:kernel("inout u32 y", "y += 1u;"), ctx:kernel(helper.unpack(SLOW_READER))
  end)

  it("sees the work before it: 1,000 chained increments", function()
    local x = ctx:zeros("u32", COUNT)
    for _ = 1, 1000 do
      step(x)
    end
    helper.same(constant(1000), x:toTable())
  end)

  it("is never read stale: 1,000 launches, each read at once", function()
    local x = ctx:zeros("u32", COUNT)
    for round = 1, 1000 do
      helper.same(round, step(x):item(round))
    end
  end)

  it("reads the old values when any kind of write follows it", function()
    local writes = {
      fill = function(x)
        x:fill(9)
      end,
      write = function(x)
        x:write(constant(9))
      end,
      copy = function(x)
        x:write(ctx:zeros("u32", COUNT))
      end,
      kernel = step,
      reuse = function(x)
        x:close()
        ctx:empty("u32", COUNT):fill(9)
        ctx:buffer("u32", constant(9))
      end,
    }
    for name, write in pairs(writes) do
      local x = ctx:buffer("u32", constant(3))
      local sums = slowly:launch(COUNT, x)
      write(x)
      helper.same(constant(3000), sums:toTable(), name)
    end
  end)

  it("does not overwrite a later write, nor the next owner of its memory", function()
    local x = ctx:buffer("u32", constant(3))
    helper.same(constant(9), slowly:launch(COUNT, x):fill(9):toTable())
    slowly:launch(COUNT, x):close()
    helper.same(constant(0), ctx:zeros("u32", COUNT):toTable())
  end)

  it("outlives its kernel", function()
    local own = ctx:kernel(helper.unpack(SLOW_READER))
    local sums = own:launch(COUNT, ctx:buffer("u32", constant(3)))
    own:close()
    helper.same(constant(3000), sums:toTable())
  end)

  it("is ordered after a write through a device address", function()
    local poke = ctx:kernel("u64 target, u32 value", "Words(target).at[i] += value;", {
      header = "layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };",
    })
    local x = ctx:zeros("u32", COUNT + 1)
    local tail = x:slice(0, 1)
    assert.is_true(tail:address() == x:address() + 4)
    for _ = 1, 50 do
      poke:launch(COUNT, tail:address(), 2)
      step(tail)
    end
    helper.same(constant(150), tail:clone():toTable())
    assert.equal(0, x:item(0))
    x:close()
  end)

  it("gives the results of program order for a random program", function()
    local random, buffers, values = helper.random(801), {}, {}
    local mix = ctx:kernel("in u32 a, in u32 b, out u32 y", "y = (a * 3u + b) % 65521u;")
    for slot = 1, 6 do
      buffers[slot], values[slot] = ctx:buffer("u32", constant(slot)), slot
    end
    for turn = 1, 1500 do
      local action, target, a, b = random(12), random(6), random(6), random(6)
      if action == 1 then
        values[target] = turn
        buffers[target]:fill(turn)
      elseif action == 2 then
        values[target] = turn
        buffers[target]:write(constant(turn))
      elseif action == 3 and a ~= target then
        values[target] = values[a]
        buffers[target]:write(buffers[a])
      elseif action == 4 then
        local old = buffers[target]
        buffers[target], values[target] = buffers[a]:clone(), values[a]
        old:close()
      elseif action == 5 and random(4) == 1 then
        helper.same(values[a], buffers[a]:item(random(0, COUNT - 1)), "turn " .. turn)
      else
        values[target] = (values[a] * 3 + values[b]) % 65521
        mix(buffers[a], buffers[b], buffers[target])
      end
    end
    for slot, buffer in ipairs(buffers) do
      helper.same(constant(values[slot]), buffer:toTable())
    end
  end)
end)
