-- What the Vulkan provider does with generated kernels beyond spec/hosts/conformance.
local generated = require "spec.support.generated"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local shaders = require "spec.support.shaders"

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

  it("has a name for every slot or for none, and no push constants", function()
    local artifacts = generated.addArtifacts()
    artifacts.readonlyNames = { "one", "two" }
    helper.raises("argument", function()
      ctx:compileGenerated(artifacts, 1, 1, 24, 128)
    end, "readonlyNames")
    local spirv = helper.spirv(
      shaders.glsl(
        "layout(set = 1, binding = 0) buffer W { uint w[]; };"
          .. "layout(push_constant) uniform P { uint p; };",
        "w[0] = p;"
      )
    )
    helper.raises("argument", function()
      ctx:compileGenerated({ spirv = spirv, entrypoint = "main" }, 0, 1, 12, 1)
    end, "push constants")
  end)

  it("may not write to a read slot", function()
    local slot = "layout(set = 0, binding = 0) buffer R { uint r[]; };"
    local spirv = helper.spirv(shaders.glsl(slot, "r[0] = 1u;"))
    helper.raises("argument", function()
      ctx:compileGenerated({ spirv = spirv, entrypoint = "main" }, 1, 1, 20, 1)
    end, "writes to read slot 0")
  end)

  it("cannot reach a buffer past descriptorBytes, and nor can a whole shader", function()
    local own = helper.freshContext()
    local most = own:info().limits.descriptorBytes
    if most > 2 ^ 28 then
      helper.skip "this device's descriptors reach too far to try"
    end
    local large = own:empty("u32", most / 4 + 1)
    helper.raises("unsupported", function()
      generated.bind(generated.add(own), own:zeros("u32", 1), large:slice(0, 0, 1))
    end, "descriptorBytes")
    helper.raises("unsupported", function()
      own:shader({ glsl = shaders.glsl(shaders.OUT, "y[0] = 1u;") }):dispatch(1, { y = large })
    end, "descriptorBytes")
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
