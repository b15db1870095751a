local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local raises = helper.raises

describe("a view", function()
  local ctx, grid
  before_each(function()
    ctx = helper.context()
    grid = ctx:buffer("i32", helper.nested { 3, 4 })
  end)

  -- Asserts that a method of `grid` refuses each list of arguments.
  local function refuses(code, method, ...)
    for _, arguments in ipairs { ... } do
      raises(code, function()
        grid[method](grid, helper.unpack(arguments))
      end)
    end
    assert.equal(0, grid:borrowers())
  end

  it("by subview is relative to the view that it came from", function()
    local outer = grid:subview({ 1, 1 }, { 2, 3 })
    local inner = outer:subview({ 1, 1 }, { 1, 2 })
    assert.same({ { 5, 6, 7 }, { 9, 10, 11 } }, outer:toTable())
    assert.same({ { 10, 11 } }, inner:toTable())
    assert.same({ 10, { 4, 1 }, 6 }, { inner:layout():offset(), outer:strides(), outer.count })
    assert.same({ false, true }, { outer:isDense(), outer:isInjective() })
    assert.equal(0, grid:subview({ 3, 4 }, { 0, 0 }).count)
    raises("bounds", function()
      inner:subview({ 0, 0 }, { 1, 3 })
    end)
  end)

  it("by subview stays inside", function()
    refuses("bounds", "subview", { { 0, 1 }, { 1, 4 } }, { { 3, 0 }, { 1, 1 } })
    refuses("bounds|argument", "subview", { { -1, 0 }, { 1, 1 } }, { { 2 ^ 32, 0 }, { 1, 1 } })
    refuses("argument", "subview", { { 0 }, { 1, 1 } }, { { 0, 0 }, { 1 } })
  end)

  it("by a layout has an offset that is absolute in the root", function()
    local last = grid:at(0, 2)
    assert.same({ 1, 6, 11 }, last:view(gpu.layout.new({ 3 }, { 5 }, 1)):toTable())
    assert.same({ 8, 9, 10, 11 }, grid:view(last:layout()):toTable())
  end)

  it("by a layout fits the root", function()
    refuses("bounds", "view", { gpu.layout.new { 13 } }, { gpu.layout.new({ 3 }, { 5 }, 2) })
    refuses("argument", "view", { { 3, 4 } })
    -- Each of these ends at a small number when it is computed in 32 or in 64 bits.
    for _, stride in ipairs { 2 ^ 20, 2 ^ 52 } do
      raises("bounds|argument", function()
        grid:view(gpu.layout.new({ 4097 }, { stride }))
      end)
    end
  end)

  it("by transpose has its axes reversed, or in the order given", function()
    assert.same(
      { { 0, 4, 8 }, { 1, 5, 9 }, { 2, 6, 10 }, { 3, 7, 11 } },
      grid:transpose():toTable()
    )
    local cube = ctx:zeros("u8", { 2, 3, 4 })
    assert.same({ 4, 3, 2 }, cube:transpose():dimensions())
    assert.same({ 3, 4, 2 }, cube:transpose({ 1, 2, 0 }):dimensions())
    assert.same({ 4, 2, 3 }, cube:transpose({ -1, 0, 1 }):dimensions())
  end)

  it("by transpose needs each axis once", function()
    refuses("argument", "transpose", { { 0, 0 } }, { { 0 } }, { { 1, -1 } })
    refuses("argument|bounds", "transpose", { { 1, 2 } }, { { 0, 1, 2 } })
  end)

  it("by broadcast is aligned at the last axis, and cannot be written", function()
    local rows = grid:subview({ 0, 1 }, { 2, 1 }):broadcast { 1, 2, 3 }
    assert.same({ { { 1, 1, 1 }, { 5, 5, 5 } } }, rows:toTable())
    assert.is_false(rows:isInjective())
    raises("overlap", function()
      rows:write { 1, 2, 3, 4, 5, 6 }
    end)
    raises("overlap", function()
      rows:fill(0)
    end)
    assert.same(helper.nested { 3, 4 }, grid:toTable())
  end)

  it("by broadcast stretches only axes of length 1", function()
    refuses("argument", "broadcast", { { 4 } }, { { 3, 8 } }, { { 3, 4, 2 } }, { { 1, 4 } })
  end)

  it("by reshape may leave one length to be worked out", function()
    assert.same(helper.nested { 2, 3, 2 }, grid:reshape({ 2, -1, 2 }):toTable())
    assert.same({ 0, 2, 4, 6, 8, 10 }, grid:slice(1, 0, 2, 2):reshape({ -1 }):toTable())
  end)

  it("by reshape keeps the count, and never copies", function()
    refuses(
      "argument",
      "reshape",
      { { 13 } },
      { { -1, -1 } },
      { { 5, -1 } },
      { { 0, -1 } },
      { { -2 } }
    )
    raises("argument", function()
      grid:transpose():reshape { 12 }
    end)
  end)

  it("by slice runs to the end by default", function()
    assert.same({ { 8, 9, 10, 11 } }, grid:slice(0, 2):toTable())
    assert.same({ { 1, 2 }, { 5, 6 }, { 9, 10 } }, grid:slice(-1, 1, 2):toTable())
    assert.same({ { 0, 3 }, { 4, 7 }, { 8, 11 } }, grid:slice(1, 0, nil, 3):toTable())
    assert.same({ 0, 4 }, grid:slice(0, 3):dimensions())
  end)

  it("by slice stays inside", function()
    refuses("bounds", "slice", { 0, 4 }, { 0, 1, 3 }, { 1, 0, 3, 2 })
    refuses("argument", "slice", { 0, 0, 1, 0 }, { 0, 2, 2, -1 })
    refuses("argument|bounds", "slice", { 2, 0 }, { -3, 0 }, { 0, 0, -1 }, { 1, 0, 4097, 2 ^ 52 })
  end)

  it("by `at` drops the axis", function()
    assert.same({ 4, 5, 6, 7 }, grid:at(0, 1):toTable())
    assert.same({ 3, 7, 11 }, grid:at(-1, 3):toTable())
  end)

  it("by `at` stays inside", function()
    refuses("bounds", "at", { 0, 3 }, { 1, 4 })
    refuses("argument|bounds", "at", { 2, 0 })
  end)

  it("counts a negative position from the end", function()
    for _, view in ipairs { grid, grid:transpose(), grid:slice(1, 1, 2, 2) } do
      local rows = view:toTable()
      for back = 1, #rows do
        local row = rows[#rows + 1 - back]
        assert.same(row, view:at(0, -back):toTable())
        assert.same({ helper.unpack(rows, #rows + 1 - back) }, view:slice(0, -back):toTable())
        assert.same({ row[1], row[#row] }, { view:item(-back, 0), view:item(-back, -1) })
      end
    end
    assert.same({ { 1, 3 }, { 5, 7 }, { 9, 11 } }, grid:slice(-1, -3, 2, 2):toTable())
    assert.equal(8, grid:layout():slice(0, -1):offset())
  end)

  it("refuses a negative position before the start", function()
    refuses("bounds", "at", { 0, -4 }, { 1, -5 })
    refuses("bounds", "slice", { 0, -4 }, { 1, -1, 2 })
    refuses("bounds", "item", { -4, 0 }, { 0, -5 })
  end)

  it("cannot be indexed in brackets, and says what to call", function()
    for _, key in ipairs { 1, 0, 0.5, { 0, 1 }, grid } do
      raises("argument", function()
        return grid[key]
      end, "item(", "at(", "view_spec.lua")
      raises("argument", function()
        grid[key] = 1
      end, "item(", "at(")
    end
    assert.is_nil(grid.noSuchField)
  end)

  describe("by field", function()
    local bodies
    before_each(function()
      bodies = ctx:buffer(gpu.struct("Body", "vec3 pos; f32 mass; u32 cell[2]"), {
        { pos = { 1, 2, 3 }, mass = 4, cell = { 5, 6 } },
        { pos = { 7, 8, 9 }, mass = 10, cell = { 11, 12 } },
      })
    end)

    it("shows one member, with a last axis for a vector or array", function()
      assert.same({ 4, 10 }, bodies:field("mass"):toTable())
      assert.same({ 2, 3 }, bodies:field("pos"):dimensions())
      assert.same({ { 1, 2, 3 }, { 7, 8, 9 } }, bodies:field("pos"):toTable())
      assert.same({ { 11, 12 } }, bodies:slice(0, 1):field("cell"):toTable())
      assert.equal("u32", gpu.type(bodies:field("cell").type).name)
    end)

    it("writes that member alone", function()
      bodies:field("mass"):fill(0)
      bodies:field("pos"):at(1, 1):write { -1, -2 }
      assert.same({
        { pos = { 1, -1, 3 }, mass = 0, cell = { 5, 6 } },
        { pos = { 7, -2, 9 }, mass = 0, cell = { 11, 12 } },
      }, bodies:toTable())
    end)

    it("needs a member, and room for its axis", function()
      raises("argument", function()
        bodies:field "charge"
      end, "charge")
      raises("argument", function()
        bodies:reshape({ 1, 1, 1, 1, 1, 1, 1, 2 }):field "pos"
      end)
      refuses("argument", "field", { "mass" })
    end)
  end)

  it("by reinterpret shows the same bytes as another type", function()
    local floats = ctx:buffer("f32", { 1, -2 })
    assert.same({ 0x3F800000, 0xC0000000 }, floats:reinterpret("u32"):toTable())
    assert.same({ 0, 0, 0, 0xC0 }, floats:slice(0, 1):reinterpret("u8"):toTable())
    assert.same({ { 1, -2 } }, floats:reinterpret("vec2"):toTable())
    floats:reinterpret("u8"):write({ 0x40 }, 7)
    assert.same({ 1, 2 }, floats:toTable())
  end)

  it("by reinterpret needs dense bytes and whole elements", function()
    local bytes = ctx:zeros("u8", 16)
    for _, view in ipairs { bytes:slice(0, 0, 7), bytes:slice(0, 1, 8), bytes:slice(0, 0, 8, 2) } do
      raises("argument", function()
        view:reinterpret "u32"
      end)
    end
  end)

  it("of another type is held to the root's bytes", function()
    local words = ctx:buffer("u8", "\1\0\0\0\2\0\0\0\3\0"):slice(0, 0, 4):reinterpret "u32"
    assert.same({ 1, 2 }, words:view(gpu.layout.new { 2 }):toTable())
    raises("bounds", function()
      words:view(gpu.layout.new { 3 })
    end)
  end)

  for place, element in ipairs(model.ELEMENTS) do
    it("of " .. element.name .. " reads and writes as a model does after random steps", function()
      local random = helper.random(600 + place)
      for _ = 1, 25 do
        local shape = model.randomShape(random, random(3), 6)
        local values = model.draw(random, element, model.count(shape))
        local root = ctx:buffer(element.name, values)
        local made, view, trail = model.walk(random, root:reshape(shape), random(4))
        local shown, rank = model.gather(view, values), #view.shape
        helper.same(view.shape, made:dimensions(), trail)
        helper.same(shown, helper.flatten(made:toTable(), rank), trail)
        helper.same(shown, helper.flatten(made:clone():toTable(), rank), trail)
        helper.same(shown, ctx:buffer(element.name, made:toBytes()):toTable(), trail)
        if model.isDistinct(view) then
          local written, way = model.draw(random, element, #shown), random(3)
          if way == 1 then
            made:write(written)
          elseif way == 2 then
            made:write(ctx:buffer(element.name, written):reshape(view.shape))
          else
            made:fill(written[1])
            for other = 2, #written do
              written[other] = written[1]
            end
          end
          helper.same(model.scatter(view, values, written), root:toTable(), trail .. " way " .. way)
        end
        root:close()
      end
    end)
  end
end)
