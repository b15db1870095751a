local drivers = require "spec.support.drivers"

-- The number of dispatches in each submission that `source` makes after it prints "start".
local function submissions(changes, source)
  local start = [[
    local ctx = gpu.open()
    local x, step = ctx:zeros("u32", 4), ctx:kernel("inout u32 x", "x += 1u;")
    local function steps(count) for _ = 1, count do step(x) end end
    local function start() ctx:synchronize() print "start" io.stdout:flush() end
  ]]
  local output = drivers.run({ lavapipes = 1, changes = changes }, start .. source)
  local counts, most = {}, 0
  for count in output:match("start.*"):gmatch "submitted (%d+)" do
    counts[#counts + 1] = tonumber(count)
    most = math.max(most, counts[#counts])
  end
  return most, counts
end

-- Each dispatch takes 20 ms here, so ten fill a submission's 0.2 s.
local SLOW = "counted-dispatches,slow-dispatches"

describe("a submission", function()
  it("holds few commands that have never been timed", function()
    local most = submissions(
      "counted-dispatches,stalled",
      [[
      start()
      loader "next"()
      steps(100)
      ctx:flush()
      loader "rest"()
      assert(x:item(0) == 100)
    ]]
    )
    assert.equal(4, most)
  end)

  it("holds many commands that have proved quick", function()
    assert.is_true(submissions("counted-dispatches", "start() steps(3000)") > 20)
  end)

  it("is bounded by the time that its commands took before #slow", function()
    local most = submissions(SLOW, "start() steps(50) assert(x:item(0) == 50)")
    assert.is_true(most <= 10, most)
  end)

  it("does not hold all of a long graph #slow", function()
    local most = submissions(
      SLOW,
      [[
      local graph = ctx:record(function() steps(45) end)
      start()
      graph:replay()
      graph:replay()
      assert(x:item(0) == 90)
    ]]
    )
    assert.is_true(most <= 10, most)
  end)

  it("holds all of a graph whose commands have proved quick", function()
    local most = submissions(
      "counted-dispatches",
      [[
      local graph = ctx:record(function() steps(200) end)
      start()
      for _ = 1, 5 do
        graph:replay()
        ctx:synchronize()
      end
      assert(x:item(0) == 1000)
    ]]
    )
    assert.equal(200, most)
  end)
end)
