-- Assertions, the lines that faults name, and the checks that are left out of loops.
local helper = require "spec.support.helper"
local shaders = require "spec.support.shaders"

describe("a body's fault", function()
  local ctx = helper.context()

  local function raises(code, ...)
    helper.raises(code, function()
      ctx:synchronize()
    end, ...)
  end

  it("names the line and the element of a failed assertion", function()
    local options = { name = "probe", header = "\n\nvoid small(uint v) { assert(v < 9u); }" }
    options.checked = false
    local kernel =
      ctx:kernel("in u32 x, out u32 y", "small(x);\nassert(x != 1u);\ny = 7u;", options)
    local x = ctx:zeros("u32", 5003)
    local y = kernel(x)
    local graph = ctx:record(function()
      kernel(x, y)
    end)
    ctx:synchronize()
    x:at(0, 4098):fill(1)
    y:fill(0)
    kernel(x, y)
    raises("assert", "kernel 'probe'", "i = 4098, in line 2 of its body")
    assert.equal(7, y:item(4098))
    x:at(0, 4098):fill(9)
    graph:replay()
    raises("assert", "i = 4098, in line 3 of its header")
    ctx:synchronize()
    helper.raises("compile", function()
      ctx:kernel("u32 n", "assert(n);")
    end, "assert takes one bool")
  end)

  it("is the earlier of an assertion and a bad index, and names its line", function()
    local text = [[
      assert(j.x < 9u);
      y = t(j.x);
      y += float[](1, 2)[j.y];
      y += near(j.z) + far(j.w);
      assert(j == uvec4(0u));]]
    local options = { header = '#include "far.glsl"\nfloat near(uint k) { return t(k); }' }
    options.include = { shaders.project { ["far.glsl"] = "float far(uint k) {\nreturn t(k); }" } }
    local kernel = ctx:kernel("uvec4 j, in f32 t[], out f32 y", text, options)
    for _, case in ipairs {
      { { 9, 0, 0, 0 }, "assert", "line 1 of its body" },
      { { 5, 0, 0, 0 }, "bounds", "{5} on 't', whose shape is {3}, in line 2 of its body" },
      { { 0, 2, 0, 0 }, "bounds", "matrix of 2, in line 3 of its body" },
      { { 0, 0, 3, 0 }, "bounds", "line 2 of its header" },
      { { 0, 0, 0, 3 }, "bounds", "line 2 of a file that it includes" },
      { { 0, 1, 0, 0 }, "assert", "line 5 of its body" },
    } do
      kernel:launch(1, case[1], ctx:zeros("f32", 3))
      raises(case[2], case[3])
    end
  end)

  it("comes just where a loop passes its array's end #shaders", function()
    -- Each sums a[k] for k from `from` up to `to`, and stops at `stop`.
    for _, loop in ipairs {
      "for (int k = from; k < to; k++)",
      "for (int k = from; k <= to - 1; k++)",
      "for (uint k = uint(from); k < uint(to); k++)",
      "for (int k = from; k <= uint(to - 1); k++)",
    } do
      local text =
        "int a[4] = {1, 2, 4, 8}, b[6] = {};\n%s {\ny += b[k] + a[k]; if (k == stop) break; }"
      local kernel = ctx:kernel("i32 from, in i32 to, i32 stop, out i32 y", text:format(loop))
      local function run(from, to, stop)
        return kernel(from, ctx:buffer("i32", to), stop)
      end
      assert.same({ 1, 3, 15, 7 }, run(0, { 1, 2, 4, 3 }, 9):toTable())
      assert.same({ 0, 14, 14 }, run(1, { 1, 5, 2 ^ 30 }, 3):toTable())
      assert.same({ 0 }, run(7, { 7 }, 9):toTable())
      run(0, { 1, 5, 2 }, 9)
      raises("bounds", "index 4 on", "of 4, in line 3")
      run(5, { 6 }, 9)
      raises("bounds", "index 5 on")
      if not loop:find "uint" then
        run(-1, { 2 }, 9)
        raises("bounds", "index -1 on")
      end
    end
  end)

  it("follows a loop's bound that changes as it runs #shaders", function()
    for _, loop in ipairs {
      "for (int k = 0; k < last; k++) { y += a[k]; last = n; }",
      "for (int k = 0; k < last; last = n, k++) y += a[k];",
      "for (int k = 0; k < ends.x; k++) { y += a[k]; ends.x = n; }",
      "for (int k = 0; k < 2 * n - k; k++) y += a[k];",
      "for (int k = 0; k < t_shape[0] + n - 3; k++) y += a[k];",
      "for (last = 1; last <= n; last++) { y = 0; for (int k = 0; k < last; k++) y += a[k]; }",
    } do
      local text = "int a[4] = {1, 2, 4, 8}, last = 1; ivec2 ends = ivec2(1);" .. loop
      local kernel, t = ctx:kernel("i32 n, in f32 t[], out i32 y", text), ctx:zeros("f32", 3)
      assert.equal(7, kernel:launch(1, 3, t):item(), loop)
      kernel:launch(1, 5, t)
      raises("bounds", "index 4 on")
    end
  end)

  it("does not come for an index that a loop skips #shaders", function()
    local text =
      "int a[2] = {1, 2}; for (uint k = 0u; k < n; k++) { y += 10; if (k < 2u) y += a[k]; }"
    assert.equal(53, ctx:kernel("u32 n, out i32 y", text):launch(1, 5):item())
  end)

  it("is looked for unless the index is known to fit", function()
    for index, least in pairs {
      ["gl_LocalInvocationIndex"] = 8,
      ["lane * 2u + 1u"] = 16,
      ["int(lane) / 2"] = 4,
      ["n % 5u + (n >> 30)"] = 8,
      ["int(n) & 6"] = 7,
      ["int(n) % 4"] = false,
      ["int(n) >> 30"] = false,
      ["lane - 1u"] = false,
      ["moved"] = false,
    } do
      local function isChecked(length)
        local text = "uint lane = gl_LocalInvocationID.x, moved = 0u; moved += n; y = a[%s];"
        local options = { threads = 8, header = ("shared uint a[%d];"):format(length) }
        local spirv = ctx:kernel("u32 n, out u32 y", text:format(index), options):spirv()
        return spirv:find "gpu_within" ~= nil
      end
      assert.is_true(isChecked(least and least - 1 or 64), index)
      assert.is_false(least and isChecked(least), index)
    end
  end)
end)
