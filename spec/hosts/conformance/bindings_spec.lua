local artifacts = require "spec.support.artifacts"
local conformance = require "spec.support.conformance"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local contents, refuses = conformance.contents, conformance.refuses

local function stepped(buffer, first, count, step)
  return buffer:view(gpu.layout.new({ count }, { step or 1 }, first))
end

describe("SPI: " .. gpu.providerName .. " a binding", function()
  local ctx, add, source, target, binding
  setup(function()
    ctx = conformance.context()
    add = conformance.compile(ctx, artifacts.ADD)
  end)
  before_each(function()
    source, target = conformance.buffer(ctx, "u32", { 1, 2, 3, 4 }), ctx:buffer("u32", 4)
    binding = conformance.bind(ctx, add, source, target)
  end)

  it("runs with the scalars of each dispatch, in order with transfers", function()
    assert.equal(4, binding.count)
    local scalars = { 10 }
    binding:dispatchWords(scalars)
    scalars[1] = 2 ^ 32 - 1
    ctx:enqueueDownload(target)
    ctx:upload(source, { 5, 6, 7, 8 })
    binding:dispatchWords(scalars)
    ctx:synchronize()
    assert.same({ 11, 12, 13, 14 }, ctx:readDownloaded(target, {}))
    assert.same({ 4, 5, 6, 7 }, contents(ctx, target))
  end)

  it("lays the block out as count, extents, offsets and scalars, and binds whole roots", function()
    local words =
      "count r0Extent r1Extent w0Extent w1Extent r0Offset r1Offset w0Offset w1Offset s0 s1"
    local place = -1
    local body = (words:gsub("%w+", "block.%0") .. " length(r0) r1[0]"):gsub("%S+", function(word)
      place = place + 1
      return ("w1[block.w1Offset + %du] = %s;"):format(place, word)
    end)
    local kernel = conformance.compile(ctx, { reads = 2, writes = 2, scalars = 2, body = body })
    local probe, output = ctx:bindKernel(kernel, 13), stepped(ctx:buffer("u32", 20), 6, 14)
    probe:setRead(0, ctx:tensor("u32", { 8, 8 }):subview({ 1, 1 }, { 2, 3 }), false)
    probe:setRead(1, stepped(source, 2, 5, 0), false)
    probe:setWrite(0, stepped(target, 1, 2, 2), false)
    probe:setWrite(1, output, false)
    probe:dispatchWords { 77, 88 }
    assert.same({ 13, 11, 1, 3, 14, 9, 2, 1, 6, 77, 88, 64, 1, 0 }, contents(ctx, output))
  end)

  it("takes the whole block packed, and fills in the header itself", function()
    binding:dispatchPacked(("\255"):rep(20) .. "\5\0\0\0", 24)
    assert.same({ 6, 7, 8, 9 }, contents(ctx, target))
  end)

  it("takes a packed block of FFI data, and leaves it unchanged", function()
    local ffi = helper.needFfi()
    local words = ffi.new("uint32_t[6]", 9, 9, 9, 9, 9, 5)
    local struct = ffi.new("struct { uint32_t header[5], addend; }", { addend = 5 })
    for _, block in ipairs { words, words + 0, struct } do
      ctx:upload(target, { 0, 0, 0, 0 })
      binding:dispatchPacked(block, 24)
      assert.same({ 6, 7, 8, 9 }, contents(ctx, target))
    end
    assert.same({ 9, 0 }, { words[0], struct.header[0] })
    refuses("argument", binding, "dispatchPacked", ffi.new "uint32_t[5]", 24)
  end)

  it("refuses scalars and blocks of another size or kind, and runs nothing", function()
    for _, scalars in ipairs { {}, { 1, 2 }, { -1 }, { 2 ^ 32 }, { 0.5 }, { "1" }, true } do
      refuses("argument", binding, "dispatchWords", scalars)
    end
    refuses("argument", binding, "dispatchPacked", ("\0"):rep(28), 28)
    refuses("argument", binding, "dispatchPacked", ("\0"):rep(20), 20)
    refuses("argument", binding, "dispatchPacked", ("\0"):rep(20), 24)
    assert.same({ 0, 0, 0, 0 }, contents(ctx, target))
  end)

  it("refuses a buffer that does not suit a slot, and keeps the old one", function()
    local long, wide = ctx:buffer("u32", 8), ctx:buffer("uvec3", 4)
    for _, method in ipairs { "setRead", "setWrite" } do
      refuses("argument|bounds", binding, method, 1, long, false)
      refuses("argument|bounds", binding, method, -1, long, false)
      refuses("argument", binding, method, 0, long, true)
      refuses("argument", binding, method, 0, stepped(long, 0, 4, 2), true)
      helper.contains(refuses("argument", binding, method, 0, wide, true), "12", "4")
    end
    refuses("overlap", binding, "setWrite", 0, stepped(long, 0, 4, 0), false)
    binding:dispatchWords { 1 }
    assert.same({ 2, 3, 4, 5 }, contents(ctx, target))
  end)

  it("takes any type of the shader's stride, padding included", function()
    local options = { reads = 1, writes = 1, element = "vec3", body = "w0[i] = r0[i].zyx;" }
    local input = conformance.buffer(ctx, "vec4", { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } })
    local output = ctx:buffer("vec4", 2)
    binding = conformance.bind(ctx, conformance.compile(ctx, options), input, output)
    local packed = ctx:buffer("vec3", 2)
    helper.contains(refuses("argument", binding, "setRead", 0, packed, true), "12", "16")
    binding:dispatchWords {}
    assert.same({ { 3, 2, 1, 0 }, { 7, 6, 5, 0 } }, contents(ctx, output))
  end)

  it("refuses objects of another context, and a bad count", function()
    local other = helper.freshContext()
    refuses("foreign", binding, "setRead", 0, other:buffer("u32", 4), true)
    refuses("foreign", binding, "setWrite", 0, other:buffer("u32", 4), true)
    refuses("foreign", other, "bindKernel", add, 4)
    for _, count in ipairs { -1, 0.5, 2 ^ 32 } do
      refuses("argument", ctx, "bindKernel", add, count)
    end
  end)

  it("raises `state` at dispatch while a slot is unset", function()
    binding = ctx:bindKernel(add, 4)
    binding:setWrite(0, target, true)
    refuses("state", binding, "dispatchWords", { 1 })
    binding = ctx:bindKernel(add, 4)
    binding:setRead(0, source, true)
    refuses("state", binding, "dispatchPacked", ("\0"):rep(24), 24)
  end)

  it("raises `overlap` only at dispatch, so that buffers can swap", function()
    for round = 1, 200 do
      binding:dispatchWords { 1 }
      source, target = target, source
      binding:setRead(0, source, true)
      if round == 1 then
        refuses("overlap", binding, "dispatchWords", { 1 })
      end
      binding:setWrite(0, target, true)
    end
    assert.same({ 201, 202, 203, 204 }, contents(ctx, source))
  end)

  it("reads and writes one allocation, if the extents are apart", function()
    binding = conformance.bind(ctx, add, stepped(source, 0, 2), stepped(source, 2, 2))
    binding:dispatchWords { 10 }
    assert.same({ 1, 2, 11, 12 }, contents(ctx, source))
    binding:setRead(0, stepped(source, 0, 2, 2), false)
    binding:setWrite(0, stepped(source, 1, 2, 2), false)
    refuses("overlap", binding, "dispatchWords", { 1 })
  end)

  it("with nothing to do is valid", function()
    conformance.bind(ctx, add, ctx:buffer("u32", 0), stepped(target, 0, 0)):dispatchWords { 1 }
    assert.same({ 0, 0, 0, 0 }, contents(ctx, target))
  end)

  it("takes a slot that was optimised away, and an empty buffer that is not read", function()
    local body = "if (block.r1Extent > 0u) { w0[i] = r1[0]; } else { w0[i] = r2[i]; }"
    local kernel = conformance.compile(ctx, { reads = 3, writes = 1, omit = "r0", body = body })
    binding = ctx:bindKernel(kernel, 4)
    binding:setRead(0, source, true)
    binding:setRead(1, ctx:buffer("u32", 0), false)
    binding:setRead(2, source, true)
    binding:setWrite(0, target, true)
    binding:dispatchWords {}
    assert.same({ 1, 2, 3, 4 }, contents(ctx, target))
  end)

  it("takes 16 slots of each kind and a block of 1024 bytes", function()
    local lines = helper.sequence(16, function(slot)
      return (("wN[block.wNOffset] = rN[block.rNOffset] + block.s190;"):gsub("N", slot))
    end)
    local options = { reads = 16, writes = 16, scalars = 191, body = table.concat(lines) }
    local both = conformance.buffer(ctx, "u32", helper.sequence(32))
    binding = ctx:bindKernel(conformance.compile(ctx, options), 1)
    for slot = 0, 15 do
      binding:setRead(slot, stepped(both, slot, 1), true)
      binding:setWrite(slot, stepped(both, 31 - slot, 1), true)
    end
    binding:dispatchWords(helper.sequence(191))
    local expected = helper.sequence(32, function(position)
      return position < 16 and position or 221 - position
    end)
    assert.same(expected, contents(ctx, both))
  end)

  it("past 65,535 groups has a grid that is 65,535 wide, and writes each element once", function()
    local body = "if (i == 0u) { w0[i] += groups.x * 10u + groups.y; } else { w0[i] += 1u; }"
    local kernel = conformance.compile(ctx, { reads = 0, writes = 1, threads = 4, body = body })
    for rows, count in ipairs { 65535 * 4, 65535 * 4 + 1 } do
      local output = ctx:buffer("u32", count + 1)
      binding = ctx:bindKernel(kernel, count)
      binding:setWrite(0, output, false)
      binding:dispatchWords {}
      local expected = helper.sequence(count + 1, function(position)
        return position == 0 and 655350 + rows or position < count and 1 or 0
      end)
      helper.same(expected, contents(ctx, output))
    end
  end)
end)
