local drivers = require "spec.support.drivers"
local helper = require "spec.support.helper"
local strictJson = require "spec.support.strict_json"

-- The events of a trace file that have a duration, in either form of the Trace Event Format.
local function slices(path)
  local trace, found = strictJson.document(path), {}
  for _, event in ipairs(trace.traceEvents or trace) do
    found[#found + 1] = event.ph == "X" and event or nil
  end
  return found
end

local function names(list)
  return helper.sequence(#list, function(position)
    return list[position + 1].name
  end)
end

describe("a profile", function()
  local ctx, x, first, second

  local function named(name)
    return ctx:kernel("inout u32 x", "x += 1u;", { name = name })
  end

  before_each(function()
    helper.needFeature "timestamps"
    ctx = helper.context()
    x, first, second = ctx:zeros("u32", 1000), named "first", named "second"
  end)

  local function threeLaunches()
    return (ctx:profile(function()
      first(second(first(x)))
    end))
  end

  it("has a span for each launch, in order and within its total", function()
    local profile, previous = threeLaunches(), 0
    assert.is_false(x:inUse())
    assert.equal(3, x:item(999))
    assert.same({ "first", "second", "first" }, names(profile.spans))
    assert.is_true(profile.seconds > 0)
    for _, span in ipairs(profile.spans) do
      assert.is_true(span.start >= previous and span.seconds >= 0)
      assert.is_true(span.start + span.seconds <= profile.seconds + 1e-9)
      previous = span.start
    end
  end)

  it("holds only what its function queued", function()
    first(x)
    assert.has_error(function()
      ctx:profile(function()
        first(x)
        error("stop", 0)
      end)
    end, "stop")
    local profile = ctx:profile(function()
      second(x)
    end)
    first(x)
    ctx:synchronize()
    assert.same({ "second" }, names(profile.spans))
    assert.equal(4, x:item(0))
  end)

  it("holds the work of every stream, across waits and closed kernels", function()
    local profile = ctx:profile(function()
      ctx:stream():run(function()
        first(x)
      end)
      first:close()
      ctx:synchronize()
      ctx:stream():run(function()
        second(x)
      end)
    end)
    assert.same({ "first", "second" }, names(profile.spans))
  end)

  it("holds fills and replays", function()
    local graph = ctx:record(function()
      first(x)
    end)
    assert.is_true(#ctx:profile(function()
      x:fill(1)
    end).spans >= 1)
    assert.is_true(#ctx:profile(function()
      graph:replay()
    end).spans >= 1)
    graph:replay()
    assert.equal(3, x:item(0))
  end)

  it("holds thousands of spans", function()
    local one = x:slice(0, 0, 1)
    local profile = ctx:profile(function()
      for _ = 1, 3000 do
        first(one)
      end
    end)
    assert.same({ 3000, 3000 }, { #profile.spans, one:item() })
  end)

  it("may be empty", function()
    local profile, path = ctx:profile(function() end), helper.folder() .. "/trace.json"
    assert.same({}, profile.spans)
    assert.is_true(profile.seconds >= 0)
    assert.is_nil(tostring(profile):lower():find "nan")
    profile:save(path)
    assert.same({}, slices(path))
  end)

  it("raises a fault of the work that it waits for, once", function()
    local gather = ctx:kernel("in u32 items[], out u32 y", "y = items(7777);")
    local y = ctx:zeros("u32", 1)
    helper.raises("bounds", function()
      ctx:profile(function()
        gather(x, y)
      end)
    end, "7777")
    assert.equal(3, #threeLaunches().spans)
  end)

  it("prints as a table with a line for each name", function()
    local text = tostring(threeLaunches())
    assert.matches("first[^\n]*%d", text)
    assert.matches("second[^\n]*%d", text)
    assert.is_nil(text:find "first[^\n]*second")
  end)

  it("saves its spans as a trace in microseconds, over an older file", function()
    local profile = threeLaunches()
    local path = helper.writeFile(helper.folder() .. "/tracé 1.json", ("old"):rep(10000))
    profile:save(path)
    local events = slices(path)
    assert.same(names(profile.spans), names(events))
    for place, span in ipairs(profile.spans) do
      local event = events[place]
      assert.near(span.seconds * 1e6, event.dur, 0.01)
      assert.near((span.start - profile.spans[1].start) * 1e6, event.ts - events[1].ts, 0.01)
      assert.is_number(event.pid)
      assert.is_number(event.tid)
    end
  end)

  it("saves spans that overlap on separate tracks", function()
    local profile, path = threeLaunches(), helper.folder() .. "/trace.json"
    for place, span in ipairs(profile.spans) do
      span.start, span.seconds = place, 1.5
    end
    profile:save(path)
    local events = slices(path)
    assert.same({ 1, 2, 1 }, { events[1].tid, events[2].tid, events[3].tid })
  end)

  it("keeps any name as text", function()
    local path = helper.folder() .. "/trace.json"
    local profile = ctx:profile(function()
      for _, name in ipairs(strictJson.HOSTILE_NAMES) do
        named(name)(x)
      end
    end)
    assert.same(strictJson.HOSTILE_NAMES, names(profile.spans))
    helper.contains(tostring(profile), "100%s %d %n")
    profile:save(path)
    assert.same(strictJson.HOSTILE_NAMES, names(slices(path)))
  end)

  it("saves valid JSON for a name that is not UTF-8", function()
    local path = helper.folder() .. "/trace.json"
    ctx
      :profile(function()
        named "caf\233 \237\160\128 \240\159"(x)
      end)
      :save(path)
    helper.contains(slices(path)[1].name, "caf")
  end)

  it("raises io, with the path, when it cannot be saved", function()
    local profile, folder = threeLaunches(), helper.folder()
    for _, path in ipairs { folder .. "/missing/trace.json", folder } do
      helper.raises("io", function()
        profile:save(path)
      end, path)
    end
    helper.raises("argument", function()
      profile:save()
    end, "path")
  end)

  it("saves the same numbers under a comma locale, after its context has ended", function()
    local env = helper.commaLocale()
    env.TRACE = helper.folder() .. "/trace.json"
    local output = drivers.run(
      { env = env },
      [[
      assert(os.setlocale("comma", "numeric"))
      local ctx = gpu.open()
      local half = ctx:kernel("out f32 y", "y = HALF;", { constants = { HALF = 0.5 } })
      local y = ctx:zeros("f32", 1)
      local profile = ctx:profile(function() half(y) end)
      assert(y:item() == 1 / 2)
      ctx:close()
      profile:save(os.getenv "TRACE")
      print(("nanoseconds %d"):format(math.floor(profile.spans[1].seconds * 1e9)))
    ]]
    )
    assert.near(tonumber(output:match "nanoseconds (%d+)") / 1000, slices(env.TRACE)[1].dur, 0.01)
  end)
end)
