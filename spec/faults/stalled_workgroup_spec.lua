-- What happens when a workgroup gives up waiting for another, which only a broken device brings
-- about. The shaders are given no patience here, so that every wait fails on every device.
local helper = require "spec.support.helper"
local tuning = require "gpu.op.tuning"

local function removePatience(file, constant)
  local shaders = require "gpu.glsl"
  local original = shaders[file]
  helper.defer(function()
    shaders[file] = original
  end)
  local changed, count = original:gsub(constant .. " = [^;]*;", constant .. " = 0u;")
  assert.equal(1, count)
  shaders[file] = changed
end

-- Queues `work(x)` on a device that is taken to let workgroups wait for each other.
local function expectLost(count, work)
  local ctx = helper.freshContext()
  local x = ctx:arange("u32", count)
  tuning.with(ctx, { progress = true }, function()
    helper.raises("lost", function()
      work(x):toTable()
    end, "a workgroup gave up waiting for another")
  end)
  helper.raises("lost", function()
    x:toTable()
  end)
end

describe("a workgroup that gives up waiting", function()
  it("makes a scan raise, and not give a wrong total", function()
    removePatience("primitives/lookback.glsl", "PATIENCE")
    expectLost(100000, function(x)
      return x:scan()
    end)
  end)

  it("makes a selection in a graph raise", function()
    removePatience("primitives/lookback.glsl", "PATIENCE")
    expectLost(100000, function(x)
      local graph, kept = x.context:record(function()
        return x:filter(">", 7)
      end)
      graph:replay()
      return kept
    end)
  end)

  it("makes a sort that runs all its passes in one launch raise", function()
    removePatience("primitives/sort/turns.glsl", "LONGEST_WAIT")
    expectLost(40000, function(x)
      return x:counted(x.context:buffer("u32", { 39000 })):sort()
    end)
  end)
end)
