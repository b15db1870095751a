local gpu = require "gpu"
local helper = require "spec.support.helper"

local raises = helper.raises

describe("running a body", function()
  local ctx, saxpy, split, visit
  local x, y
  setup(function()
    ctx = helper.context()
    saxpy = ctx:kernel("f32 factor, in f32 source, inout f32 total", "total += factor * source;")
    split =
      ctx:kernel("inout f32 a, in f32 b, out f32 low, out i32 high", "low = a; high = int(b);")
    visit = ctx:kernel("inout u32 visits[]", "atomicAdd(visits(i), 1u);", { threads = 8 })
  end)
  before_each(function()
    x, y = ctx:buffer("f32", { 1, 2, 3 }), ctx:buffer("f32", { 30, 20, 10 })
  end)

  -- Asserts that a method of `visit` runs each of the first `count` positions once, and no other.
  local function assertVisits(count, method, size)
    local visits = ctx:zeros("u32", count + 64)
    assert.equal(visits, visit[method](visit, size, visits))
    local expected = ("\1\0\0\0"):rep(count) .. ("\0\0\0\0"):rep(64)
    assert.is_true(visits:toBytes() == expected, ("%s of %d"):format(method, count))
  end

  it("takes arguments as one table by name", function()
    assert.equal(y, saxpy { total = y, factor = 2, source = x })
    saxpy:launch(3, { total = y, factor = 1, source = x })
    assert.same({ 33, 26, 19 }, y:toTable())
  end)

  it("takes a lone table as a value when the first parameter is a vector or struct", function()
    local vector = ctx:kernel("vec2 p, out f32 y", "y = p.y;")
    assert.same({ 4 }, vector:launch(1, { 3, 4 }):toTable())
    local struct = ctx:kernel("KeyValue p, out u32 y", "y = p.value;")
    assert.same({ 6 }, struct:launch(1, { key = 5, value = 6 }):toTable())
  end)

  it("refuses missing, extra, misspelt and ill-fitting arguments, and changes nothing", function()
    for _, case in ipairs {
      { "total", 2, x },
      { "total", { factor = 2, source = x } },
      { "factor", { source = x, total = y } },
      { "", 2, x, y, y },
      { "surplus", { factor = 2, source = x, total = y, surplus = 1 } },
      { "", { factor = 2, sorce = x, total = y } },
      { "factor", x, x, y },
      { "source", 2, "text", y },
      { "source", 2, ctx:zeros("f64", 3), y },
      { "total", 2, x, 7 },
      { "", 2, ctx:zeros("f32", 2), y },
      { "total", 2, ctx:zeros("f32", { 2, 3 }), y },
    } do
      raises("argument", function()
        saxpy(helper.unpack(case, 2))
      end, case[1])
    end
    assert.same({ 30, 20, 10 }, y:toTable())
  end)

  it("refuses a closed argument", function()
    x:close()
    raises("closed", function()
      saxpy(2, x, y)
    end, "source")
  end)

  it("gives the buffers that it writes, in parameter order", function()
    local low, high = ctx:empty("f32", 3), ctx:empty("i32", 3)
    local results = { split { high = high, low = low, a = x, b = y } }
    assert.equal(3, #results)
    assert.is_true(
      rawequal(x, results[1]) and rawequal(low, results[2]) and rawequal(high, results[3])
    )
  end)

  it("makes each trailing `out` that was left off, in the range's shape", function()
    local _, low, high = split(x:reshape { 3, 1 }, 7)
    assert.same(
      { { { 1 }, { 2 }, { 3 } }, { { 7 }, { 7 }, { 7 } } },
      { low:toTable(), high:toTable() }
    )
    assert.equal("i32", gpu.type(high.type).name)
    assert.same({ 30, 20, 10 }, select(3, split(x, y, ctx:empty("f32", 3))):toTable())
    assert.same({ 1, 2, 3 }, select(2, split { a = x, b = y }):toTable())
  end)

  it("never makes a whole buffer, and needs a range when nothing gives one", function()
    raises("argument", function()
      ctx:kernel("out u32 whole[]", "whole(i) = i;"):launch(2)
    end, "whole")
    raises("argument", function()
      visit(ctx:zeros("u32", 4))
    end)
  end)

  describe("by launch", function()
    it("runs exactly the range, a count or a shape", function()
      for _, count in ipairs { 0, 1, 7, 8, 9, 1025 } do
        assertVisits(count, "launch", count)
      end
      assertVisits(30, "launch", { 2, 3, 5 })
      assertVisits(0, "launch", { 5, 0, 5 })
    end)

    it("runs each element once at 65,535 groups, and at one element more", function()
      assertVisits(65535 * 8, "launch", 65535 * 8)
      assertVisits(65535 * 8 + 1, "launch", 65535 * 8 + 1)
    end)

    it("writes each element once past the group limit, however many an invocation takes", function()
      local count = 65535 * 16 + 17
      local step = ctx:kernel("inout u8 y", "y += 1u;", { threads = 1 })
      assert.is_true(step(ctx:zeros("u8", count)):toBytes() == ("\1"):rep(count))
    end)

    it("broadcasts what is read to the range, which what is written must have", function()
      local grid = saxpy:launch({ 2, 3 }, 2, x, ctx:zeros("f32", { 2, 3 }))
      assert.same({ { 2, 4, 6 }, { 2, 4, 6 } }, grid:toTable())
      for _, range in ipairs { 2, 4, { 2, 3 }, { 3, 1 }, -1, 1.5, {} } do
        raises("argument", function()
          saxpy:launch(range, 2, 1, y)
        end)
      end
    end)
  end)

  describe("by dispatch", function()
    it("runs whole workgroups: a count, or x, y and z", function()
      assertVisits(0, "dispatch", 0)
      assertVisits(3 * 8, "dispatch", 3)
      assertVisits(24 * 8, "dispatch", { 2, 3, 4 })
      assertVisits(0, "dispatch", { 2, 0, 4 })
    end)

    it("reads the groups from a buffer, on the device, when the work runs", function()
      assertVisits(6 * 8, "dispatch", ctx:kernel("out u32 y", "y = 3u - i;"):launch(3))
      assertVisits(4 * 8, "dispatch", ctx:buffer("u32", { 9, 2, 1, 2 }):slice(0, 1))
      assertVisits(0, "dispatch", ctx:zeros("u32", 3))
    end)

    it("runs nothing and raises `bounds` when a buffer's groups pass the limit", function()
      local visits = ctx:zeros("u32", 8)
      visit:dispatch(ctx:buffer("u32", { 1, 2 ^ 32 - 1, 1 }), visits)
      raises("bounds", function()
        ctx:synchronize()
      end)
      assert.equal(("\0"):rep(32), visits:toBytes())
    end)

    it("refuses other groups", function()
      local visits = ctx:zeros("u32", 8)
      for _, groups in ipairs {
        -1,
        0.5,
        { 1, 1, 1, 1 },
        { 65535, 65535, 2 },
        ctx:zeros("u32", 2),
        ctx:zeros("f32", 3),
      } do
        raises("argument", function()
          visit:dispatch(groups, visits)
        end)
      end
      raises("argument|bounds|unsupported", function()
        visit:dispatch({ 1, 2 ^ 32 - 1, 1 }, visits)
      end)
    end)

    it("takes no per-element buffers", function()
      raises("argument", function()
        saxpy:dispatch(1, 2, x, y)
      end)
    end)

    it("alone lets a body use barrier() and shared memory", function()
      local reverse = ctx:kernel(
        "inout u32 t[]",
        "uint lane = i % 64u; tile[lane] = t(i); barrier(); t(i) = tile[63u - lane];",
        { header = "shared uint tile[64];", threads = 64 }
      )
      local data = ctx:buffer("u32", helper.sequence(192))
      raises("argument|compile|state|unsupported", function()
        reverse:launch(192, data)
      end, "barrier")
      local expected = helper.sequence(192, function(position)
        return position + 63 - 2 * (position % 64)
      end)
      helper.same(expected, reverse:dispatch(3, data):toTable())
    end)
  end)

  describe("by launchAndSynchronize", function()
    it("waits, and reports success", function()
      assert.same({ ok = true }, saxpy:launchAndSynchronize(3, 2, x, y))
      assert.is_false(y:inUse())
      assert.same({ 32, 24, 16 }, y:toTable())
    end)

    local function codes(result)
      assert.is_false(result.ok)
      return {
        launch = result.launchError and gpu.errorCode(result.launchError),
        synchronize = result.synchronizeError and gpu.errorCode(result.synchronizeError),
      }
    end

    it("reports a refused launch, and a fault, each in its place", function()
      assert.same({ launch = "argument" }, codes(saxpy:launchAndSynchronize(3, 2, x)))
      local result = visit:launchAndSynchronize(5, ctx:zeros("u32", 4))
      assert.same({ synchronize = "bounds" }, codes(result))
      ctx:synchronize()
    end)

    it("synchronizes even when the launch failed", function()
      visit:launch(5, ctx:zeros("u32", 4))
      local result = saxpy:launchAndSynchronize "three"
      assert.same({ launch = "argument", synchronize = "bounds" }, codes(result))
    end)

    it("does not raise for a closed kernel or context", function()
      local own = helper.freshContext()
      local kernel = own:kernel("out u32 y", "y = 3u - i;")
      kernel:close()
      assert.equal("closed", codes(kernel:launchAndSynchronize(1)).launch)
      own:close()
      assert.equal("closed", codes(kernel:launchAndSynchronize(1)).launch)
    end)
  end)
end)
