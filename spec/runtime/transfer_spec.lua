local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local raises = helper.raises

describe("moving data", function()
  local ctx, x
  before_each(function()
    ctx = helper.context()
    x = ctx:buffer("u8", { 1, 2, 3, 4, 5, 6 })
  end)

  local function assertUnchanged()
    assert.same({ 1, 2, 3, 4, 5, 6 }, x:toTable())
  end

  describe("by write", function()
    it("takes flat tables, nested tables and strings, and gives the buffer", function()
      local grid = x:reshape { 2, 3 }
      assert.equal(grid, grid:write { 6, 5, 4, 3, 2, 1 })
      assert.same({ 6, 5, 4, 3, 2, 1 }, x:toTable())
      assert.equal("\7\8\9\0\1\2", grid:write({ { 7, 8, 9 }, { 0, 1, 2 } }):toBytes())
      assert.same({ { 97, 98, 99 }, { 100, 101, 102 } }, grid:write("abcdef"):toTable())
    end)

    it("takes shorter data, from `first`, and `count` of it", function()
      assert.same({ 9, 2, 3, 4, 5, 6 }, x:write({ 9 }):toTable())
      assert.same({ 9, 2, 3, 4, 8, 7 }, x:write({ 8, 7 }, 4):toTable())
      assert.same({ 9, 0, 0, 4, 8, 7 }, x:write("\0\0\0", 1, 2):toTable())
      assert.same({ 9, 0, 0, 4, 8, 7 }, x:write({}, 6):toTable())
      assert.same({ 0, 0x0201, 0 }, ctx:zeros("u16", 3):write("\1\2\3\4", 1, 1):toTable())
    end)

    it("goes through a strided view in row-major order", function()
      x:reshape({ 2, 3 }):transpose():write({ 7, 8, 9 }, 1)
      assert.same({ 1, 8, 3, 7, 9, 6 }, x:toTable())
    end)

    it("takes another buffer of the same type", function()
      local source = ctx:buffer("u8", { { 7, 8 }, { 9, 0 } })
      assert.same({ 1, 7, 9, 8, 0, 6 }, x:write(source:transpose(), 1):toTable())
      assert.same({ 7, 8, 9, 8, 0, 6 }, x:write(source, 0, 2):toTable())
      raises("argument", function()
        x:write(ctx:zeros("i8", 6))
      end, "i8", "u8")
    end)

    it("copies within a buffer, and never half-does an overlapping copy", function()
      assert.same({ 4, 5, 6, 4, 5, 6 }, x:write(x:slice(0, 3)):toTable())
      local long = ctx:buffer("u32", helper.sequence(100000))
      local ok, message = pcall(long.write, long, long:slice(0, 0, 99999), 1)
      assert(ok or gpu.errorCode(message) == "overlap", message)
      local expected = helper.sequence(100000, function(position)
        return ok and math.max(position - 1, 0) or position
      end)
      helper.same(expected, long:toTable())
    end)

    it("refuses what does not fit, and changes nothing", function()
      for _, case in ipairs {
        { "bounds", { 9, 9 }, 5 },
        { "bounds", { 9 }, 7 },
        { "bounds", "\9\9\9", 4, 3 },
        { "bounds|argument", { 9, 9, 9, 9, 9, 9, 9 } },
        { "bounds|argument", "1234567" },
        { "bounds|argument", ctx:zeros("u8", 7) },
        { "bounds|argument", { 9 }, 0, 2 },
        { "bounds|argument", { 9 }, -1 },
        { "argument", { 9, 9, 256 } },
        { "argument", { 9, "9" } },
        { "argument", 9 },
      } do
        raises(case[1], function()
          x:write(helper.unpack(case, 2))
        end)
      end
      assertUnchanged()
    end)

    it("is right for random parts of random views", function()
      local random = helper.random(701)
      for _ = 1, 150 do
        local element = helper.pick(random, model.ELEMENTS)
        local view, capacity = model.embed(random, model.randomShape(random, random(3), 5))
        local values = model.draw(random, element, capacity)
        local root, first = ctx:buffer(element.name, values), random(0, #view.positions - 1)
        local written = model.draw(random, element, random(#view.positions - first))
        local source = ctx:buffer(element.name, written)
        model
          .place(view, root)
          :write(helper.pick(random, { written, source, source:toBytes() }), first)
        for place, value in ipairs(written) do
          values[view.positions[first + place] + 1] = value
        end
        helper.same(values, root:toTable(), element.name)
      end
    end)

    it("is right at sizes from a byte to many MiB, at an odd offset", function()
      local pattern = string.char(helper.unpack(helper.sequence(251))):rep(170000)
      for _, size in ipairs { 1, 3, 4097, 65535, 65537, 2 ^ 20 + 1, 40 * 2 ^ 20 + 5 } do
        local bytes, root = pattern:sub(2, size + 1), ctx:zeros("u8", size + 5)
        root:write(bytes, 3)
        assert.is_true(root:toBytes() == "\0\0\0" .. bytes .. "\0\0", size)
        assert.is_true(root:slice(0, 3, size):clone():toBytes() == bytes, size)
        root:close()
      end
    end)
  end)

  describe("by item", function()
    it("takes an index for each axis, or none for a lone element", function()
      assert.equal(6, x:item(5))
      assert.equal(4, x:reshape({ 2, 3 }):transpose():item(0, 1))
      assert.equal(3, x:slice(0, 2, 1):reshape({ 1, 1 }):item())
    end)

    it("refuses any other indices", function()
      local grid = x:reshape { 2, 3 }
      for _, case in ipairs {
        { "bounds", 0, 3 },
        { "bounds", 2, 0 },
        { "argument" },
        { "argument", 1 },
        { "argument", 0, 0, 0 },
        { "argument", 0, 0, 0, 0, 0, 0, 0, 0, 0 },
      } do
        raises(case[1], function()
          grid:item(helper.unpack(case, 2))
        end)
      end
    end)
  end)

  describe("by fill", function()
    it("gives the buffer, and takes vectors and structs", function()
      assert.equal(x, x:fill(7))
      assert.equal(("\7"):rep(6), x:toBytes())
      assert.same({ { 1, 2, 3 }, { 1, 2, 3 } }, ctx:empty("vec3", 2):fill({ 1, 2, 3 }):toTable())
      local pair = { key = 1, value = 2 }
      assert.same({ pair, pair }, ctx:empty(gpu.KeyValue, 2):fill(pair):toTable())
    end)

    it("takes an element too wide for push constants", function()
      local value = { words = helper.sequence(300) }
      local wide = ctx:empty(gpu.struct("Wide", "u32 words[300]"), 3)
      helper.same({ value, value, value }, wide:fill(value):toTable())
    end)

    it("leaves its neighbours alone at every alignment", function()
      for first = 0, 17 do
        for _, count in ipairs { 1, 2, 15, 16, 37 } do
          local root = ctx:zeros("u8", 60)
          root:slice(0, first, count):fill(1)
          local expected = ("\0"):rep(first) .. ("\1"):rep(count) .. ("\0"):rep(60 - first - count)
          assert.equal(expected, root:toBytes())
        end
      end
    end)
  end)

  it("by clone and `to` gives dense copies that stand alone", function()
    local other, turned = helper.freshContext(), x:reshape({ 2, 3 }):transpose()
    local copies = { turned:clone(), turned:to(other), turned:to(ctx) }
    x:fill(0):close()
    for place, copy in ipairs(copies) do
      assert.equal(place == 2 and other or ctx, copy.context)
      assert.is_true(copy:isDense())
      assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, copy:toTable())
    end
    other:close()
    raises("closed", function()
      copies[1]:to(other)
    end)
  end)

  it("by clone transposes matrices of awkward sizes", function()
    for _, shape in ipairs { { 31, 33 }, { 64, 64 }, { 65, 130 }, { 3, 1000 } } do
      local expected = helper.nested({ shape[2], shape[1] }, function(_, column, row)
        return row * shape[2] + column
      end)
      for _, name in ipairs { "u16", "f32", "i64" } do
        helper.same(expected, ctx:buffer(name, helper.nested(shape)):transpose():clone():toTable())
      end
    end
  end)

  describe("by upload and download", function()
    it("moves a whole dense buffer, into a table too", function()
      ctx:upload(x:slice(0, 2, 3), { 7, 8, 9 })
      local into = {}
      ctx:download(x, into)
      assert.same({ 1, 2, 7, 8, 9, 6 }, into)
    end)

    it("needs a dense buffer and exactly its length", function()
      local strided = x:slice(0, 0, 3, 2)
      for _, case in ipairs {
        { "argument", "upload", strided, { 9, 9, 9 } },
        { "argument", "download", strided, {} },
        { "argument", "upload", x, { 9, 9, 9 } },
        { "argument|bounds", "upload", x, "1234567" },
        { "argument", "download", x, "123456" },
      } do
        raises(case[1], function()
          ctx[case[2]](ctx, case[3], case[4])
        end)
      end
      assertUnchanged()
    end)
  end)

  describe("by enqueueDownload", function()
    local function readDownloaded(buffer)
      local into = {}
      ctx:readDownloaded(buffer, into)
      return into
    end

    it("takes a snapshot, which is read once", function()
      for _, expected in ipairs { { 1, 2, 3, 4, 5, 6 }, { 9, 9, 9, 9, 9, 9 } } do
        ctx:enqueueDownload(x)
        x:fill(9)
        ctx:synchronize()
        assert.same(expected, readDownloaded(x))
        raises("state", function()
          readDownloaded(x)
        end)
      end
    end)

    it("allows one unread snapshot of a root", function()
      local left, right, other = x:slice(0, 0, 3), x:slice(0, 3), ctx:buffer("u8", { 8 })
      ctx:enqueueDownload(right)
      ctx:enqueueDownload(other)
      for _, buffer in ipairs { x, left, right } do
        raises("state", function()
          ctx:enqueueDownload(buffer)
        end)
      end
      ctx:synchronize()
      assert.same({ { 8 }, { 4, 5, 6 } }, { readDownloaded(other), readDownloaded(right) })
    end)

    it("is read only through a view of the same type and length", function()
      ctx:enqueueDownload(x)
      ctx:synchronize()
      raises("argument", function()
        readDownloaded(x:slice(0, 1))
      end, "another view")
      assert.same({ 1, 2, 3, 4, 5, 6 }, readDownloaded(x))
    end)

    it("is read only after synchronize", function()
      ctx:enqueueDownload(x)
      raises("state", function()
        readDownloaded(x)
      end)
      ctx:synchronize()
      assert.same({ 1, 2, 3, 4, 5, 6 }, readDownloaded(x))
    end)

    it("lets the buffer close with its snapshot unread", function()
      ctx:enqueueDownload(x)
      x:close()
      ctx:synchronize()
      raises("closed", function()
        readDownloaded(x)
      end)
    end)
  end)
end)
