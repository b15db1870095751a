local core = require "gpu.core"
local helper = require "spec.support.helper"
local matrices = require "spec.support.matrices"

local ctx = helper.context()

local PRODUCT = [[
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 8;
layout(constant_id = 2) const uint N = 8;
layout(constant_id = 3) const uint K = 8;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) buffer C { SUM c[]; };
void main() {
  coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
  coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
  coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sums;
  coopMatLoad(left, a, 0, K, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(right, b, 0, N, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(sums, c, 0, N, gl_CooperativeMatrixLayoutRowMajor);
  coopMatStore(coopMatMulAdd(left, right, sums), c, 0, N, gl_CooperativeMatrixLayoutRowMajor);
}
]]

local function make(listed, threads, sum)
  local constants = { [0] = threads, M = listed.rows, N = listed.columns, K = listed.depth }
  return ctx:shader { glsl = PRODUCT:gsub("SUM", sum or "float"), constants = constants }
end

local function isTooOld()
  local ok, message = pcall(helper.spirv, "#version 450\n" .. [[
    #extension GL_KHR_cooperative_matrix : require
    void main() {}]])
  return not ok and message:find "extension not supported" ~= nil
end

-- The device's product of `f16`. It skips the test if there is none, or no compiler for it.
local function needProduct()
  for _, listed in ipairs(isTooOld() and {} or core.traits(ctx).matrixProducts) do
    if listed.left == "f16" and listed.servesMatmul then
      return listed
    end
  end
  assert(not os.getenv "GPU_TEST_TENSOR_CORES", "this build was to run cooperative matrices")
  helper.skip "this device or this build's shaderc lacks cooperative matrices"
end

describe("a whole shader with cooperative matrices", function()
  local lanes = ctx:info().subgroupSize

  it("runs with a shape that the device lists", function()
    local listed = needProduct()
    local a = matrices.sample({ listed.rows, listed.depth }, "f16")
    local b = matrices.sample({ listed.depth, listed.columns }, "f16")
    local c = ctx:zeros("f32", listed.rows * listed.columns)
    make(listed, lanes):dispatch(1, { a = a, b = b, c = c })
    helper.same(matrices.product(a, b), c:toTable())
  end)

  it("is refused with another shape or type, and told what there is", function()
    local listed = needProduct()
    local offer = ("%dx%dx%d of f16 * f16 + f32"):format(listed.rows, listed.columns, listed.depth)
    helper.raises("unsupported", function()
      make({ rows = 24, columns = listed.columns, depth = listed.depth }, lanes)
    end, offer)
    -- Each of these matrices is on offer, but not their product.
    helper.raises("unsupported", function()
      make(listed, lanes, "int")
    end, offer)
  end)

  it("is refused unless its subgroups are full", function()
    local listed = needProduct()
    helper.raises("unsupported", function()
      make(listed, lanes + 1)
    end, "a multiple of the subgroup size " .. lanes)
  end)

  it("is told when the build's libraries are too old, as GLSL and as SPIR-V", function()
    if not isTooOld() then
      helper.skip "this build's shaderc knows cooperative matrices"
    end
    helper.raises("unsupported", function()
      make({ rows = 8, columns = 8, depth = 8 }, lanes)
    end, "GL_KHR_cooperative_matrix", "too old")
    helper.raises("unsupported", function()
      ctx:shader { file = "shaders/primitives/matmul/tensor/f16.spv" }
    end, "too old")
  end)
end)
