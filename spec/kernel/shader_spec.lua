local helper = require "spec.support.helper"
local shaders = require "spec.support.shaders"

local make, OUT = shaders.make, shaders.OUT

local SCALE = [[
#version 450
layout(local_size_x = 4) in;
layout(set = 0, binding = 0) readonly buffer Source { float x[]; } source;
layout(set = 1, binding = 2) writeonly buffer Target { float y[]; };
layout(push_constant) uniform Settings { uint count; uint factor; } settings;
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < settings.count) y[i] = source.x[i] * float(settings.factor);
}
]]

-- Entry points "one" and "two" store their number, each in a binding of its own.
local TWO_ENTRIES = [[
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %one "one"
OpEntryPoint GLCompute %two "two"
OpExecutionMode %one LocalSize 1 1 1
OpExecutionMode %two LocalSize 2 3 1
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %first DescriptorSet 0
OpDecorate %first Binding 0
OpDecorate %second DescriptorSet 0
OpDecorate %second Binding 1
%void = OpTypeVoid
%Function = OpTypeFunction %void
%uint = OpTypeInt 32 0
%Block = OpTypeStruct %uint
%BlockPointer = OpTypePointer StorageBuffer %Block
%Pointer = OpTypePointer StorageBuffer %uint
%c0 = OpConstant %uint 0
%c1 = OpConstant %uint 1
%c2 = OpConstant %uint 2
%first = OpVariable %BlockPointer StorageBuffer
%second = OpVariable %BlockPointer StorageBuffer
%one = OpFunction %void None %Function
%l1 = OpLabel
%p1 = OpAccessChain %Pointer %first %c0
OpStore %p1 %c1
OpReturn
OpFunctionEnd
%two = OpFunction %void None %Function
%l2 = OpLabel
%p2 = OpAccessChain %Pointer %second %c0
OpStore %p2 %c2
OpReturn
OpFunctionEnd
]]

local function parameterNames(kernel)
  local names = {}
  for place, parameter in ipairs(kernel:parameters()) do
    names[place] = parameter.name
  end
  return names
end

