local drivers = require "spec.support.drivers"
local helper = require "spec.support.helper"

-- Defines `program(seed)`, which mixes copies that are large enough for a queue of their own with
-- other work. Every byte of a buffer is the same, so the model is one number for each.
local PROGRAM = [[
  local BYTES, ROOTS, STEPS = 2 ^ 21, 5, 60
  local ctx = gpu.open()
  local bump = ctx:kernel("inout uvec4 x", "x += 0x01010101u;")
  local function bytesOf(value) return string.char(value):rep(BYTES) end

  local function program(seed)
    local random, roots, agrees = helper.random(seed), {}, true
    local function renew(root)
      if root.buffer then root.buffer:close() end
      root.buffer, root.value = (random(3) == 1 and ctx.pinned or ctx.zeros)(ctx, "u8", BYTES), 0
    end
    local function read(root) agrees = agrees and root.buffer:toBytes() == bytesOf(root.value) end
    local function copy(root, other) root.buffer:write(other.buffer) root.value = other.value end
    local function launch(root)
      bump(root.buffer:reinterpret "uvec4")
      root.value = root.value + 1
    end
    local steps = {
      renew, read, copy, copy, launch, launch,
      function(root) root.value = random(99) root.buffer:write(bytesOf(root.value)) end,
      function(root) root.value = random(99) root.buffer:fill(root.value) end,
      function(root, other) ctx:record(function() copy(root, other) end):replay() end,
      function(root) agrees = agrees and root.buffer:item(BYTES - 1) == root.value end,
    }
    for place = 1, ROOTS do
      roots[place] = {}
      renew(roots[place])
    end
    -- Without streams, some of the copies stay on the compute queue.
    local streams = seed % 2 == 1 and { ctx:stream(), ctx:stream() } or {}
    for _ = 1, STEPS do
      local stream, step = streams[random(3)], helper.pick(random, steps)
      local root, other = helper.pick(random, roots), helper.pick(random, roots)
      if stream then stream:run(step, root, other) else step(root, other) end
    end
    for _, root in ipairs(roots) do read(root) end
    return agrees
  end
]]

local function withCopyQueues(changes, source)
  local options = { lavapipes = 1, changes = "separate-memory,copy-queues," .. changes }
  options.validate = changes == ""
  local output = drivers.run(options, source)
  helper.contains(output, "held a copy")
  return output
end

describe("large copies on queues of their own", function()
  local AGREE = PROGRAM .. "for seed = 1, 6 do assert(ctx:scope(program, seed), seed) end"

  it("keep program order #slow", function()
    withCopyQueues("", AGREE)
  end)

  it("keep program order on the device under test #slow", function()
    drivers.run({}, AGREE)
  end)

  it("go wrong when the waits for them are taken out #slow", function()
    withCopyQueues("no-waits", PROGRAM .. "assert(not program(1)) ctx:close()")
  end)

  it("are used only when there is something to overlap", function()
    local output = withCopyQueues(
      "",
      [[
      local ctx = gpu.open()
      local x, pinned = ctx:zeros("u8", 2 ^ 21), ctx:pinned("u8", 2 ^ 21)
      local function upload(value, name, before)
        ctx:synchronize()
        pinned:write(string.char(value):rep(2 ^ 21))
        io.stderr:write("<", name)
        local kept = before()
        x:write(pinned)
        io.stderr:write(">")
        assert(x:item(2 ^ 21 - 1) == value)
        if kept then kept:close() end
      end
      upload(1, "alone", function() end)
      upload(2, "kernel", function() return ctx:zeros("u8", 2 ^ 16) end)
      upload(3, "stream", function() return ctx:stream() end)
      upload(4, "again", function() end)

      -- The work grows until it outlasts the call that it should be seen by.
      local step, busy = ctx:kernel("inout u32 y", "y += 1u;"), ctx:zeros("u32", 2 ^ 22)
      for launches = 1, 100 do
        ctx:synchronize()
        for _ = 1, launches do step(busy) end
        local mark = ctx:mark()
        ctx:flush()
        io.stderr:write("<try")
        x:write(pinned)
        local outlasted = not mark:ready()
        io.stderr:write(outlasted and "running>" or ">")
        if outlasted then break end
      end
      ctx:close()
    ]]
    )
    for name, held in pairs { alone = false, kernel = true, stream = true, again = false } do
      assert.equal(held, output:match("<" .. name .. "(.-)>"):find "held a copy" ~= nil, name)
    end
    helper.contains(output:match "<try([^<]*)running>", "held a copy")
  end)

  it("count as work of the stream that asked for them", function()
    withCopyQueues(
      "",
      [[
      local ctx = gpu.open()
      local x, pinned = ctx:zeros("u8", 2 ^ 21), ctx:pinned("u8", 2 ^ 21)
      local stream = ctx:stream { ordered = false }
      ctx:synchronize()
      for value, wait in ipairs {
        function() stream:synchronize() end,
        function() stream:mark():wait() end,
        function() local mark = stream:mark() repeat until mark:ready() end,
        function() repeat until not pinned:inUse() end,
      } do
        stream:run(function() pinned:write(x:fill(value)) end)
        wait()
        assert(not pinned:inUse() and pinned:item(2 ^ 21 - 1) == value)
      end

      local bytes = ("0123456789abcdefg"):rep(2 ^ 21)
      assert(stream:run(function() return ctx:buffer("u8", bytes):toBytes() end) == bytes)
      pinned:write(x)
      ctx:close()
    ]]
    )
  end)
end)
