local gpu = require "gpu"
local helper = require "spec.support.helper"

local raises = helper.raises

describe("appending #shaders", function()
  local ctx, keep
  setup(function()
    ctx = helper.context()
    -- Each invocation makes its own number of calls, so that a subgroup's callers differ.
    keep = ctx:kernel("in u32 x, inout u32 pool[]", "if (x % 3u == 0u) return; add(x);", {
      header = "void add(uint x) { pool_append(x); if (x % 5u == 0u) pool_append(x + 100000u); }",
      name = "keep",
      checked = false,
    })
  end)

  local function newPool(capacity)
    return ctx:zeros("u32", capacity):counted(ctx:zeros("u32", 1))
  end

  local function kept(count)
    local list = {}
    for x = 0, count - 1 do
      list[#list + 1] = x % 3 ~= 0 and x or nil
      list[#list + 1] = x % 3 ~= 0 and x % 5 == 0 and x + 100000 or nil
    end
    table.sort(list)
    return list
  end

  local function sorted(pool)
    local list = pool:toTable()
    table.sort(list)
    return list
  end

  local function numbers(count)
    return ctx:buffer("u32", helper.sequence(count))
  end

  it("adds each element once, after those that are there", function()
    for _, count in ipairs { 2, 37, 5003 } do
      local expected = kept(count)
      table.insert(expected, 1, 0)
      local pool = newPool(#expected)
      pool.counter:fill(1)
      keep(numbers(count), pool)
      assert.equal(0, pool:item(0))
      assert.same(expected, sorted(pool))
    end
  end)

  it("works in a loop of uneven length, by subgroup or one at a time", function()
    local expected = {}
    for x = 0, 300 do
      for turn = 1, x % 7 do
        expected[#expected + 1] = 10 * x + turn
      end
    end
    for _, together in ipairs { true, false } do
      local body = "for (uint turn = 1u; turn <= i % 7u; turn++) pool_append(10u * i + turn);"
      local kernel = ctx:kernel("inout u32 pool[]", body)
      local description = require("gpu.core").description(kernel)
      description.appendsTogether = description.appendsTogether and together
      assert.same(expected, sorted(kernel:launch(301, newPool(#expected))))
    end
  end)

  it("drops what passes the capacity, and leaves the counter there", function()
    local room = ctx:zeros("u32", 102)
    local pool = room:slice(0, 1, 100):counted(ctx:zeros("u32", 1))
    for _ = 1, 2 do
      keep(numbers(5003), pool)
      raises("bounds", function()
        ctx:synchronize()
      end, "kernel 'keep' appended to 'pool' past its capacity of 100")
      assert.same({ 100, 0, 0 }, { pool.counter:item(), room:item(0), room:item(101) })
    end
    local list = sorted(pool)
    for place, x in ipairs(list) do
      assert.is_true(x % 100000 % 3 ~= 0 and x ~= list[place + 1])
    end
  end)

  it("is ordered with what reads the length, in streams and graphs", function()
    local pool, x = newPool(200), numbers(40)
    local add = ctx:kernel("in u32 x, inout u32 total[]", "atomicAdd(total(0), 1u);")
    local total = ctx:zeros("u32", 1)
    local graph = ctx:record(function()
      add(keep(x, pool), total)
    end)
    graph:replay()
    ctx:stream():run(function()
      graph:replay()
    end)
    assert.same({ 2 * #kept(40), 3 * #kept(40) }, { #pool, total:item() })
  end)

  it("stores structs and narrow types, in strided views", function()
    gpu.struct("Spark", "vec2 at; bf16 heat")
    local emit = ctx:kernel(
      "inout Spark sparks[], inout T marks[]",
      "sparks_append(Spark(vec2(1, 2), 0.5)); marks_append(258u);"
    )
    local sparks, room = ctx:empty("Spark", 3):counted(ctx:zeros("u32", 1)), ctx:zeros("u8", 6)
    emit:launch(2, sparks, room:slice(0, 1, 3, 2):counted(ctx:zeros("u32", 1)))
    local spark = { at = { 1, 2 }, heat = 0.5 }
    assert.same({ spark, spark }, sparks:toTable())
    assert.same({ 0, 2, 0, 2, 0, 0 }, room:toTable())
  end)

  it("needs a counter that is the view's alone", function()
    local pool, x = newPool(8), numbers(4)
    for _, wrong in ipairs { ctx:zeros("u32", 8), pool:slice(0, 1, 4), pool:slice(0, 0, 4, 2) } do
      raises("argument", function()
        keep(x, wrong)
      end, "pool_append needs a counted view")
    end
    raises("overlap", function()
      keep(pool.counter, pool)
    end, "the counter of 'pool'")
    raises("overlap", function()
      local both = ctx:kernel("inout u32 a[], inout u32 b[]", "a_append(1u); b_append(2u);")
      both:launch(1, pool, x:counted(pool.counter))
    end, "the counter of 'a'")
    for _, list in ipairs { "in u32 pool[]", "inout u32 pool", "inout u32 pool[][]" } do
      raises("compile", function()
        ctx:kernel(list, "pool_append(1u);")
      end, "written whole buffer of one axis")
    end
    raises("compile", function()
      ctx:kernel("inout u32 pool[]", "pool_append(0.5);")
    end, "not of the buffer's type")
  end)
end)