describe("a whole shader", function()
  local ctx, x, y
  before_each(function()
    ctx = helper.context()
    x, y = ctx:buffer("f32", { 1, 2, 3, 4 }), ctx:zeros("f32", 4)
  end)

  local function scales(kernel)
    y:fill(0)
    kernel:dispatch(1, { x = x, y = y, count = 3, factor = 10 })
    assert.same({ 10, 20, 30, 0 }, y:toTable())
  end

  it("runs from GLSL, from SPIR-V in either byte order, and from a file of each", function()
    local spirv = helper.spirv(SCALE)
    local folder = shaders.project { ["scale.comp"] = SCALE, ["scale.bin"] = spirv }
    scales(ctx:shader { glsl = SCALE })
    scales(ctx:shader { spirv = spirv })
    scales(ctx:shader { spirv = (spirv:gsub("....", string.reverse)) })
    scales(ctx:shader { file = folder .. "/scale.comp" })
    scales(ctx:shader { file = folder .. "/scale.bin" })
    assert.equal("scale.comp", ctx:shader({ file = folder .. "/scale.comp" }).name)
  end)

  it("describes itself", function()
    local kernel = ctx:shader { glsl = SCALE, name = "scale" }
    assert.equal("scale", kernel.name)
    assert.same({ 4, 1, 1 }, kernel.threads)
    assert.same({ "source", "y", "push", "count", "factor" }, parameterNames(kernel))
  end)

  it("knows a block by its instance, its name, its only member and its binding", function()
    local kernel = ctx:shader { glsl = SCALE }
    for factor, name in ipairs { "source", "Source", "x", "0:0" } do
      local written = kernel:launch({ 4, 1, 1 }, {
        [name] = x,
        ["1:2"] = y,
        ["settings.count"] = 4,
        factor = factor,
      })
      assert.equal(y, written)
      assert.same({ factor, 2 * factor, 3 * factor, 4 * factor }, y:toTable())
    end
  end)

  it("takes bindings and bytes when it has no names", function()
    local kernel = ctx:shader { spirv = shaders.strip(helper.spirv(SCALE)) }
    assert.same({ "0:0", "1:2", "push" }, parameterNames(kernel))
    kernel:dispatch(1, { ["0:0"] = x, ["1:2"] = y, push = "\2\0\0\0\7\0\0\0" })
    assert.same({ 7, 14, 0, 0 }, y:toTable())
  end)

  it("refuses a missing, misspelt or repeated argument", function()
    local kernel = ctx:shader { glsl = SCALE }
    local function refuses(arguments, name)
      helper.raises("argument", function()
        kernel:dispatch(1, arguments)
      end, name)
    end
    refuses({ x = x, y = y, count = 3 }, "factor")
    refuses({ x = x, y = y, count = 3, factor = 1, facter = 1 }, "facter")
    refuses({ x = x, source = x, y = y, count = 3, factor = 1 }, "source")
    assert.same({ 0, 0, 0, 0 }, y:toTable())
  end)

  it("refuses a block that comes twice, or with too few or too many bytes", function()
    local kernel = ctx:shader { glsl = SCALE }
    for cause, arguments in pairs {
      ["given whole"] = { push = ("\0"):rep(8), count = 1 },
      ["takes 8 bytes, got 4"] = { push = ("\0"):rep(4) },
      ["takes 8 bytes, got 17"] = { push = ("\0"):rep(17) },
      ["no pointer"] = helper.ffi and { push = helper.ffi.cast("void *", 8) },
    } do
      arguments.x, arguments.y = x, y
      helper.raises("argument", function()
        kernel:dispatch(1, arguments)
      end, cause)
    end
  end)

  it("is launched only over a range that divides by its workgroup", function()
    local kernel, arguments = ctx:shader { glsl = SCALE }, { x = x, y = y, count = 4, factor = 2 }
    helper.raises("argument", function()
      kernel(arguments)
    end, "use launch or dispatch")
    helper.raises("argument", function()
      kernel:launch(3, arguments)
    end, "{4, 1, 1}")
    assert.same({ 2, 4, 6, 8 }, kernel:launch(4, arguments):toTable())
  end)

  it("gives a name that two blocks share to neither", function()
    local kernel = make(
      [[layout(binding = 0) readonly buffer A { float data[]; } a;
        layout(binding = 1) buffer B { float data[]; } b;]],
      "b.data[i] = -a.data[i];"
    )
    helper.raises("argument", function()
      kernel:dispatch(4, { data = x, b = y })
    end, "data")
    assert.same({ -1, -2, -3, -4 }, kernel:dispatch(4, { a = x, b = y }):toTable())
  end)

  it("keeps a block that it never uses as a parameter, and ignores such an image", function()
    local unused = [[layout(binding = 1) readonly buffer Spare { float spare[]; };
                     layout(binding = 2, r32f) uniform image2D picture;]]
    assert.same({ "y", "spare" }, parameterNames(make(OUT .. unused, "y[0] = 1u;")))
  end)

  it("binds blocks that alias one binding once", function()
    local kernel = make(
      [[layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 0) buffer Pairs { uvec2 pairs[]; };]],
      "if (i == 0u) words[0] = 9u; else pairs[1] = uvec2(7u, 8u);"
    )
    local words = ctx:zeros("u32", 4)
    assert.same({ 9, 0, 7, 8 }, kernel:dispatch(2, { pairs = words }):toTable())
  end)

  it("takes a buffer for each block of an array", function()
    local kernel =
      make("layout(binding = 0) buffer B { float v[]; } b[2];", "b[1].v[i] = b[0].v[i] + 1.0;")
    kernel:dispatch(4, { ["b[0]"] = x, ["0:0[1]"] = y })
    assert.same({ 2, 3, 4, 5 }, y:toTable())
  end)

  it("takes buffers and addresses for buffer references", function()
    local kernel = make(shaders.REFERENCES .. [[
      layout(buffer_reference) readonly buffer In { float v[]; };
      layout(buffer_reference) buffer Out { float v[]; };
      layout(push_constant) uniform Push { In from; Out to; };]], "to.v[i] = 2.0 * from.v[i];")
    assert.equal(y, kernel:dispatch(4, { from = x, to = y }))
    assert.same({ 2, 4, 6, 8 }, y:toTable())
    kernel:dispatch(4, { from = y:address(), to = x })
    assert.same({ 4, 8, 12, 16 }, x:toTable())
  end)

  it("counts a block as written unless it is readonly", function()
    local kernel = make(OUT .. "layout(binding = 1) buffer In { uint x[]; };", "y[i] = x[i];")
    helper.raises("overlap", function()
      kernel:dispatch(4, { x = ctx:zeros("u32", 1):broadcast { 4 }, y = ctx:zeros("u32", 4) })
    end)
  end)

  it("reads its grid from a buffer", function()
    local kernel = make(OUT, "atomicAdd(y[0], 1u);")
    local total = kernel:dispatch(ctx:buffer("u32", { 2, 3, 4 }), { y = ctx:zeros("u32", 1) })
    assert.equal(24, total:item())
  end)

  it("starts at the entry point that is asked for", function()
    local spirv = shaders.assemble(TWO_ENTRIES)
    assert.equal(1, shaders.result(ctx:shader { spirv = spirv, entrypoint = "one" }))
    local two = ctx:shader { spirv = spirv, entrypoint = "two" }
    assert.same({ "0:1" }, parameterNames(two))
    assert.equal(2, two:launch({ 2, 3, 1 }, { ["0:1"] = ctx:zeros("u32", 1) }):item())
    for _, options in ipairs { { spirv = spirv }, { spirv = spirv, entrypoint = "three" } } do
      helper.raises("argument", function()
        ctx:shader(options)
      end, "'one', 'two'")
    end
    local other = OUT .. "void other() { y[0] = 5u; }"
    assert.equal(5, shaders.result(make(other, "y[0] = 4u;", { entrypoint = "other" })))
  end)
