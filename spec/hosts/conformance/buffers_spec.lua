-- With the other files of this folder: all that a provider owes, for whichever one is chosen.
local conformance = require "spec.support.conformance"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local contents, refuses = conformance.contents, conformance.refuses

describe("SPI: " .. gpu.providerName, function()
  local ctx
  setup(function()
    ctx = conformance.context()
  end)

  it("is available, and names its driver", function()
    assert.same({ true }, { gpu.available() })
    assert.matches("^%S+: %S", ctx:driver())
  end)

  describe("a buffer", function()
    it("starts zeroed, also over memory that was used", function()
      for _ = 1, 3 do
        local buffer = ctx:buffer("u32", 3)
        assert.same({ 0, 0, 0 }, contents(ctx, buffer))
        ctx:upload(buffer, { 7, 8, 9 })
        buffer:close()
      end
    end)

    it("from `tensor` is dense and row-major", function()
      local tensor = ctx:tensor("f32", { 2, 3 })
      assert.same(
        { 6, { 2, 3 }, { 3, 1 } },
        { tensor.count, tensor:dimensions(), tensor:strides() }
      )
      assert.same({ true, true }, { tensor:isDense(), tensor:isInjective() })
      assert.same({ 0, 6 }, { tensor:layout():offset(), tensor:layout():extent() })
      assert.same({ 0, 0, 0, 0, 0, 0 }, contents(ctx, tensor))
    end)

    it("may be empty", function()
      for _, shape in ipairs { { 0 }, { 5, 0, 5 } } do
        local empty = ctx:tensor("u8", shape)
        ctx:upload(empty, "")
        assert.same({}, contents(ctx, empty))
        ctx:enqueueDownload(empty)
        ctx:synchronize()
        assert.same({}, ctx:readDownloaded(empty, {}))
      end
    end)

    it("is refused a bad type or shape, or more than any device holds", function()
      refuses("argument", ctx, "buffer", "f33", 1)
      for _, shape in ipairs { { -1 }, { 0.5 }, {}, { 2 ^ 16, 2 ^ 16 }, helper.sequence(9) } do
        refuses("argument", ctx, "tensor", "f32", shape)
      end
      refuses("memory", ctx, "buffer", gpu.opaque(65536), 2 ^ 32 - 1)
    end)

    it("has subviews relative to itself, and views at an absolute offset", function()
      local root = ctx:tensor("u32", { 4, 4 })
      ctx:upload(root, helper.sequence(16))
      local inner = root:subview({ 1, 1 }, { 3, 2 })
      assert.same(
        { false, true, { 4, 1 } },
        { inner:isDense(), inner:isInjective(), inner:strides() }
      )
      assert.same({ 9, 10 }, contents(ctx, inner:subview({ 1, 0 }, { 1, 2 })))
      assert.same({ 1, 2, 3 }, contents(ctx, inner:view(gpu.layout.new({ 3 }, nil, 1))))
      assert.is_false(root:view(gpu.layout.new({ 4 }):broadcast { 2, 4 }):isInjective())
      refuses("bounds", inner, "subview", { 0, 1 }, { 1, 2 })
      refuses("bounds", root, "view", gpu.layout.new({ 16 }, nil, 1))
    end)
  end)

  describe("a transfer", function()
    it("keeps the values of every kind of element", function()
      for type, values in pairs {
        bool = { true, false, true },
        i8 = { -128, 127, 0 },
        u16 = { 65535, 0, 1 },
        f16 = { 0.5, -65504, 2 },
        i32 = { -2 ^ 31, 2 ^ 31 - 1 },
        u64 = { 2 ^ 53, 1 },
        f64 = { 0.1, -math.huge },
        vec3 = { { 1, 2, 3 }, { 4, 5, 6 } },
        [gpu.KeyValue] = { { key = 1, value = 2 }, { key = 3, value = 4 } },
      } do
        assert.same(values, contents(ctx, conformance.buffer(ctx, type, values)))
      end
    end)

    it("of bytes is right at every offset and length, and leaves the neighbours", function()
      local expected = helper.sequence(11)
      local root = conformance.buffer(ctx, "u8", expected)
      for first = 0, 5 do
        for count = 1, 11 - first do
          local view = root:subview({ first }, { count })
          local values = helper.sequence(count, function(place)
            expected[first + place + 1] = 20 * count + place
            return 20 * count + place
          end)
          ctx:upload(view, string.char(helper.unpack(values)))
          ctx:enqueueDownload(view)
          ctx:synchronize()
          assert.same({ values, values }, { ctx:readDownloaded(view, {}), contents(ctx, view) })
          assert.same(expected, contents(ctx, root))
        end
      end
    end)

    it("takes FFI arrays of 40 MB, before it returns", function()
      local ffi = helper.needFfi()
      local count = 10 ^ 7 + 1
      local words, buffer = ffi.new("uint32_t[?]", count), ctx:buffer("u32", count)
      for place = 0, count - 1 do
        words[place] = place
      end
      local expected = ffi.string(words, 4 * count)
      ctx:upload(buffer, words)
      ffi.fill(words, 4 * count)
      ctx:download(buffer, words)
      assert.is_true(ffi.string(words, 4 * count) == expected)
      refuses("argument", ctx, "upload", buffer, words + 0)
      refuses("argument", ctx, "download", buffer, ffi.new "uint32_t[3]")
      buffer:close()
    end)

    it("is refused another length, a bad value or a strided view, and changes nothing", function()
      local buffer = conformance.buffer(ctx, "u32", { 1, 2, 3 })
      for _, data in ipairs { { 9, 9 }, { 9, 9, 9, 9 }, { 9, 9, -1 }, "abcd", true } do
        refuses("argument", ctx, "upload", buffer, data)
      end
      local strided = buffer:view(gpu.layout.new({ 2 }, { 2 }))
      refuses("argument", ctx, "upload", strided, { 9, 9 })
      refuses("argument", ctx, "download", strided, {})
      refuses("argument", ctx, "enqueueDownload", strided)
      refuses("argument", ctx, "download", buffer, "not writable")
      refuses("foreign", helper.freshContext(), "upload", buffer, { 9, 9, 9 })
      assert.same({ 1, 2, 3 }, contents(ctx, buffer))
    end)

    it("by a snapshot gives the contents of then, once, after `synchronize`", function()
      local buffer = conformance.buffer(ctx, "u32", { 1, 2 })
      refuses("state", ctx, "readDownloaded", buffer, {})
      ctx:enqueueDownload(buffer)
      ctx:upload(buffer, { 3, 4 })
      refuses("state", ctx, "enqueueDownload", buffer:subview({ 1 }, { 1 }))
      refuses("state", ctx, "readDownloaded", buffer, {})
      ctx:synchronize()
      assert.same({ 1, 2 }, ctx:readDownloaded(buffer, {}))
      refuses("state", ctx, "readDownloaded", buffer, {})
      assert.same({ 3, 4 }, contents(ctx, buffer))
    end)
  end)
end)
