local generated = require "spec.support.generated"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local raises = helper.raises

describe("ctx:compileGenerated", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  local function refuses(code, changes, ...)
    local artifacts, arguments = generated.addArtifacts(), { ... }
    for key, value in pairs(changes) do
      artifacts[key] = value or nil
    end
    return raises(code, function()
      ctx:compileGenerated(artifacts, helper.unpack(arguments))
    end)
  end

  it("takes an artifact's identity fields, and uses the form that it can run", function()
    local artifacts = generated.addArtifacts()
    artifacts.wgsl, artifacts.artifactId = "not for this provider", 'add "one"'
    artifacts.sourceFile, artifacts.sourceLine = "kernels.tl", 12
    artifacts.readonlyNames, artifacts.writableNames = { "input" }, { "output" }
    local kernel, target = ctx:compileGenerated(artifacts, 1, 1, 24, 256), ctx:zeros("u32", 2)
    generated.bind(kernel, ctx:buffer("u32", { 1, 2 }), target):dispatchWords { 1 }
    assert.same({ 2, 3 }, target:toTable())
  end)

  it("raises `unsupported` when it can run no form", function()
    refuses("unsupported", { spirv = false, wgsl = "@compute fn main() {}" }, 1, 1, 24)
  end)

  it("refuses ill-formed artifacts", function()
    helper.contains(refuses("argument", { entryPoint = "main" }, 1, 1, 24), "entryPoint")
    refuses("argument", { entrypoint = false }, 1, 1, 24)
    refuses("argument", { spirv = 7 }, 1, 1, 24)
    refuses("argument", { spirv = ("\0"):rep(16 * 2 ^ 20 + 4) }, 1, 1, 24)
  end)

  it("refuses damaged SPIR-V", function()
    local spirv = generated.addArtifacts().spirv
    for _, damaged in ipairs { "", "text", spirv:sub(1, 20), spirv:sub(1, -2), spirv:sub(1, -9) } do
      refuses("compile", { spirv = damaged }, 1, 1, 24)
    end
  end)

  it("holds the counts to their limits", function()
    for _, counts in ipairs {
      { -1, 1, 24 },
      { 17, 1, 152 },
      { 1, 0, 24 },
      { 1, 17, 152 },
      { 1, 1, 1028 },
      { 1, 1, 24, 0 },
    } do
      refuses("argument", {}, helper.unpack(counts))
    end
  end)

  it("checks slots, block size, workgroup size and entry point against the artifact", function()
    local mismatch = "argument|compile"
    refuses(mismatch, {}, 0, 1, 24)
    refuses(mismatch, {}, 1, 1, 20)
    refuses(mismatch, {}, 1, 1, 26)
    helper.contains(refuses(mismatch, {}, 1, 1, 24, 64), "64", "256")
    helper.contains(refuses(mismatch, { entrypoint = "elsewhere" }, 1, 1, 24), "elsewhere")
    local twoWrites = generated.artifacts { reads = 0, writes = 2, body = "w0[i] = w1[i];" }
    refuses(mismatch, twoWrites, 1, 1, 20)
  end)
end)

