local drivers = require "spec.support.drivers"
local helper = require "spec.support.helper"

-- Runs `work` again and again, with the next Vulkan call failing each time, until none is left.
-- `verify(ctx, code)` follows each failed run; `ctx` is nil if it did not open.
local SWEEP = [=[
  local SHADER = [[
    #version 450
    layout(local_size_x = 1) in;
    layout(binding = 0) buffer Data { uint data[]; };
    void main() { data[gl_WorkGroupID.x] *= 2u; }
  ]]
  local function work(ctx)
    local x, pinned, stream = ctx:buffer("u32", { 1, 2 }), ctx:pinned("u32", 2), ctx:stream()
    local increment = ctx:kernel("inout u32 x", "x += 1u;")
    local graph = ctx:record(function() increment(x) end)
    stream:run(graph.replay, graph)
    local double = ctx:shader { glsl = SHADER }
    double:dispatch(2, { data = x })
    local future = pinned:write(x):readAsync()
    ctx:profile(function() increment(x) end)
    -- Enough batches that some reuse a pool of descriptors.
    for _ = 1, 5 do
      ctx:synchronize()
      double:dispatch(2, { data = x })
    end
    local values = { future:wait(), x:toTable() }
    ctx:synchronize()
    helper.same({ { 4, 6 }, { 160, 224 } }, values)
    return { x, pinned, stream, increment, graph, future }
  end

  local function sweep(allowed, verify)
    local advance, rest, failures = loader "next", loader "rest", 0
    repeat
      advance()
      local ctx
      local ok, result = pcall(function()
        ctx = gpu.open()
        return work(ctx)
      end)
      if not ok then
        local function again() error(result, 0) end
        helper.raises(ctx and allowed or allowed .. "|unavailable", again)
        failures = failures + 1
        if ctx then
          verify(ctx, gpu.errorCode(result))
        end
      end
      if ctx then
        ctx:close()
        assert(ctx:isClosed())
      end
      local reached = rest(true)
      assert(ok or reached, result)
      helper.collect()
    until not reached
    assert(failures >= 10, "too few calls failed")
  end
]=]

