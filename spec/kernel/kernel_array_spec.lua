-- The indices of GLSL's own arrays, vectors and matrices, in a body.
local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("a computed index", function()
  local ctx = helper.context()

  local function faults(index, length)
    helper.raises("bounds", function()
      ctx:synchronize()
    end, "'probe'", ("index %s on"):format(index), ("of %d"):format(length))
  end

  -- Each has three elements, and gives 10 * (j + 1).
  local BODIES = {
    ["a local array"] = "int a[3] = {10, 20, 30}; y = a[j];",
    ["an array that is written"] = "int a[3] = {}; a[j] = 10; y = a[0] + 2 * a[1] + 3 * a[2];",
    ["an inner array"] = "int a[2][3] = {{1, 2, 3}, {10, 20, 30}}; y = a[i + 1u][j];",
    ["an outer array"] = "int a[3][2] = {{1, 10}, {2, 20}, {3, 30}}; y = a[j][i + 1u];",
    ["a constant array"] = "y = int[](10, 20, 30)[j];",
    ["a vector"] = "ivec3 v = ivec3(10, 20, 30); y = v[j];",
    ["a vector's value"] = "y = (ivec3(10, 20, 30) + int(i))[j];",
    ["a swizzle"] = "ivec4 v = ivec4(0); v.wzy[j] = 10; y = v.w + 2 * v.z + 3 * v.y;",
    ["a matrix"] = "mat3x2 m = mat3x2(1, 10, 2, 20, 3, 30); y = int(m[j].y);",
    ["a member"] = "struct S { float f; int a[3]; } s = {0.0, {10, 20, 30}}; y = s.a[j];",
    ["a header's function"] = { "y = f(j);", "int f(int u) { return int[](10, 20, 30)[u]; }" },
    ["a macro"] = { "int a[3] = {10, 20, 30}; y = AT(a, j);", "#define AT(a, u) a[u]" },
    ["an array of a constant's length"] = {
      "int a[N]; a[0] = 10; a[1] = 20; a[2] = 30; y = a[j];",
      "layout(constant_id = 7) const int N = 3;",
    },
  }

  for name, body in pairs(BODIES) do
    it("is checked in " .. name, function()
      local options = { name = "probe", header = body[2] }
      local kernel = ctx:kernel("i32 j, out i32 y", body[1] or body, options)
      for index = 0, 2 do
        assert.equal(10 * (index + 1), kernel:launch(1, index):item())
      end
      for _, index in ipairs { 3, -1, 400000000 } do
        local result = kernel:launch(1, index)
        faults(index, 3)
        assert.equal(10, result:item())
      end
    end)
  end

  it("may be signed or not, and narrow, and is evaluated once", function()
    for _, t in ipairs { "int", "uint", "int16_t", "uint16_t" } do
      local body = ("%s k = %s(j); y = int[](10, 20)[k++]; y += int(k);"):format(t, t)
      local kernel = ctx:kernel("i32 j, out i32 y", body, { name = "probe" })
      assert.equal(22, kernel:launch(1, 1):item())
      kernel:launch(1, 200)
      faults(200, 2)
    end
  end)

  local function loop(heading, statements)
    local body = "int a[3] = {10, 20, 30}; y = 0; for (%s) { %s }"
    local options = { name = "probe", header = "int g; void step(inout int k) { k += 3; }" }
    return ctx:kernel("i32 j, out i32 y", body:format(heading, statements), options)
  end

  it("costs nothing where it is the counter of a loop that fits", function()
    for _, t in ipairs { "int", "uint" } do
      local checked = loop(t .. " k = 0; k < 4; k++", "if (k == j) break; y += a[k];")
      local proved = loop(t .. " k = 0; k < 3; k++", "if (k == j) break; y += a[k];")
      assert.equal(60, checked:launch(1, 3):item())
      assert.equal(60, proved:launch(1, 3):item())
      -- A check takes 40 bytes, and another constant 16.
      assert.is_true(#proved:spirv() < #checked:spirv() - 16)
    end
  end)

  it("is checked in every loop that may pass the end", function()
    for _, case in ipairs {
      { "int k = 0; k < 4; k++", "y += a[k];" },
      { "uint k = 0u; k < 4u; k++", "y += a[k];" },
      { "int k = 0; k <= 3; k++", "y += a[k];" },
      { "int k = 0; k < j + 1; k++", "y += a[k];" },
      { "int k = 0; k < 3; k++", "y += a[k + 1];" },
      { "int k = 0; k < 3; k++", "k += j; y += a[k];" },
      { "int k = 0; k < 3; k++", "step(k); y += a[k];" },
      { "int k = 0, n = 0; n < 2; n++", "y += a[k]; k += j;" },
      { "g = 0; g < 3; g++", "step(g); y += a[g];" },
      { "int k = -1; k < 3; k++", "y += a[k];", -1 },
      { "int k = 0; k < 3; k += -1", "y += a[k]; if (k < 0) break;", -1 },
      { "int k = 1; k < 3; k += 0x7fffffff", "y += a[k]; if (k < 0) break;", "-2147483648" },
    } do
      loop(case[1], case[2]):launch(1, 3)
      faults(case[3] or 3, 3)
    end
  end)

  it("cannot leave an element of a whole buffer", function()
    local cell = gpu.struct("Cell", "u32 n[2]")
    for t, body in pairs { [cell] = "p(0).n[j] = 7u;", [gpu.type "uvec2"] = "p(0)[j] = 7u;" } do
      local kernel = ctx:kernel(("i32 j, inout %s p[]"):format(t.name), body, { name = "probe" })
      local words = ctx:zeros("u32", 6)
      for _, index in ipairs { 2, 5, 400000000 } do
        kernel:launch(1, index, words:reinterpret(t))
        faults(index, 2)
      end
      assert.same({ 7, 0, 0, 0, 0, 0 }, words:toTable())
    end
  end)

  it("cannot leave shared memory", function()
    local body = "tile[i] = t(i); barrier(); t(i) = tile[i ^ 1u];"
    local options = { name = "probe", header = "shared uint tile[64];", threads = 64 }
    local swap = ctx:kernel("inout u32 t[]", body, options)
    assert.equal(62, swap:dispatch(1, ctx:arange("u32", 64)):item(63))
    swap:dispatch(4096, ctx:arange("u32", 64 * 4096))
    helper.raises("bounds", function()
      ctx:synchronize()
    end, "of 64")
  end)

  it("is left alone with checked = false", function()
    local cell = gpu.struct("Cell", "u32 n[2]")
    local kernel = ctx:kernel("i32 j, inout Cell p[]", "p(0).n[j] = 7u;", { checked = false })
    assert.same({ n = { 7, 0 } }, kernel:launch(1, 2, ctx:zeros(cell, 2)):item(1))
  end)
end)
