local helper = require "spec.support.helper"
local layout = require "gpu.layout"
local model = require "spec.support.model"

local raises = helper.raises

local function parts(of)
  return { of:dimensions(), of:strides(), of:offset() }
end

describe("a layout", function()
  it("is gpu.layout's, and needs no device", function()
    assert.equal(layout, require("gpu").layout)
    local source = 'print(require("gpu.layout").new({ 4, 5 }):transpose():extent())'
    assert.equal("20\n", helper.output(source, { env = helper.NO_DEVICE }))
  end)

  it("is row-major by default", function()
    local made = layout.new { 2, 3, 4 }
    assert.same({ { 2, 3, 4 }, { 12, 4, 1 }, 0 }, parts(made))
    assert.same({ 24, 24 }, { made.count, made:extent() })
    assert.same({ true, true }, { made:isDense(), made:isInjective() })
  end)

  it("has an extent that leaves its offset out, and none when empty", function()
    assert.equal(1 + 2 * 10 + 1 * 3, layout.new({ 3, 2 }, { 10, 3 }, 7):extent())
    assert.equal(1, layout.new({ 5 }, { 0 }):extent())
    local empty = layout.new({ 5, 0, 5 }, { 9, 9, 9 }, 4)
    assert.same({ 0, 0 }, { empty.count, empty:extent() })
  end)

  it("is immutable", function()
    local shape, strides = { 2, 3 }, { 3, 1 }
    local made = layout.new(shape, strides)
    shape[1], strides[1], made:dimensions()[2], made:strides()[2] = 9, 9, 9, 9
    made:transpose()
    assert.has_error(function()
      made.count = 9
    end)
    assert.same({ { 2, 3 }, { 3, 1 }, 0 }, parts(made))
  end)

  it("is dense whatever its offset and the strides of axes of length 1", function()
    assert.is_true(layout.new({ 2, 1, 3 }, { 3, 99, 1 }, 5):isDense())
    assert.is_false(layout.new({ 2, 3 }, { 4, 1 }):isDense())
    assert.is_false(layout.new({ 2, 3 }, { 1, 2 }):isDense())
  end)

  it("is injective only by the cautious proof", function()
    assert.is_false(layout.new({ 3, 2 }, { 2, 3 }):isInjective())
    assert.is_true(layout.new({ 3, 2 }, { 2, 5 }):isInjective())
    assert.is_false(layout.new({ 2 }, { 0 }):isInjective())
    assert.is_true(layout.new({ 1, 4 }, { 0, 1 }):isInjective())
  end)

  it("agrees with the definitions on random strides", function()
    local random, proved = helper.random(501), 0
    for _ = 1, 1000 do
      local shape, axes = model.randomShape(random, random(4), 3), {}
      local strides = helper.sequence(#shape, function(axis)
        local stride = random(0, 3) * random(4)
        axes[#axes + 1] = shape[axis + 1] > 1 and { shape[axis + 1], stride } or nil
        return stride
      end)
      table.sort(axes, function(a, b)
        return a[2] < b[2]
      end)
      local extent, injective = 1, true
      for _, axis in ipairs(axes) do
        injective = injective and axis[2] >= extent
        extent = extent + (axis[1] - 1) * axis[2]
      end
      local made, view = layout.new(shape, strides, random(0, 9)), model.strided(shape, strides, 0)
      local dense = table.concat(view.positions, " ")
        == table.concat(model.dense(shape).positions, " ")
      helper.same(
        { #view.positions, extent, dense, injective },
        { made.count, made:extent(), made:isDense(), made:isInjective() },
        table.concat(shape, ",") .. " by " .. table.concat(strides, ",")
      )
      assert(not injective or model.isDistinct(view))
      proved = proved + (injective and 1 or 0)
    end
    assert.is_true(proved > 100 and proved < 900)
  end)

  it("names the same elements as a model after random steps", function()
    local random = helper.random(502)
    for _ = 1, 400 do
      local start = layout.new(model.randomShape(random, random(4), 5))
      local made, view, trail = model.walk(random, start, random(5))
      helper.same(view.shape, made:dimensions(), trail)
      helper.same(view.positions, model.of(made).positions, trail)
      assert.equal(model.isDistinct(view), made:isInjective(), trail)
    end
  end)

  it("takes any strides inside its extent by asStrided", function()
    local source = layout.new({ 10 }, { 1 }, 5)
    assert.same({ { 4, 3 }, { 2, 1 }, 6 }, parts(source:asStrided({ 4, 3 }, { 2, 1 }, 1)))
    raises("bounds", function()
      source:asStrided({ 4, 3 }, { 2, 1 }, 2)
    end)
    raises("bounds|argument", function()
      source:asStrided({ 2 }, { 1 }, -1)
    end)
  end)

  it("refuses ill-fitting shapes, strides and offsets", function()
    for _, arguments in ipairs {
      { { -1 } },
      { { 1.5 } },
      { { 2, 2 }, { 1 } },
      { { 2 }, { 1, 1 } },
      { { 2 }, { -1 } },
      { { 2 }, { 0.5 } },
      { { 2 }, { 1 }, -1 },
      { { 2 }, { 1 }, 0.5 },
    } do
      raises("argument", function()
        layout.new(helper.unpack(arguments))
      end)
    end
  end)
end)
