local arrays = require "spec.support.arrays"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

describe("indexing", function()
  local ctx = helper.context()

  local function raisesAtWait(...)
    helper.raises("bounds", function()
      ctx:synchronize()
    end, ...)
  end

  it("takes rows of every width and alignment as NumPy does", function()
    local random, cases, results = helper.random(1), {}, {}
    local indices = ctx:buffer("i8", { { 4, 0, 4 }, { 2, 1, 3 } })
    for _, name in ipairs { "u8", "i16", "f32" } do
      for _, width in ipairs { 1, 3, 8, 31, 32, 127, 768, 1025, 16400 } do
        local whole = ctx:random(name, { 5, width + 16 }, { seed = width })
        local x = whole:slice(1, helper.pick(random, { 0, 0, 1, 2, 16 }), width)
        cases[#cases + 1] = { "x.take(i, 0)", x = x, i = indices }
        results[#cases] = x:take(indices, 0)
      end
    end
    local cube, many = ctx:random("u32", { 7, 256, 12 }, { seed = 1 }), ctx:random("u8", 1500)
    for _, x in ipairs { cube, cube:slice(2, 0, 6, 2), cube:at(0, 1):broadcast { 2, 256, 12 } } do
      cases[#cases + 1] = { "x.take(i, -2)", x = x, i = many }
      results[#cases] = x:take(many, { axis = -2 })
    end
    for place, answer in ipairs(numpy.answers(cases)) do
      helper.same(answer.shape, results[place].shape)
      assert(answer:toBytes() == results[place]:toBytes(), "case " .. place)
    end
  end)

  it("moves wide elements with kernels that do not depend on their width", function()
    local function check(t)
      -- Any bytes would make floats that are NaN, whose payloads Lua does not keep.
      local bytes = ctx:random("f32", t.size, { seed = t.size }):toBytes():sub(1, 3 * t.size)
      local a, b, c = bytes:sub(1, t.size), bytes:sub(t.size + 1, -t.size - 1), bytes:sub(-t.size)
      local x, order = ctx:buffer(t, bytes), ctx:buffer("u32", { 2, 0, 1 })
      assert(x:take(order):toBytes() == c .. a .. b)
      assert(x:clone():put(order, x):toBytes() == b .. c .. a)
      assert(x:clone():put({ 1 }, x:item(2)):toBytes() == a .. c .. c)
      assert(gpu.concat({ x:slice(0, 0, 2, 2), x }):toBytes() == a .. c .. bytes)
      assert(ctx:empty(t, { 2, 3 }):assign(x):toBytes() == bytes .. bytes)
      assert(x:clone():assign(x:item(1)):toBytes() == b .. b .. b)
      assert(x:take(order):assign(x:counted(ctx:buffer("u32", { 1 }))):toBytes() == a .. a .. b)
      local shifted = x:clone()
      shifted:slice(0, 1):assign(shifted:slice(0, 0, 2))
      assert(shifted:toBytes() == a .. a .. b)
      assert(x:compact(order):toBytes() == a .. c)
      assert(select(2, order:sort { values = x }):toBytes() == b .. c .. a)
    end
    check(gpu.opaque(1024))
    check(gpu.opaque(1025))
    local compiles = arrays.countCompiles(ctx, function()
      check(gpu.struct("Embedding", "f32 e[768]"))
      check(gpu.opaque(65535))
    end)
    assert.equal(0, compiles)
  end)

  it("puts one whole value among those of equal indices", function()
    -- Rows this wide take several workgroups, and each value is one number throughout.
    local WORDS, COUNT, POSITIONS = 5003, 600, 3
    local t = gpu.opaque(4 * WORDS)
    local numbers = ctx:arange("u32", COUNT)
    local values = numbers:reshape({ COUNT, 1 }):broadcast({ COUNT, WORDS }):clone()
    for _ = 1, 50 do
      local x = ctx:zeros(t, POSITIONS):put(numbers % POSITIONS, values:reinterpret(t):at(1, 0))
      for place, row in ipairs(x:toTable()) do
        assert(row == row:sub(1, 4):rep(WORDS), "two values were mixed")
        assert.equal(place - 1, (row:byte(1) + 256 * row:byte(2)) % POSITIONS)
      end
    end
  end)

  it("puts the good ones of several vectors, and reports a bad index once", function()
    local x, values = ctx:zeros("ivec2", { 2, 2 }), ctx:buffer("ivec2", { { 1, 2 }, { 3, 4 } })
    x:transpose():put({ { 9, 1 }, { 3, 1 } }, values)
    raisesAtWait("put", "index 9", "4 positions")
    assert.same({ { { 0, 0 }, { 0, 0 } }, { { 3, 4 }, { 1, 2 } } }, x:toTable())
  end)

  it("holds indices to the length of a counted source", function()
    local counter = ctx:buffer("u32", { 2 })
    local x = ctx:buffer("i32", { 5, 6, 7, 8 }):counted(counter)
    local grid =
      ctx:arange("i32", 8):reshape({ 4, 2 }):take(ctx:empty("u8", 4):fill(1):counted(counter), 0)
    assert.same({ 6, 5 }, x:take({ 1, 0 }):toTable())
    assert.same({ 3, 2 }, grid:take({ 3, 0 }):toTable())
    assert.same({ { 3 }, { 3 } }, grid:take({ 1 }, 1):toTable())
    local taken = x:take { 1, 2 }
    raisesAtWait("take", "index 2", "2 positions")
    assert.same({ 6, 0 }, taken:toTable())
    grid:take { 4 }
    raisesAtWait("index 4", "4 positions")
    grid:take({ 2 }, 0)
    raisesAtWait("index 2", "2 positions")
  end)

  it("takes rows for the length of many counted indices", function()
    local x, counter = ctx:arange("u32", 600):reshape { 3, 200 }, ctx:buffer("u32", { 41 })
    local indices = ctx:empty("u32", 50000):fill(99)
    indices:slice(0, 0, 41):fill(2)
    local taken = x:take(indices:counted(counter), 0)
    assert.equal(41, #taken)
    assert(taken:toBytes() == x:at(0, 2):toBytes():rep(41))
  end)

  it("finds every index of an empty buffer bad, and says which", function()
    local empty = ctx:zeros("f32", { 2, 0 })
    empty:take { 0 }
    raisesAtWait("index 0", "0 positions")
    empty:put(ctx:buffer("i8", { -3 }), 1)
    raisesAtWait("put", "index -3")
  end)

  it("writes any view as `out`, even over the indices or the parts", function()
    local x, grid = ctx:buffer("i32", { 10, 20, 30 }), ctx:zeros("i32", { 3, 2 })
    local column, indices = grid:at(1, 1), ctx:buffer("i32", { 2, 0, 1 })
    assert.equal(column, x:take(indices, { out = column }))
    assert.same({ { 0, 30 }, { 0, 10 }, { 0, 20 } }, grid:toTable())
    assert.same({ 30, 10, 20 }, x:take(indices, { out = indices }):toTable())
    assert.equal(x, gpu.concat({ x:slice(0, 1), x:slice(0, 0, 1) }, { out = x }))
    assert.same({ 20, 30, 10 }, x:toTable())
    helper.raises("overlap", function()
      x:take({ 0, 1, 2 }, { out = x })
    end)
    helper.raises("argument", function()
      gpu.concat({ x, x }, { out = column })
    end, "{6}")
  end)

  it("takes Lua tables", function()
    assert.same({ { 2 }, { 4 } }, gpu.take({ { 1, 2 }, { 3, 4 } }, { 1 }, -1))
    assert.same({ { 1, 2, 3.5 } }, gpu.concat({ { { 1 } }, { { 2, 3.5 } } }, -1))
    assert.same({ 1, 2.5 }, gpu.concat({ ctx:buffer("f32", { 1 }), { 2.5 } }):toTable())
  end)
end)