describe("a binding", function()
  local ctx, add, source, target, binding
  setup(function()
    ctx = helper.context()
    add = generated.add(ctx)
  end)
  before_each(function()
    source, target = ctx:buffer("u32", { 1, 2, 3, 4 }), ctx:zeros("u32", 4)
    binding = generated.bind(add, source, target)
  end)

  local function refuses(code, method, ...)
    local arguments = { ... }
    return raises(code, function()
      binding[method](binding, helper.unpack(arguments))
    end)
  end

  it("runs with the scalars of each dispatch", function()
    assert.equal(4, binding.count)
    local scalars = { 10 }
    binding:dispatchWords(scalars)
    scalars[1] = 2 ^ 32 - 1
    local first = target:clone()
    binding:dispatchWords(scalars)
    assert.same({ { 11, 12, 13, 14 }, { 0, 1, 2, 3 } }, { first:toTable(), target:toTable() })
  end)

  it("lays the block out as count, extents, offsets and scalars", function()
    local words = "count, r0Extent, r1Extent, w0Extent, w1Extent, "
      .. "r0Offset, r1Offset, w0Offset, w1Offset, s0, s1, uint(r0.length()), r1[0]"
    local body = ("uint block[] = uint[](%s); w1[w1Offset + i] = block[i];"):format(words)
    local kernel = generated.compile(ctx, { reads = 2, writes = 2, scalars = 2, body = body })
    local probe, output = ctx:bindKernel(kernel, 13), ctx:zeros("u32", 20):slice(0, 6, 14)
    probe:setRead(0, ctx:zeros("u32", { 8, 8 }):subview({ 1, 1 }, { 2, 3 }), false)
    probe:setRead(1, source:slice(0, 2, 1):broadcast { 5 }, false)
    probe:setWrite(0, target:slice(0, 1, 2, 2), false)
    probe:setWrite(1, output, false)
    probe:dispatchWords { 77, 88 }
    assert.same({ 13, 11, 1, 3, 14, 9, 2, 1, 6, 77, 88, 64, 1, 0 }, output:toTable())
  end)

  it("takes the whole block packed, and fills in the header itself", function()
    binding:dispatchPacked(("\255"):rep(20) .. model.bytes(5, 4), 24)
    assert.same({ 6, 7, 8, 9 }, target:toTable())
  end)

  it("takes a packed block of FFI data, and leaves it unchanged", function()
    local ffi = helper.needFfi()
    local words = ffi.new("uint32_t[6]", 9, 9, 9, 9, 9, 5)
    local struct = ffi.new("struct { uint32_t header[5], addend; }", { addend = 5 })
    for _, block in ipairs { words, words + 0, struct } do
      target:fill(0)
      binding:dispatchPacked(block, 24)
      assert.same({ 6, 7, 8, 9 }, target:toTable())
    end
    assert.same({ 9, 0 }, { words[0], struct.header[0] })
    refuses("argument", "dispatchPacked", ffi.new "uint32_t[5]", 24)
  end)

  it("refuses scalars and blocks of another size or kind, and runs nothing", function()
    for _, scalars in ipairs { {}, { 1, 2 }, { -1 }, { 2 ^ 32 }, { 0.5 }, { "1" }, true } do
      refuses("argument", "dispatchWords", scalars)
    end
    refuses("argument", "dispatchPacked", ("\0"):rep(28), 28)
    refuses("argument", "dispatchPacked", ("\0"):rep(20), 20)
    refuses("argument", "dispatchPacked", ("\0"):rep(20), 24)
    assert.same({ 0, 0, 0, 0 }, target:toTable())
  end)

  it("refuses a buffer that does not suit a slot, and keeps the old one", function()
    local long = ctx:zeros("u32", 8)
    for _, method in ipairs { "setRead", "setWrite" } do
      refuses("argument|bounds", method, 1, long, false)
      refuses("argument|bounds", method, -1, long, false)
      refuses("argument", method, 0, long, true)
      refuses("argument", method, 0, long:slice(0, 0, 4, 2), true)
      helper.contains(refuses("argument", method, 0, ctx:zeros("uvec3", 4), true), "12", "4")
    end
    refuses("overlap", "setWrite", 0, long:slice(0, 0, 1):broadcast { 4 }, false)
    binding:dispatchWords { 1 }
    assert.same({ 2, 3, 4, 5 }, target:toTable())
  end)

  it("takes any type of the shader's stride", function()
    binding:setRead(0, ctx:buffer("f32", { 1, 1, 1, 1 }), true)
    binding:dispatchWords { 0 }
    assert.equal(0x3F800000, target:item(3))
  end)

  it("refuses objects of another context, and kernels of another kind", function()
    local other = helper.freshContext()
    refuses("foreign", "setRead", 0, other:zeros("u32", 4), true)
    refuses("foreign", "setWrite", 0, other:zeros("u32", 4), true)
    raises("foreign", function()
      other:bindKernel(add, 4)
    end)
    raises("argument", function()
      ctx:bindKernel(ctx:kernel("out u32 y", "y = i;"), 4)
    end)
    for _, count in ipairs { -1, 0.5, 2 ^ 32 } do
      raises("argument", function()
        ctx:bindKernel(add, count)
      end)
    end
  end)

  it("raises `state` at dispatch while a slot is unset", function()
    binding = ctx:bindKernel(add, 4)
    binding:setWrite(0, target, true)
    refuses("state", "dispatchWords", { 1 })
    binding = ctx:bindKernel(add, 4)
    binding:setRead(0, source, true)
    refuses("state", "dispatchPacked", ("\0"):rep(24), 24)
  end)

  it("raises `overlap` only at dispatch, so that buffers can swap", function()
    for round = 1, 100 do
      binding:dispatchWords { 1 }
      source, target = target, source
      binding:setRead(0, source, true)
      if round == 1 then
        refuses("overlap", "dispatchWords", { 1 })
      end
      binding:setWrite(0, target, true)
    end
    assert.same({ 101, 102, 103, 104 }, source:toTable())
  end)

  it("compares slots by their extents", function()
    binding = generated.bind(add, source:slice(0, 0, 2), source:slice(0, 2, 2))
    binding:dispatchWords { 10 }
    assert.same({ 1, 2, 11, 12 }, source:toTable())
    binding:setRead(0, source:slice(0, 0, 2, 2), false)
    binding:setWrite(0, source:slice(0, 1, 2, 2), false)
    refuses("overlap", "dispatchWords", { 1 })
  end)

  it("with nothing to do is valid", function()
    generated.bind(add, ctx:zeros("u32", 0), target:slice(0, 0, 0)):dispatchWords { 1 }
    assert.same({ 0, 0, 0, 0 }, target:toTable())
  end)

  it("takes a slot that was optimised away", function()
    local body = "w0[w0Offset + i] = r1[r1Offset + i];"
    binding =
      ctx:bindKernel(generated.compile(ctx, { reads = 2, writes = 1, omit = "r0", body = body }), 4)
    binding:setRead(0, source, true)
    binding:setRead(1, source, true)
    binding:setWrite(0, target, true)
    binding:dispatchWords {}
    assert.same({ 1, 2, 3, 4 }, target:toTable())
  end)

  it("takes 16 slots of each kind and a block of 1024 bytes", function()
    local lines = helper.sequence(16, function(slot)
      return (("wN[wNOffset] = rN[rNOffset] + s190;"):gsub("N", slot))
    end)
    local options = { reads = 16, writes = 16, scalars = 191, body = table.concat(lines) }
    local inputs, outputs = ctx:buffer("u32", helper.sequence(16)), ctx:zeros("u32", 16)
    binding = ctx:bindKernel(generated.compile(ctx, options), 1)
    for slot = 0, 15 do
      binding:setRead(slot, inputs:slice(0, slot, 1), true)
      binding:setWrite(slot, outputs:slice(0, 15 - slot, 1), true)
    end
    binding:dispatchWords(helper.sequence(191))
    local expected = helper.sequence(16, function(position)
      return 205 - position
    end)
    assert.same(expected, outputs:toTable())
  end)

  it("past 65,535 groups has a grid that is 65,535 wide, and writes each element once", function()
    local body = "w0[i] += i == 0u ? gl_NumWorkGroups.x * 10u + gl_NumWorkGroups.y : 1u;"
    local kernel = generated.compile(ctx, { reads = 0, writes = 1, threads = 4, body = body })
    for rows, count in ipairs { 65535 * 4, 65535 * 4 + 1 } do
      local output = ctx:zeros("u32", count + 1)
      binding = ctx:bindKernel(kernel, count)
      binding:setWrite(0, output, false)
      binding:dispatchWords {}
      local expected = model.bytes(655350 + rows, 4) .. ("\1\0\0\0"):rep(count - 1) .. "\0\0\0\0"
      assert.is_true(output:toBytes() == expected, count)
    end
  end)

  for glsl, name in pairs { uint8_t = "u8", uint16_t = "f16", uint = "i32", uint64_t = "u64" } do
    it("of " .. name .. " is right at offsets 1, 3 and 17, and leaves the neighbours", function()
      local body = "w0[w0Offset + i] = r0[r0Offset + i];"
      local copy = generated.compile(ctx, { reads = 1, writes = 1, element = glsl, body = body })
      local input = ctx:buffer(gpu.type(name), helper.sequence(30))
      for _, offset in ipairs { 1, 3, 17 } do
        local output = ctx:zeros(name, 30)
        generated.bind(copy, input:slice(0, offset, 5), output:slice(0, offset, 5)):dispatchWords {}
        local expected = helper.sequence(30, function(position)
          return position >= offset and position < offset + 5 and position or 0
        end)
        assert.same(expected, output:toTable())
      end
    end)
  end
end)