end)

describe("specialization constants", function()
  local DECLARATIONS = OUT
    .. [[layout(constant_id = 3) const int N = 1;
         layout(constant_id = 4) const float F = 0.0;
         layout(constant_id = 5) const bool B = false;]]

  local function result(constants)
    local body = "y[0] = uint(N) + uint(F * 100.0) + (B ? 1000u : 0u);"
    return shaders.result(make(DECLARATIONS, body, { constants = constants }))
  end

  it("are set by name or id", function()
    assert.equal(1, result {})
    assert.equal(1057, result { N = 7, [4] = 0.5, B = true })
    assert.equal(2, result { [3] = 2.0, B = false })
  end)

  it("refuse an unknown name, a wrong value and two values", function()
    for _, case in ipairs {
      { { M = 1 }, "N (3)" },
      { { [9] = 1 }, "9" },
      { { N = 1.5 }, "1.5" },
      { { N = 2 ^ 31 }, "N" },
      { { B = "yes" }, "boolean" },
      { { N = 1, [3] = 1 }, "both" },
    } do
      helper.raises("argument", function()
        result(case[1])
      end, case[2])
    end
  end)

  it("size the workgroup", function()
    local function count(threads)
      local options = { constants = { [0] = threads } }
      local sized = OUT .. "layout(local_size_x_id = 0) in;"
      return shaders.result(make(sized, "atomicAdd(y[0], 1u);", options))
    end
    assert.equal(48, count(48))
    helper.raises("unsupported", function()
      count(1000000)
    end, "1000000 threads")
    helper.raises("argument", function()
      count(0)
    end, "workgroup size")
  end)

  it("size shared memory as the driver does, through every operator", function()
    local words = helper.context():info().limits.sharedBytes / 4
    local function sized(expression, n, spare)
      local declarations = OUT
        .. [[layout(constant_id = 0) const int N = 1; layout(constant_id = 1) const int SPARE = 0;
             const uint U = uint(N); const int LENGTH = int(]]
        .. expression
        .. ") + 300; shared uint s[LENGTH + SPARE];"
      local body = "s[i] = uint(LENGTH); barrier(); y[0] = s[0];"
      return make(declarations, body, { constants = { N = n, SPARE = spare } })
    end
    for _, expression in ipairs {
      "N * N - N / 2",
      "(N << 3) + (N >> 1) + -N",
      "(N & 12) + (N | 5) + (N ^ 9) + ~N",
      "U / 100000000u + U % 7u + (U >> 28)",
      "(U * 2654435761u) >> 24",
      "(N < 0) != (U > 5u) ? 10 : (N >= 1) == !(U <= 3u) ? 20 : 30",
      "ivec3(1, N, 3).zy.y",
      "(ivec3(1, N, 3).zy + ivec2(N, 2)).y",
    } do
      for _, n in ipairs { -13, 11 } do
        local spare = words - shaders.result(sized(expression, n, 0))
        sized(expression, n, spare):close()
        helper.raises("unsupported", function()
          sized(expression, n, spare + 1)
        end, ("%d bytes of shared memory"):format(4 * words + 4))
      end
    end
    helper.raises("argument", function()
      sized("7 / N", 0, 0)
    end, "divides by zero")
  end)

  it("size a block, but cannot move its members", function()
    local function sized(members, n)
      local declarations = OUT
        .. "layout(constant_id = 0) const int N = 2; layout(binding = 1) uniform U {"
        .. members
        .. "};"
      return make(declarations, "y[0] = v[N - 1];", { constants = { N = n } })
    end
    local y = helper.context():zeros("u32", 1)
    sized("uint v[N];", 5):dispatch(1, { y = y, v = { 1, 2, 3, 4, 5 } })
    assert.equal(5, y:item())
    helper.raises("argument", function()
      sized("uint v[N]; uint after;", 5)
    end, "with these constants")
    helper.raises("argument", function()
      sized("uint v[N];", 0)
    end, "at least 1")
  end)
end)
