local helper = require "spec.support.helper"
local model = require "spec.support.model"

describe("a body on views", function()
  local ctx, copy, copyWhole
  setup(function()
    ctx = helper.context()
    copy = ctx:kernel("in T x, out T y", "y = x;")
    -- Both are writable, so that both have the storage type.
    copyWhole =
      ctx:kernel("inout T x[][], out T y[][]", "y(coord[0], coord[1]) = x(coord[0], coord[1]);")
  end)

  -- A root of random values, a view of it, and the values.
  local function operand(random, element, view, capacity)
    local values = model.draw(random, element, capacity)
    local root = ctx:buffer(element.name, values)
    return root, model.place(view, root), values
  end

  -- Asserts that a kernel copies between two views, and touches nothing else.
  local function assertCopies(kernel, random, element, from, to, capacity)
    if element.name == "f64" then
      helper.needFeature "f64"
    end
    local sourceRoot, source, sourceValues = operand(random, element, from, capacity)
    local targetRoot, target, targetValues = operand(random, element, to, capacity)
    kernel:launch(to.shape, source, target)
    local label = ("%s by %s at %d"):format(
      table.concat(to.shape, ","),
      table.concat(to.strides, ","),
      to.offset
    )
    model.scatter(to, targetValues, model.gather(from, sourceValues))
    helper.same(targetValues, targetRoot:toTable(), label)
    helper.same(sourceValues, sourceRoot:toTable(), label)
  end

  local function assertCopiesRandomViews(kernel, random, element, shape)
    local from, fromCapacity = model.embed(random, shape)
    local to, toCapacity = model.embed(random, shape)
    assertCopies(kernel, random, element, from, to, math.max(fromCapacity, toCapacity))
  end

  for place, element in ipairs(model.ELEMENTS) do
    describe("of " .. element.name, function()
      it("is right at offsets 0, 1, 3 and 17, and leaves the neighbours", function()
        local random = helper.random(1000 + place)
        for _, offset in ipairs { 0, 1, 3, 17 } do
          for _, count in ipairs { 5, 64, 1031 } do
            local view = model.strided({ count }, { 1 }, offset)
            assertCopies(copy, random, element, view, view, count + 40)
          end
        end
      end)

      it("is right on random views, per element and whole #slow", function()
        local random = helper.random(1100 + place)
        for _ = 1, 4 do
          local shape = { random(2, 9), random(2, 9) }
          assertCopiesRandomViews(copy, random, element, shape)
          assertCopiesRandomViews(copyWhole, random, element, shape)
        end
        for _, offset in ipairs { 1, 3, 17 } do
          local view = model.strided({ 3, 5 }, { 5, 1 }, offset)
          assertCopies(copyWhole, random, element, view, view, 40)
        end
      end)
    end)
  end

  it("is right at every rank #slow", function()
    local random = helper.random(1201)
    for rank = 1, 8 do
      local shape = helper.sequence(rank, function()
        return rank > 4 and 2 or random(2, 4)
      end)
      -- Reversed axes never merge, so the whole rank reaches the kernel.
      local x = ctx:buffer("u32", helper.nested(shape)):transpose()
      helper.same(
        model.of(x:layout()).positions,
        helper.flatten(copy(x):toTable()),
        "rank " .. rank
      )
    end
  end)

  it("transposes matrices around a tile's size #slow", function()
    local random = helper.random(1202)
    for _, element in ipairs { model.ELEMENTS[3], model.ELEMENTS[7] } do
      for _, shape in ipairs { { 31, 33 }, { 64, 64 }, { 65, 129 }, { 200, 2 } } do
        local rows = model.strided(shape, { shape[2], 1 }, 1)
        local columns = model.strided(shape, { 1, shape[1] }, 3)
        assertCopies(copy, random, element, columns, rows, model.count(shape) + 8)
        assertCopies(copy, random, element, rows, columns, model.count(shape) + 8)
      end
    end
  end)

  it("transposes each matrix of a batch, and knows its coordinates", function()
    local mark = ctx:kernel("in i32 x, out i32 y", "y = x * 10 + coord[0];")
    local x = ctx:buffer("i32", helper.nested { 3, 40, 70 }):transpose { 0, 2, 1 }
    local expected = helper.nested({ 3, 70, 40 }, function(_, batch, row, column)
      return (batch * 2800 + column * 70 + row) * 10 + batch
    end)
    helper.same(expected, mark(x):toTable())
  end)

  it("agrees with a model on random chains of views, broadcasts included #slow", function()
    local random = helper.random(1203)
    local mix = ctx:kernel("in i32 x, inout i32 y", "y = y * 3 + x * 1000 + int(i);")
    for _ = 1, 40 do
      local start = ctx:buffer("i32", helper.nested(model.randomShape(random, random(3), 6)))
      local x, read, trail = model.walk(random, start, random(3))
      local written, capacity = model.embed(random, read.shape)
      local values = helper.sequence(capacity)
      local root = ctx:buffer("i32", values)
      mix(x, model.place(written, root))
      for place, position in ipairs(written.positions) do
        values[position + 1] = position * 3 + read.positions[place] * 1000 + place - 1
      end
      helper.same(values, root:toTable(), trail)
    end
  end)
end)