-- Each of these replaces `work`. They are apart since a sweep takes the square of its work's time.
local WORKS = {
  -- `large` takes two pieces of staging, which differ because its period does not divide 16 MiB.
  transfers = [[
    local small = "0123456789abc"
    local large, path = small:rep(1300000), helper.writeFile(os.getenv "FOLDER" .. "/data", small)
    function work(ctx)
      ctx:scope(function()
        assert(ctx:buffer("u8", large):toBytes() == large, "the large buffer differs")
        helper.same(small, ctx:wrap("u8", small):clone():toBytes())
        helper.same(small, ctx:mapFile(path):clone():toBytes())
      end)
    end
  ]],
  images = [=[
    local SAMPLE = [[
      #version 450
      layout(binding = 0) uniform usampler1D source;
      layout(binding = 1, r32ui) uniform uimageBuffer target;
      void main() { imageStore(target, 0, imageLoad(target, 0) + texture(source, 1.25)); }
    ]]
    function work(ctx)
      local sample, target = ctx:shader { glsl = SAMPLE }, ctx:buffer("u32", { 1 })
      local arguments = { source = { ctx:buffer("u32", { 5, 7 }), edge = "wrap" }, target = target }
      ctx:record(function() sample:dispatch(1, arguments) end):replay()
      helper.same({ 11 }, sample:dispatch(1, arguments):toTable())
    end
  ]=],
  primitives = [[
    local values, kept = helper.sequence(251, function(index) return index * 89 % 251 end), {}
    for index = 1, 200 do
      kept[#kept + 1] = values[index] > 100 and values[index] or nil
    end
    table.sort(kept)
    function work(ctx)
      local counted = ctx:buffer("u32", values):counted(ctx:buffer("u32", { 200 }))
      helper.same(kept, counted:filter(">", 100):sort():toTable())
    end
  ]],
}

local LOST = [[
  sweep("lost", function(ctx)
    helper.raises("lost", function() ctx:synchronize() end)
    helper.raises("lost", function() ctx:zeros("u32", 4):toTable() end)
    helper.raises("lost", function() ctx:synchronize() end)
  end)
]]

-- Work that was queued cannot be taken back, so a failed submission may end the context.
local OUT_OF_MEMORY = [[
  sweep("memory|lost", function(ctx, code)
    loader "rest"()
    local ok, message = pcall(work, ctx)
    assert(ok and code == "memory" or gpu.errorCode(message) == "lost", message)
  end)
]]

local function run(changes, source)
  local env = { FOLDER = helper.folder() }
  local options = { lavapipes = 1, changes = changes, validate = false, env = env }
  return drivers.run(options, SWEEP .. source)
end

describe("a failing device", function()
  it("is lost from then on, whichever call finds it, and can be closed #slow", function()
    local output = run("lost=0", LOST)
    helper.contains(
      output,
      "failed vkCreateDevice",
      "failed vkAllocateMemory",
      "failed vkQueueSubmit"
    )
  end)

  it("runs out of memory at any call with an error or the right answer #slow", function()
    local output = run("memory=0", OUT_OF_MEMORY)
    helper.contains(
      output,
      "failed vkAllocateMemory",
      "failed vkCreateComputePipelines",
      "failed vkResetDescriptorPool"
    )
  end)

  for _, name in ipairs { "transfers", "primitives" } do
    local title = name .. (name == "primitives" and " #slow #compiling" or " #slow")

    it("with separate memory is lost at any call of " .. title, function()
      helper.contains(run("separate-memory,lost=0", WORKS[name] .. LOST), "failed vkQueueSubmit")
    end)

    it("with separate memory runs out at any call of " .. title, function()
      local output = run("separate-memory,memory=0,exhausted", WORKS[name] .. OUT_OF_MEMORY)
      helper.contains(output, "failed vkAllocateMemory", "failed vkMapMemory")
    end)
  end

  it("runs out of memory or is lost at any call that makes an image #slow", function()
    for changes, source in pairs { ["memory=0"] = OUT_OF_MEMORY, ["lost=0"] = LOST } do
      helper.contains(
        run("separate-memory," .. changes, WORKS.images .. source),
        "failed vkBindImageMemory",
        "failed vkCreateImageView",
        "failed vkCreateBufferView",
        "failed vkCreateSampler"
      )
    end
  end)

  it("never runs a kernel twice when the copy back to a strided view fails #slow", function()
    run(
      "memory=0",
      [[
      local advance, rest = loader "next", loader "rest"
      repeat
        rest()
        local ctx = gpu.open()
        local kernel = ctx:kernel("inout uvec2 v, inout u32 n", "v += 1u; n += 1u;")
        local pairs, n = ctx:zeros("u32", { 2, 2 ^ 17 }):transpose(), ctx:zeros("u32", 2 ^ 17)
        kernel(pairs, n)
        ctx:synchronize()
        advance()
        local ok, message = pcall(kernel, pairs, n)
        local reached = rest(true)
        assert(ok and n:item(0) == 2 and pairs:item(0, 1) == 2 or gpu.errorCode(message) == "lost")
        ctx:close()
      until not reached
    ]]
    )
  end)

  it("ends every kind of wait, and leaves a new context to work", function()
    run(
      "lost=0",
      [[
      local ctx = gpu.open()
      local x, pinned, stream, increment, graph = helper.unpack(work(ctx))
      increment(pinned)
      local future = pinned:readAsync()
      loader "next"()
      helper.raises("lost", function() ctx:synchronize() end)
      for _, use in ipairs {
        function() future:wait() end,
        function() future:ready() end,
        function() stream:synchronize() end,
        function() pinned:map(error) end,
        function() x:toTable() end,
        function() increment(x) ctx:flush() end,
        function() graph:replay() ctx:flush() end,
      } do
        helper.raises("lost", use)
      end
      for _, object in ipairs { future, graph, increment, stream, pinned, x, ctx } do
        object:close()
        assert(object:isClosed())
      end
      assert(loader "rest"(true))
      work(gpu.open())
    ]]
    )
  end)
end)
