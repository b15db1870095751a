-- Program order between work on wrapped memory, Lua's own use of it, and calls that are given it.
local helper = require "spec.support.helper"
local slow = require "spec.support.slow"

describe("wrapped memory", function()
  local ctx, ffi

  -- A test can be skipped only from within, so `before_each` would not do.
  local function check(name, fn)
    it(name, function()
      ffi = helper.needFfi()
      helper.needFeature "hostImport"
      ctx = helper.freshContext()
      fn()
    end)
  end

  local function list(data, count)
    return helper.sequence(count or 4, function(position)
      return data[position]
    end)
  end

  local function wrap(options)
    local data = ffi.new("uint32_t[4]", 1, 2, 3, 4)
    return ctx:wrap("u32", data, options), data
  end

  check("holds a call's result when the call returns", function()
    local wrapped, data = wrap()
    local source = ctx:buffer("u32", { 8, 6, 7, 5 })
    local _, writeLate = slow.copies(ctx)
    local graph = ctx:record(function()
      wrapped:assign(source + 10)
    end)
    assert.same({ 1, 2, 3, 4 }, list(data))
    -- stylua: ignore
    for _, case in ipairs {
      { { 9, 9, 9, 9 }, wrapped.fill, wrapped, 9 },
      { { 4, 3, 9, 9 }, wrapped.write, wrapped, { 4, 3 } },
      { { 8, 6, 7, 5 }, writeLate, source, wrapped },
      { { 5, 6, 7, 8 }, wrapped.sort, wrapped, { out = wrapped } },
      { { 8, 6, 7, 5 }, wrapped.write, wrapped, source },
      { { 18, 16, 17, 15 }, graph.replay, graph },
      { { 18, 0, 17, 0 }, wrapped.fill, wrapped:slice(0, 1, 2, 2), 0 },
      { { 2, 2, 2, 2 }, ctx:stream().run, ctx:stream(), wrapped.fill, wrapped, 2 },
    } do
      case[2](helper.unpack(case, 3))
      assert.same(case[1], list(data))
    end
  end)

  check("is read as it was at the call, through a const pointer too", function()
    local data = ffi.new "int32_t[1]"
    for _, memory in ipairs { data, ffi.cast("const int32_t *", data) } do
      local wrapped, results = ctx:wrap("i32", memory, 1), {}
      for k = 1, 5 do
        data[0] = k
        results[k] = wrapped * 10
      end
      for k = 1, 5 do
        assert.equal(10 * k, results[k]:item())
      end
      wrapped:close()
    end
  end)

  check("holds what a kernel wrote through its address", function()
    local wrapped, data = wrap()
    local poke = ctx:kernel("u64 address", "Word(address).value = 77u;", {
      header = "layout(buffer_reference) buffer Word { uint value; };",
    })
    poke:launch(1, wrapped:address())
    assert.equal(77, data[0])
  end)

  check("is never left with a faulty result in silence", function()
    local wrapped = wrap()
    local pick = ctx:kernel("in u32 items[], out u32 y", "y = items(9);")
    local items = ctx:zeros("u32", 2)
    local graph = ctx:record(function()
      pick(items, wrapped)
    end)
    for _, write in ipairs {
      function()
        pick(items, wrapped)
      end,
      function()
        wrapped:write(pick:launch(4, items))
      end,
      function()
        graph:replay()
      end,
    } do
      helper.raises("bounds", write, "{9}")
      ctx:synchronize()
    end
  end)

  describe("with wait = false", function()
    local OPTIONS = { wait = false }

    check("leaves the work queued", function()
      local wrapped, data = wrap(OPTIONS)
      wrapped:fill(9)
      assert.same({ 1, 2, 3, 4 }, list(data))
      ctx:synchronize()
      assert.same({ 9, 9, 9, 9 }, list(data))
    end)

    check("is written before any context takes it as data", function()
      local wrapped, data = wrap(OPTIONS)
      for place, context in ipairs { ctx, helper.context() } do
        local target = context:empty("u32", 2)
        wrapped:fill(place)
        assert.same({ place, place, place, place }, context:buffer("u32", data):toTable())
        wrapped:fill(10 * place)
        assert.same({ 10 * place, 10 * place }, target:write(data + 2, 0, 2):toTable())
      end
    end)

    check("is awaited in all its parts", function()
      local data = ffi.new "uint32_t[64]"
      local parts = helper.sequence(7, function(part)
        return ctx:wrap("u32", data + 9 * part, 8, OPTIONS)
      end)
      for place, part in ipairs(parts) do
        part:fill(place)
        assert.equal(place, ctx:buffer("u32", data):item(9 * place - 2))
      end
    end)

    check("is read before a call delivers into it", function()
      local wrapped, data = wrap(OPTIONS)
      local sevens = helper.context():buffer("u32", { 7, 7, 7, 7 })
      local future = sevens:readAsync(data)
      local before = wrapped:clone()
      repeat
      until future:ready()
      local between = wrapped:clone()
      sevens:fill(8):read(data)
      assert.same({ { 1, 2, 3, 4 }, { 7, 7, 7, 7 } }, { before:toTable(), between:toTable() })
      assert.same({ 8, 8, 8, 8 }, wrapped:toTable())
    end)

    check("stays in order between two contexts that wrap it", function()
      local wrapped, data = wrap(OPTIONS)
      wrapped:fill(5)
      local twin = helper.freshContext():wrap("u32", data, OPTIONS)
      assert.equal(5, twin:item(0))
      twin:fill(6)
      assert.equal(6, wrapped:item(0))
      wrapped:fill(7)
      assert.equal(7, twin:item(0))
    end)
  end)

  check("refuses other options", function()
    for _, options in ipairs { { wiat = false }, { wait = 0 }, { true } } do
      helper.raises("argument", function()
        wrap(options)
      end, "wait")
    end
    helper.raises("argument", function()
      ctx:wrap("u8", "ab", 1, false)
    end, "options")
  end)
end)
