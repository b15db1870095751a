-- What the Vulkan provider does with generated kernels beyond spec/conformance.
local generated = require "spec.support.generated"
local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("a generated kernel on Vulkan", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("is made from SPIR-V, whatever the WGSL", function()
    local artifacts = generated.addArtifacts()
    artifacts.wgsl = "not for this provider"
    local kernel, target = ctx:compileGenerated(artifacts, 1, 1, 24, 128), ctx:zeros("u32", 2)
    generated.bind(kernel, ctx:buffer("u32", { 1, 2 }), target):dispatchWords { 1 }
    assert.same({ 2, 3 }, target:toTable())
    artifacts.spirv = nil
    helper.raises("unsupported", function()
      ctx:compileGenerated(artifacts, 1, 1, 24, 128)
    end)
  end)

  it("is the only kind that can be bound", function()
    helper.raises("argument", function()
      ctx:bindKernel(ctx:kernel("out u32 y", "y = i;"), 4)
    end)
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
