local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("a counted view", function()
  local ctx, increment, add

  setup(function()
    ctx = helper.context()
    increment = ctx:kernel("inout u32 x", "x += 1u;")
    add = ctx:kernel("in u32 a, in u32 b, out u32 c", "c = a + b;")
  end)

  -- The first `length` of 0 to capacity - 1, its counter, and the whole buffer.
  local function counting(length, capacity)
    local x, counter = ctx:buffer("u32", helper.sequence(capacity)), ctx:buffer("u32", { length })
    return x:counted(counter), counter, x
  end

  it("keeps its capacity as count, and has its counter's length, clamped", function()
    local view, counter = counting(0, 5)
    assert.equal(counter, view.counter)
    for _, length in ipairs { 0, 1, 4, 5, 6, 2 ^ 31, 2 ^ 32 - 1 } do
      counter:fill(length)
      assert.same({ 5, math.min(length, 5) }, { view.count, #view })
    end
  end)

  it("may have no capacity, and any view as its elements or its counter", function()
    assert.equal(0, #ctx:zeros("u32", 0):counted(ctx:buffer("u32", { 3 })))
    local grid = ctx:buffer("u32", { { 1, 2 }, { 3, 4 }, { 5, 6 } })
    local view = grid:at(1, 1):counted(ctx:buffer("u32", { 9, 9, 9, 2 }):slice(0, 3))
    assert.same({ 3, 5 }, increment(view):toTable())
    assert.same({ { 1, 3 }, { 3, 5 }, { 5, 6 } }, grid:toTable())
    assert.is_nil(grid.counter)
  end)

  it("needs rank 1 and one live u32", function()
    local view, counter, x = counting(1, 4)
    helper.raises("argument", function()
      x:reshape({ 2, 2 }):counted(counter)
    end, "rank")
    helper.raises("argument", function()
      x:counted(ctx:zeros("i32", 1))
    end, "u32", "i32")
    helper.raises("argument", function()
      x:counted(ctx:zeros("u32", 2))
    end, "2")
    helper.raises("argument", function()
      x:counted(ctx:zeros("u32", 0))
    end)
    helper.raises("argument", function()
      x:counted(3)
    end, "3")
    counter:close()
    helper.raises("closed", function()
      x:counted(counter)
    end)
    helper.raises("closed", function()
      return #view
    end)
    helper.raises("closed", function()
      increment(view)
    end)
    assert.same({ 0, 1, 2, 3 }, x:toTable())
  end)

  it("keeps its buffer and counter alive, and leaves them when it is closed", function()
    local kept = counting(2, 4)
    helper.collect()
    assert.same({ 0, 1 }, kept:toTable())
    local view, counter, x = counting(2, 4)
    view:close()
    assert.same({ 2, 3 }, { counter:item(), x:item(3) })
  end)

  it("keeps alive the `out` that a primitive made it from", function()
    local kept = ctx:buffer("i32", { 1, 2, 3 }):filter(">", 1, { out = ctx:empty("i32", 3) })
    helper.collect()
    assert.same({ 2, 3 }, kept:toTable())
  end)

  it("leaves a scope together with its counter", function()
    local view, sum = ctx:scope(function()
      return (counting(2, 4)), add(counting(3, 4), 10)
    end)
    assert.same({ { 0, 1 }, { 10, 11, 12 } }, { view:toTable(), sum:toTable() })
  end)

  describe("as a kernel's argument", function()
    it("runs exactly its length, for lengths around a vector and a workgroup", function()
      local counter = ctx:zeros("u32", 1)
      for _, type in ipairs { "u8", "u32" } do
        local bump = ctx:kernel("inout " .. type .. " x", "x += 1u;")
        for _, length in ipairs { 0, 1, 3, 4, 5, 15, 17, 255, 256, 257, 1023, 1025, 1100, 5000 } do
          local x = ctx:zeros(type, 1100)
          bump(x:counted(counter:fill(length)))
          helper.same(
            helper.sequence(1100, function(position)
              return position < length and 1 or 0
            end),
            x:toTable(),
            type .. " at " .. length
          )
        end
      end
    end)

    it("starts no more invocations of the body than its length", function()
      local tally = ctx:kernel("in u32 x, inout u32 total[]", "atomicAdd(total(0), 1u);")
      assert.equal(300, tally(counting(300, 5000), ctx:zeros("u32", 1)):item())
    end)

    it("gives the body its length as the range", function()
      local x = ctx:zeros("i32", 5):counted(ctx:buffer("u32", { 2 }))
      assert.same({ 2, 2 }, ctx:kernel("out i32 x", "x = range[0];")(x):toTable())
    end)

    it("reads the counter when the work runs", function()
      local view, counter, x = counting(0, 4)
      for _ = 1, 3 do
        ctx:stream():run(function()
          increment(counter)
        end)
        increment(view)
      end
      counter:fill(4)
      assert.same({ 3, 3, 3, 3 }, x:toTable())
    end)

    it("reads it anew at each replay, which shows that nothing is read back", function()
      local view, counter = counting(0, 4)
      local graph, sum, copy = ctx:record(function()
        return add(view, 10), view:slice(0, 1):clone()
      end)
      for _, case in ipairs { { 3, { 10, 11, 12 }, { 1, 2 } }, { 1, { 10 }, {} } } do
        counter:fill(case[1])
        graph:replay()
        assert.same({ case[2], case[3] }, { sum:toTable(), copy:toTable() })
      end
    end)

    it("takes the least of several lengths", function()
      local three, five, plain = counting(3, 6), counting(5, 6), select(3, counting(0, 6))
      assert.same({ 0, 2, 4 }, add(three, five):toTable())
      assert.same({ 0, 2, 4 }, add(five, three):toTable())
      assert.same({ 0, 2, 4, 6, 8 }, add(plain, five):toTable())
      local two = counting(2, 6)
      add(five, 7, two)
      assert.same({ 7, 8 }, two:toTable())
    end)

    it("gives a new output its own copy of the length", function()
      local view, counter = counting(2, 4)
      local split = ctx:kernel("in u32 x, out u32 a, out f32 b", "a = x; b = float(x) / 2.0;")
      local a, b = split(view)
      counter:fill(4):close()
      assert.same({ 4, { 0, 1 } }, { a.count, a:toTable() })
      a.counter:fill(1)
      assert.same({ 0 }, a:toTable())
      a:close()
      assert.same({ 0, 0.5 }, b:toTable())
    end)

    it("frees that copy with the output", function()
      local own = helper.freshContext()
      local view = own:zeros("u32", 4):counted(own:buffer("u32", { 2 }))
      local copy, before = own:kernel("in u32 x, out u32 y", "y = x;"), own:memory().active
      copy(view):close()
      view:clone():close()
      own:synchronize()
      assert.equal(before, own:memory().active)
    end)

    it("shows its length to a whole buffer that is read, and faults past it", function()
      local last =
        ctx:kernel("in u32 t[], out uvec2 y", "y = uvec2(t_shape[0], t(t_shape[0] - 1));")
      local view, counter = counting(3, 9)
      assert.same({ 3, 2 }, last:launch(1, view):item())
      counter:fill(100)
      assert.same({ 9, 8 }, last:launch(1, view):item())
      counter:fill(6)
      assert.same({ 3, 5 }, last:launch(1, view:slice(0, 1, 4, 2)):item())
      local get = ctx:kernel("in u32 t[], out u32 y", "y = t(i);")
      helper.raises("bounds", function()
        get:launch(7, view):toTable()
      end, "{6} on 't', whose shape is {6}")
    end)

    it("gives a whole buffer the length that it had before the kernel ran", function()
      local grow = ctx:kernel(
        "in u32 t[], inout u32 count[], out i32 y",
        "atomicAdd(count(0), 1u); y = t_shape[0];"
      )
      local view, counter = counting(3, 100)
      assert.same({ 3, 3, 3, 3, 3 }, select(2, grow:launch(5, view, counter)):toTable())
    end)

    it("shows its capacity to a whole buffer that is written", function()
      local view, _, x = counting(1, 3)
      ctx:kernel("out u32 t[]", "t(t_shape[0] - 1) = 7u;"):launch(1, view)
      assert.same({ 0, 1, 7 }, x:toTable())
    end)

    it("may be longer than one row of workgroups", function()
      local options = { threads = 1 }
      local mark =
        ctx:kernel("inout u32 x", "for (uint k = 0u; k <= i % 2u; k++) x += 1u;", options)
      local x = ctx:zeros("u32", 140000)
      mark(x:counted(ctx:buffer("u32", { 70001 })))
      helper.same(
        helper.sequence(140000, function(position)
          return position < 70001 and position % 2 + 1 or 0
        end),
        x:toTable()
      )
    end)
  end)

  it("is sliced within its length", function()
    local view, counter = counting(0, 10)
    for _, slice in ipairs { { 0, 10, 1 }, { 3, 7, 1 }, { 2, 4, 1 }, { 1, 3, 3 }, { 0, 5, 2 } } do
      local first, count, step = helper.unpack(slice)
      local part = view:slice(0, first, count, step)
      assert.equal(count, part.count)
      for length = 0, 11 do
        local expected = {}
        for position = first, math.min(first + (count - 1) * step, length - 1), step do
          expected[#expected + 1] = position
        end
        counter:fill(length)
        assert.equal(#expected, #part)
        assert.same(expected, part:toTable())
        assert.same(expected, add(part, 0):toTable())
      end
    end
  end)

  it("is sliced again", function()
    local view, counter = counting(0, 20)
    local part = view:slice(0, 1, 10, 2):slice(0, 2, 3, 3)
    local byLength = { [5] = {}, [6] = { 5 }, [12] = { 5, 11 }, [18] = { 5, 11, 17 } }
    for length, expected in pairs(byLength) do
      counter:fill(length)
      assert.same(expected, part:toTable())
      assert.same(expected, part:clone():toTable())
    end
  end)

  it("passes its length to a field", function()
    local entries = ctx:buffer(
      gpu.KeyValue,
      helper.sequence(4, function(position)
        return { key = position, value = 10 * position }
      end)
    )
    local values = entries:counted(ctx:buffer("u32", { 2 })):field "value"
    assert.same({ 1, 11 }, increment(values):toTable())
    assert.same({ 1, 11, 20, 30 }, entries:field("value"):toTable())
  end)

  it("is cloned with a length of its own", function()
    local view, counter, x = counting(3, 5)
    local copy = view:clone()
    counter:fill(1)
    x:fill(9):close()
    assert.same({ 5, 3, { 0, 1, 2 } }, { copy.count, #copy, copy:toTable() })
  end)

  it("is read to the host up to its length at that point", function()
    local view, counter = counting(2, 4)
    local future = view:readAsync()
    assert.equal("\0\0\0\0\1\0\0\0", view:toBytes())
    assert.equal(1, view:item(1))
    helper.raises("bounds", function()
      view:item(2)
    end, "2")
    counter:fill(0)
    assert.same({ {}, "", { 0, 1 } }, { view:toTable(), view:toBytes(), future:wait() })
  end)

  it("leaves the rest of an FFI array alone", function()
    local ffi, view = helper.needFfi(), counting(2, 4)
    local now = view:read(ffi.new("uint32_t[4]", 9))
    local later = view:readAsync(ffi.new("uint32_t[4]", 9)):wait()
    for _, dest in ipairs { now, later } do
      assert.same({ 0, 1, 9, 9 }, { dest[0], dest[1], dest[2], dest[3] })
    end
  end)

  it("counts the rows of a vector member, in kernels and array math", function()
    for _, case in ipairs { { 3, 1, 1 }, { 3, 5, 0 }, { 3, 700, 333 }, { 40, 50, 37 } } do
      local width, capacity, length = case[1], case[2], case[3]
      local Row = gpu.struct("CountedRow" .. width, ("u32 id; u32 at[%d]"):format(width))
      local words = ctx:arange("u32", capacity * (width + 1))
      local rows = words:reinterpret(Row)
      local at = rows:counted(ctx:buffer("u32", { length })):field "at"
      local function wanted(count, change)
        return helper.sequence(count, function(row)
          return helper.sequence(width, function(column)
            return change(row * (width + 1) + 1 + column, column, row)
          end)
        end)
      end
      local across = ctx:arange("u32", width * capacity):reshape({ width, capacity }):transpose()
      local sum = at * 2 + ctx:arange("u32", width) + across
      assert.same(
        wanted(length, function(value, column, row)
          return 2 * value + column + column * capacity + row
        end),
        sum:toTable()
      )
      assert.same(
        wanted(length, function(value)
          return value < 9
        end),
        at:mask("<", 9):toTable()
      )
      at:assign(ctx:kernel("in u32 x, out u32 y", "y = x + uint(range[0]);")(at))
      assert.same(
        wanted(capacity, function(value, _, row)
          return row < length and value + length or value
        end),
        rows:field("at"):toTable()
      )
    end
  end)

  it("is trimmed to a plain view of the length that it has then", function()
    for _, length in ipairs { 0, 1, 4, 7, 9 } do
      local view, counter, x = counting(length, 7)
      local trimmed, odd = view:trim(), view:slice(0, 1, nil, 2):trim()
      counter:fill(3)
      local count = math.min(length, 7)
      assert.is_nil(trimmed.counter)
      assert.same(helper.sequence(count), trimmed:reshape({ 1, count }):at(0, 0):toTable())
      assert.same({ helper.unpack({ 1, 3, 5 }, 1, math.floor(count / 2)) }, odd:toTable())
      trimmed:fill(9)
      assert.equal(count == 7 and 9 or 6, x:item(6))
      assert.equal(count == 0 and 0 or 9, x:item(0))
    end
  end)

  it("is trimmed along its first axis, and only where a wait is allowed", function()
    local points = ctx:buffer("uvec2", { { 1, 2 }, { 3, 4 }, { 5, 6 } })
    local rows = ctx:buffer(gpu.struct("Trimmed", "uvec2 at"), 3)
    rows:reinterpret("uvec2"):write(points)
    local counted = rows:counted(ctx:buffer("u32", { 2 })):field "at"
    assert.same({ { 1, 3 }, { 2, 4 } }, counted:trim():transpose():toTable())
    assert.same({ { 2 }, { 4 } }, counted:slice(1, -1):toTable())
    ctx:record(function()
      assert.same({ 3 }, points:trim().shape)
      helper.raises("state", function()
        counted:trim()
      end)
    end)
  end)

  it("counts a negative index of item from its length", function()
    local view = counting(3, 7)
    assert.same({ 2, 0 }, { view:item(-1), view:item(-3) })
    helper.raises("bounds", function()
      view:item(-4)
    end)
  end)

  it("is unsupported by any other call", function()
    local view, _, x = counting(2, 4)
    for _, call in ipairs {
      function()
        view:reshape { 2, 2 }
      end,
      function()
        view:broadcast { 2, 4 }
      end,
      function()
        view:transpose()
      end,
      function()
        ctx:kernel("in uvec4 v, out u32 y", "y = v.x;")(view)
      end,
      function()
        view:subview({ 0 }, { 1 })
      end,
      function()
        view:view(gpu.layout.new { 4 })
      end,
      function()
        view:at(0, 0)
      end,
      function()
        view:slice(0, -1)
      end,
      function()
        view:reinterpret "f32"
      end,
      function()
        view:fill(9)
      end,
      function()
        view:write { 9 }
      end,
      function()
        ctx:upload(view, { 9, 9, 9, 9 })
      end,
      function()
        ctx:zeros("u32", 4):write(view)
      end,
    } do
      helper.raises("unsupported", call, "counted", "trim")
    end
    assert.same({ 0, 1, 2, 3 }, x:toTable())
  end)
end)
