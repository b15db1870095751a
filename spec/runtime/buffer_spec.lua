local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local raises = helper.raises

describe("a new buffer", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("describes itself", function()
    local x = ctx:zeros("i16", { 2, 3 })
    assert.same({ 6, 12, { 2, 3 } }, { x.count, x.bytes, x.shape })
    assert.same({ { 2, 3 }, { 3, 1 } }, { x:dimensions(), x:strides() })
    assert.same({ true, true }, { x:isDense(), x:isInjective() })
    assert.same({ { 2, 3 }, 0 }, { x:layout():dimensions(), x:layout():offset() })
    assert.equal("i16", gpu.type(x.type).name)
    assert.equal(ctx, x.context)
    assert.equal(ctx:info().kind == "cpu" and "host" or "device", x.location)
  end)

  it("gives out shapes that a caller may change freely", function()
    local x = ctx:zeros("i16", { 2, 3 })
    x.shape[1], x:dimensions()[2], x:strides()[1] = 9, 9, 9
    assert.same({ { 2, 3 }, { 2, 3 }, { 3, 1 } }, { x.shape, x:dimensions(), x:strides() })
  end)

  it("takes a table as data, never as a shape, and copies it", function()
    local data = { 2, 3 }
    local x = ctx:buffer("i32", data)
    data[1] = 9
    assert.same({ 2, 3 }, x:toTable())
  end)

  it("takes its shape from nested tables", function()
    for _, shape in ipairs { { 2, 3 }, { 3, 1, 2 }, { 1, 2, 1, 2, 1, 2, 1, 2 }, { 2, 0 } } do
      local x = ctx:buffer("u16", helper.nested(shape))
      assert.same(shape, x:dimensions())
      assert.same(helper.nested(shape), x:toTable())
    end
  end)

  it("takes the innermost tables as vectors", function()
    local points = { { 1, 2, 3 }, { 4, 5, 6 } }
    local x = ctx:buffer("vec3", points)
    assert.same({ { 2 }, 24, points }, { x:dimensions(), x.bytes, x:toTable() })
    raises("argument", function()
      ctx:buffer("vec3", { { 1, 2, 3 }, { 4, 5 } })
    end)
  end)

  it("takes a string of whole elements", function()
    assert.same({ 0x0201, 0x0400 }, ctx:buffer("u16", "\1\2\0\4"):toTable())
    raises("argument", function()
      ctx:buffer("u32", "1234567")
    end, "7", "4")
  end)

  it("takes only `count` elements", function()
    assert.same({ 1, 2 }, ctx:buffer("u8", { 1, 2, 3 }, 2):toTable())
    assert.same({ 1, 2 }, ctx:buffer("u8", "\1\2\3", 2):toTable())
    for _, data in ipairs { { 1, 2, 3 }, "\1\2\3" } do
      raises("argument|bounds", function()
        ctx:buffer("u8", data, 4)
      end)
    end
  end)

  it("refuses a table that counts from 0, whose first element would be lost", function()
    for _, data in ipairs { { [0] = 1, 2, 3 }, { { 1, 2 }, { [0] = 3, 4, 5 } } } do
      helper.raises("argument", function()
        ctx:buffer("f32", data)
      end, "index 0")
    end
  end)

  it("refuses a list with a nil in it, wherever Lua takes its end to be", function()
    local function holed(length, hole, item, order)
      local list = {}
      for place = order > 0 and 1 or length, order > 0 and length or 1, order do
        list[place] = place ~= hole and item or nil
      end
      return list
    end
    for _, length in ipairs { 2, 3, 5, 8, 20, 1000 } do
      for hole = 1, length - 1, math.ceil(length / 20) do
        for order = -1, 1, 2 do
          local numbers = holed(length, hole, 1, order)
          for _, use in ipairs {
            function()
              ctx:buffer("f32", numbers)
            end,
            function()
              ctx:buffer("f32", holed(length, hole, { 1, 2 }, order))
            end,
            function()
              ctx:zeros("f32", numbers)
            end,
            function()
              gpu.concat(holed(length, hole, ctx:zeros("f32", 1), order))
            end,
          } do
            raises("argument", use)
          end
        end
      end
    end
    assert.same({ 1, 2 }, ctx:buffer("u8", { 1, 2, n = 2 }):toTable())
  end)

  it("refuses rows that have only names, which would count as empty", function()
    for _, elementType in ipairs { "f32", "vec2" } do
      helper.raises("argument", function()
        ctx:buffer(elementType, { { x = 1 }, { x = 2 } })
      end, 'key "x"')
    end
  end)

  it("refuses a shape that is given as several numbers, or is far too large", function()
    local x = ctx:zeros("f32", 6)
    for _, maker in ipairs { "zeros", "empty", "pinned", "tensor" } do
      helper.raises("argument", function()
        ctx[maker](ctx, "f32", 2, 3)
      end, "one table")
    end
    for _, method in ipairs { "reshape", "broadcast", "transpose" } do
      helper.raises("argument", function()
        x[method](x, method == "reshape" and -1 or 6, 3)
      end, "one table")
    end
    for _, shape in ipairs { 2 ^ 60, { 1, 2 ^ 60 } } do
      helper.raises("argument", function()
        ctx:zeros("f32", shape)
      end, "limit")
    end
  end)

  it("refuses ragged, mixed and endless tables, and allocates nothing", function()
    local own, endless = helper.freshContext(), {}
    endless[1] = endless
    for _, data in ipairs {
      { { 1, 2 }, { 3 } },
      { { 1 }, { 2, 3 } },
      { { 1, 2 }, 3 },
      { 1, { 2 } },
      { 1, "2" },
      { 1, print },
      endless,
    } do
      raises("argument", function()
        own:buffer("f32", data)
      end)
    end
    own:synchronize()
    assert.equal(0, own:memory().active)
  end)

  for _, scalar in ipairs(model.SCALARS) do
    it("of " .. scalar.name .. " is zeroed by zeros, tensor and a count", function()
      local name = scalar.name
      for _, made in ipairs {
        ctx:zeros(name, 15),
        ctx:buffer(name, 15),
        ctx:tensor(name, { 3, 5 }),
      } do
        assert.equal(("\0"):rep(15 * scalar.size), made:toBytes())
      end
      assert.same({ 3, 5 }, ctx:empty(name, { 3, 5 }):dimensions())
    end)
  end

  it("raises `closed` from a comparison too, once it is closed", function()
    local x = ctx:zeros("f32", 1)
    x:close()
    helper.raises("closed", function()
      return x < x
    end)
  end)

  it("is no longer in use once its work is awaited", function()
    local x, idle = ctx:zeros("u32", 2 ^ 16), ctx:zeros("u32", 1)
    ctx:synchronize()
    local churn = ctx:kernel("inout u32 y", "for (uint k = 0u; k < 9999u; k++) { y = y * y + k; }")
    churn(x:slice(0, 0, 4096))
    assert.is_false(idle:inUse())
    assert.is_boolean(x:inUse())
    ctx:synchronize()
    assert.is_false(x:inUse())
  end)
end)

