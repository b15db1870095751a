local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local function overlaps(kernel, ...)
  local arguments = { ... }
  return helper.raises("overlap", function()
    kernel(helper.unpack(arguments))
  end)
end

describe("a kernel's arguments", function()
  local ctx, add, pair, grid
  setup(function()
    ctx = helper.context()
    add = ctx:kernel("in u32 left, in u32 right, out u32 total", "total = left + right;")
    pair = ctx:kernel("inout u32 a, out u32 b", "b = a;")
  end)
  before_each(function()
    grid = ctx:buffer("u32", helper.nested { 100, 100 })
  end)

  it("may overlap freely when they are only read", function()
    assert.equal(7 * 101 + 3 * 101, add(grid, grid:transpose()):item(7, 3))
  end)

  it("may be the same view when one is `in`", function()
    assert.equal(2 * 703, add(grid, grid:slice(0, 0), grid):item(7, 3))
    assert.equal(4 * 703, add(grid:transpose(), grid:transpose(), grid:transpose()):item(3, 7))
  end)

  it("may not be a matrix and its transpose, written in place", function()
    helper.contains(overlaps(add, grid, grid:transpose(), grid), "right", "total")
    helper.same(helper.nested { 100, 100 }, grid:toTable())
  end)

  it("may not be shifted, or broadcast, over what is written", function()
    overlaps(add, grid:slice(0, 0, 99), 1, grid:slice(0, 1))
    overlaps(add, grid:at(0, 5), 1, grid)
    overlaps(add, grid:subview({ 99, 99 }, { 1, 1 }), 1, grid)
  end)

  it("may not be the same view when both are written", function()
    overlaps(pair, grid, grid)
  end)

  it("may not be the same view when either is whole", function()
    local row = grid:at(0, 0)
    overlaps(ctx:kernel("in u32 t[], out u32 y", "y = t(i);"), row, row)
    overlaps(ctx:kernel("in u32 x, out u32 t[]", "t(i) = x;"), row, row)
  end)

  it("must be injective, by the cautious proof, when written", function()
    local repeated = grid:at(0, 0):broadcast { 2, 100 }
    helper.contains(overlaps(add, 1, 2, repeated), "total")
    overlaps(add, 1, 2, grid:view(gpu.layout.new({ 3, 2 }, { 2, 3 })))
    local mark = ctx:kernel("out u32 g[][]", "g(0, 0) = 1u;")
    overlaps(mark.launch, mark, 1, repeated)
  end)

  it("may be two columns, or any two halves of a matrix", function()
    local apart = {
      columns = { grid:slice(1, 3, 1), grid:slice(1, 4, 1) },
      ["top and bottom"] = { grid:slice(0, 0, 50), grid:slice(0, 50) },
      ["left and right"] = { grid:slice(1, 0, 50), grid:slice(1, 50) },
      ["even and odd"] = { grid:slice(1, 0, 50, 2), grid:slice(1, 1, 50, 2) },
    }
    for name, views in pairs(apart) do
      local expected = views[1]:toTable()
      pair(views[1], views[2])
      helper.same(expected, views[2]:toTable(), name)
    end
  end)

  it("may be the halves of a big matrix", function()
    local big = ctx:zeros("u32", { 1500, 1000 })
    pair(big:slice(1, 0, 500):fill(3), big:slice(1, 500))
    assert.equal(3, big:item(1499, 999))
    big:close()
  end)

  it("may be two fields, of different sizes too", function()
    local records = ctx:zeros(gpu.struct("Tagged", "u8 tag; u16 flags; u32 sum"), 1000)
    local kernel =
      ctx:kernel("in u8 tag, out u16 flags, out u32 sum", "flags = tag; sum = tag + i;")
    kernel(records:field("tag"):fill(9), records:field "flags", records:field "sum")
    assert.same({ tag = 9, flags = 9, sum = 1008 }, records:item(999))
    overlaps(ctx:kernel("inout Tagged a, in u32 b", "a.sum = b;"), records, records:field "sum")
  end)

  it("are compared by their bytes when their types differ", function()
    local widen = ctx:kernel("in u8 x, out u32 y", "y = x;")
    local words = ctx:buffer("u32", { 0x04030201, 0, 0 })
    local bytes = words:reinterpret "u8"
    overlaps(widen, bytes:slice(0, 3, 2), words:slice(0, 1))
    overlaps(widen, bytes:slice(0, 0, 3), words)
    widen(bytes:slice(0, 2, 2), words:slice(0, 1))
    assert.same({ 0x04030201, 3, 4 }, words:toTable())
  end)

  it("are never accepted when they really overlap, on random views", function()
    local random, accepted, refused, interleaved = helper.random(901), 0, 0, 0
    local root = ctx:empty("u32", 2000)
    for trial = 1, 600 do
      local shape = model.randomShape(random, random(3), 4)
      local read, written = model.embed(random, shape), model.embed(random, shape)
      local taken, shared = {}, false
      for _, position in ipairs(read.positions) do
        taken[position] = true
      end
      for _, position in ipairs(written.positions) do
        shared = shared or taken[position] or false
      end
      local same = table.concat(read.positions, " ") == table.concat(written.positions, " ")
      local values = helper.sequence(root.count)
      local source, target = model.place(read, root:write(values)), model.place(written, root)
      local ok, message = pcall(add, source, source, target)
      if ok then
        assert(same or not shared, "accepted an overlap in trial " .. trial)
        local doubled = helper.sequence(#read.positions, function(place)
          return 2 * read.positions[place + 1]
        end)
        helper.same(model.scatter(written, values, doubled), root:toTable(), "trial " .. trial)
        accepted = accepted + 1
      else
        assert.equal("overlap", gpu.errorCode(message), message)
        refused = refused + 1
      end
      local crosses = read.offset <= written.positions[#written.positions]
        and written.offset <= read.positions[#read.positions]
      assert(ok or crosses, "refused views that lie apart in trial " .. trial)
      interleaved = interleaved + (ok and crosses and 1 or 0)
    end
    assert.is_true(accepted > 100 and refused > 100 and interleaved > 20)
  end)
end)
