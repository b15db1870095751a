local gpu = require "gpu"
local helper = require "spec.support.helper"
local shaders = require "spec.support.shaders"

local make = shaders.make

local FLOATS = "layout(binding = 0) buffer Out { float y[]; };"

describe("a whole shader's layout", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("refuses packed vec3 for a std430 array, and takes its own type or its scalar", function()
    local kernel = make("layout(binding = 0) buffer B { vec3 v[]; };", "v[i] = v[i].zyx;")
    helper.raises("argument", function()
      kernel:dispatch(4, { v = ctx:zeros("vec3", 4) })
    end, "12", "16")
    local padded = ctx:buffer(kernel:typeOf "v", { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.equal(32, padded.bytes)
    assert.same({ { 3, 2, 1 }, { 6, 5, 4 } }, kernel:dispatch(2, { v = padded }):toTable())
    local floats = ctx:buffer("f32", { 1, 2, 3, 0, 4, 5, 6, 0 })
    assert.same({ 3, 2, 1, 0, 6, 5, 4, 0 }, kernel:dispatch(2, { v = floats }):toTable())
    helper.raises("argument", function()
      kernel:dispatch(2, { v = ctx:zeros("u32", 8) })
    end, "4", "16")
  end)

  it("takes packed vec3 under the scalar layout", function()
    local kernel = make(
      [[#extension GL_EXT_scalar_block_layout : require
        layout(binding = 0, scalar) buffer B { vec3 v[]; };]],
      "v[i] *= 2.0;"
    )
    assert.equal(gpu.type "vec3", kernel:typeOf "v")
    local v = ctx:buffer("vec3", { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.same({ { 2, 4, 6 }, { 8, 10, 12 } }, kernel:dispatch(2, { v = v }):toTable())
  end)

  it("gives a struct's padding through typeOf", function()
    local kernel = make(
      "struct P { vec3 a; vec3 b; vec2 c; }; layout(binding = 0) buffer B { P p[]; };",
      "p[i].c = vec2(p[i].a.z, p[i].b.x);"
    )
    local P = kernel:typeOf "p"
    assert.same({ 0, 16, 32 }, { P.fields[1].offset, P.fields[2].offset, P.fields[3].offset })
    assert.equal(48, P.size)
    local function element(n, c)
      return { a = { 0, 0, n }, b = { n + 1, 0, 0 }, c = c }
    end
    local p = ctx:buffer(P, { element(1, { 0, 0 }), element(5, { 0, 0 }) })
    kernel:dispatch(2, { p = p })
    assert.same({ element(1, { 1, 2 }), element(5, { 5, 6 }) }, p:toTable())
  end)

  it("gives the FFI a struct's padding too", function()
    local ffi = helper.needFfi()
    local declarations = "struct S { vec3 a; vec3 b; mat2 m; vec3 c[2]; };"
      .. "layout(binding = 0) buffer B { S s[]; };"
    local ctype = make(declarations, "s[i].a = s[i].b;"):typeOf("s").ctype
    local offsets = { ffi.offsetof(ctype, "b"), ffi.offsetof(ctype, "m"), ffi.offsetof(ctype, "c") }
    assert.same({ { 16, 32, 48 }, 80 }, { offsets, ffi.sizeof(ctype) })
  end)

  it("delivers all 128 vec2 of a std140 array", function()
    local kernel = make(
      [[layout(binding = 0) buffer Out { vec2 y[]; };
        layout(binding = 1) uniform U { vec2 v[128]; };]],
      "y[i] = v[i];"
    )
    local v = helper.nested { 128, 2 }
    assert.same(v, kernel:dispatch(128, { y = ctx:zeros("vec2", 128), v = v }):toTable())
  end)

  it("lays out matrices, booleans, structs and nested arrays in a uniform block", function()
    local block = [[
      struct Light { float power; vec3 colour; };
      layout(binding = 1) uniform U {
        mat2x3 columns; layout(row_major) mat2x3 rows; bool on; Light lights[2]; float grid[2][3];
      };]]
    local body = [[
      y[i] = columns[i / 3u][i % 3u];
      y[6u + i] = rows[i / 3u][i % 3u];
      y[12u + i] = grid[i / 3u][i % 3u];
      y[18u + i] = on ? lights[i / 3u].power * lights[i / 3u].colour[i % 3u] : -1.0;]]
    local function from(first)
      return helper.nested({ 2, 3 }, function(position)
        return first + position
      end)
    end
    local y = make(FLOATS .. block, body):dispatch(6, {
      y = ctx:zeros("f32", 24),
      columns = from(0),
      rows = from(6),
      grid = from(12),
      on = true,
      lights = { { power = 1, colour = { 18, 19, 20 } }, { power = 0.5, colour = { 42, 44, 46 } } },
    })
    assert.same(helper.sequence(24), y:toTable())
  end)

  it("takes a whole uniform block as a buffer of its own type", function()
    local block = "layout(binding = 1) uniform U { float a; vec2 b; } u;"
    local kernel = make(FLOATS .. block, "y[0] = u.a + u.b.y;")
    local u = ctx:buffer(kernel:typeOf "u", { { a = 1, b = { 0, 20 } } })
    assert.equal(21, kernel:dispatch(1, { y = ctx:zeros("f32", 1), u = u }):item())
  end)

  it("takes a block with more members than a kernel has parameters whole", function()
    local members = table.concat(helper.sequence(100, function(place)
      return ("float m%d;"):format(place)
    end))
    local kernel =
      make(FLOATS .. "layout(binding = 1) uniform U {" .. members .. "};", "y[0] = m99;")
    local bytes = ctx:buffer("f32", helper.sequence(100)):toBytes()
    assert.equal(99, kernel:dispatch(1, { y = ctx:zeros("f32", 1), U = bytes }):item())
  end)

  it("takes any type for a header before an array, if it covers the header", function()
    local kernel = make(
      "layout(binding = 0) buffer List { uint count; uvec2 items[]; };",
      "count = items.length() + items[1].y;"
    )
    local list = ctx:buffer("u32", { 0, 0, 0, 0, 0, 40 })
    assert.equal(42, kernel:dispatch(1, { List = list }):item(0))
    helper.raises("argument|bounds", function()
      kernel:dispatch(1, { List = ctx:zeros("u32", 1) })
    end, "8")
  end)

  it("binds views at any offset and stride, and leaves their neighbours alone", function()
    local storage = make(FLOATS, "y[i] += 100.0;")
    local reference = make(shaders.REFERENCES .. [[
      layout(buffer_reference) buffer Wide { vec4 v[]; };
      layout(push_constant) uniform Push { Wide y; };]], "if (i == 0u) y.v[0] += 100.0;")
    for _, kernel in ipairs { storage, reference } do
      for _, view in ipairs { { 1, 1 }, { 3, 1 }, { 17, 1 }, { 0, 3 }, { 5, 2 } } do
        local first, step = view[1], view[2]
        local whole, expected = ctx:buffer("f32", helper.sequence(32)), helper.sequence(32)
        kernel:dispatch(4, { y = whole:slice(0, first, 4, step) })
        for position = first + 1, first + 3 * step + 1, step do
          expected[position] = expected[position] + 100
        end
        assert.same(expected, whole:toTable())
      end
    end
  end)

  it("binds an empty buffer", function()
    local kernel =
      make(FLOATS .. "layout(binding = 1) readonly buffer In { float x[]; };", "y[0] = 1.0;")
    assert.equal(1, kernel:dispatch(1, { y = ctx:zeros("f32", 1), x = ctx:zeros("f32", 0) }):item())
  end)
end)