describe("an empty buffer", function()
  for _, shape in ipairs { { 0 }, { 5, 0, 5 } } do
    it("of shape " .. table.concat(shape, " by ") .. " allows every operation", function()
      local ctx, nothing = helper.context(), helper.nested(shape)
      local x = ctx:zeros("f32", shape)
      assert.same({ 0, 0, "" }, { x.count, x.bytes, x:toBytes() })
      assert.same(nothing, x:write({}):write(""):write(x:clone()):fill(1):toTable())
      assert.same(shape, x:to(helper.freshContext()):dimensions())
      assert.same(shape, x:transpose():slice(0, 0):reinterpret("u32"):dimensions())
      assert.same({}, x:reshape({ 0 }):toTable())
      assert.same(shape, ctx:kernel("in f32 x, out f32 y", "y = x;")(x):dimensions())
      ctx:upload(x, {})
      ctx:download(x, {})
      ctx:enqueueDownload(x)
      ctx:synchronize()
      ctx:readDownloaded(x, {})
      raises("argument|bounds", function()
        x:item()
      end)
    end)

    it("of shape " .. table.concat(shape, " by ") .. " has empty results, and sums to 0", function()
      local x = helper.context():zeros("f32", shape)
      local flat = x:reshape { 0 }
      for _, result in ipairs { x + x, x:sqrt(), x:lt(1), x:astype "i32", x:mask("<", 1) } do
        assert.same(shape, result.shape)
      end
      for _, result in ipairs {
        flat:sort(),
        flat:argsort(),
        flat:scan(),
        flat:filter("<", 1),
        flat:compact(flat:mask("<", 1)),
        select(2, flat:runLengthEncode()),
        select(2, flat:reduceByKey(flat, "sum")),
      } do
        assert.same({}, result:toTable())
      end
      assert.same({ 0, 0, 0 }, { x:sum():item(), x:reduce("sum"):item(), flat:dot(flat):item() })
    end)
  end

  it("comes from empty data", function()
    assert.same({ 0 }, helper.context():buffer("f32", {}):dimensions())
    assert.same({ 0 }, helper.context():buffer("f32", ""):dimensions())
  end)
end)
