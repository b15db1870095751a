-- How WGSL is checked. spec/hosts/wgpu_spec.lua runs this with the wgpu provider chosen.
local conformance = require "spec.support.conformance"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local TEMPLATE = [[
$declarations
@group(0) @binding(0) var<storage, read_write> w: $slot;
@compute @workgroup_size($size) fn main(@builtin(local_invocation_index) i: u32) {
  $body
}]]
local DEFAULTS = { declarations = "", slot = "array<u32>", size = "1", body = "_ = &w;" }

describe("WGSL", function()
  local ctx
  setup(function()
    ctx = conformance.context()
  end)

  -- One write slot, with the body on line 4.
  local function compile(parts)
    local wgsl = TEMPLATE:gsub("%$(%a+)", function(name)
      return parts[name] or DEFAULTS[name]
    end)
    local made = { wgsl = wgsl, entrypoint = parts.entrypoint or "main" }
    return ctx:compileGenerated(made, 0, 1, parts.bytes or 12, parts.threads or 1)
  end

  local function run(parts, buffer)
    buffer = buffer or ctx:buffer("u32", 1)
    local binding = ctx:bindKernel(compile(parts), 1)
    binding:setWrite(0, buffer, false)
    binding:dispatchWords {}
    return conformance.contents(ctx, buffer)
  end

  local function refuses(code, parts, ...)
    helper.collect()
    local before = ctx:borrowers()
    helper.raises(code, function()
      compile(parts)
    end, ...)
    assert.equal(before, ctx:borrowers())
  end

  it("with a mistake raises `compile` at its line, and the context works on", function()
    refuses("compile", { body = "let a = ;" }, "wgsl.lua:", "wgsl:4:", "expected expression")
    refuses("compile", { body = "\n\nw[0] = caf\195\169;" }, "wgsl:6:", "caf\195\169")
    refuses("compile", { slot = "array<u32, -1>" }, "wgsl:2:")
    refuses("compile", { declarations = "alias A = B; alias B = A;", slot = "A" }, "wgsl:1:")
    refuses("compile", { declarations = "\nvar<push_constant> p: u32;" }, "wgsl:2:")
    refuses("compile", { declarations = "override o: u32;", body = "w[0] = o;" }, "'o'")
    assert.same({ 7 }, run { body = "w[0] = 7u;" })
  end)

  -- wgpu-native 27 panics on the first, which is a mistake, and on the second, which is not.
  it("that crashes the compiler raises `compile`", function()
    refuses("compile", { body = "w[0] = sign(i);" }, "sign")
    local parts = { declarations = "override o = 3u;", body = "var v = unpack4xI8(o);" }
    refuses("compile", parts, "crashes")
    assert.same({ 7 }, run { body = "w[0] = 7u;" })
  end)

  it("must be UTF-8", function()
    local surrogate, pastUnicode = "\237\160\128", "\244\144\128\128"
    for _, bytes in ipairs { "\0", "\128", "\195", "\192\128", surrogate, pastUnicode } do
      refuses("compile", { body = "// " .. bytes }, "wgsl:4:", "UTF-8")
    end
    assert.same({ 1 }, run { body = "w[0] = 1u; // \240\159\152\128 \239\191\189" })
  end)

  it("is compiled up to its limits, and refused past them", function()
    assert.same({ 1 }, run { body = "w[0] = 1u" .. (" + i"):rep(4000) .. ";" })
    assert.same({ 2 }, run { body = ("if i > 0u {} else "):rep(256) .. "{ w[0] = 2u; }" })
    assert.same({ 3 }, run { body = "w[0] = array(" .. ("1u + 2u, "):rep(5000) .. ")[9];" })
    refuses("compile", { body = "w[0] = 1u" .. (" + i"):rep(10 ^ 6) .. ";" }, "wgsl:4:", "4096")
    local nested = ("("):rep(100) .. "i" .. ((" + i"):rep(100) .. ")"):rep(100)
    refuses("compile", { body = "w[0] = " .. nested .. ";" }, "4096")
    refuses("compile", { body = ("if i > 0u {} else "):rep(10 ^ 5) .. "{}" }, "wgsl:4:", "256")
    refuses("compile", { declarations = ("const a = 1;"):rep(10 ^ 5) }, "wgsl:1:", "16384")
    refuses("compile", { body = ("{"):rep(10 ^ 5) .. ("}"):rep(10 ^ 5) })
    local chain = helper.sequence(200, function(place)
      return ("const c%d = c%d;"):format(place, place + 1)
    end)
    refuses(
      "compile",
      { declarations = table.concat(chain) .. "const c200 = 1;", size = "c0" },
      "128"
    )
  end)

  -- The compiler is the independent answer: `arrayLength` divides by its stride.
  it("gives each element the stride that the compiler gives it", function()
    local declarations = [[
      const N = 1u << 2u; alias Triple = vec3<f32>;
      struct Particle { position: Triple, mass: f32, velocity: vec3f, }
      struct Odd { a: u32, @align(N * 4) b: vec2i, @size(20) c: f32, d: atomic<u32> }
      struct Nest { a: f32, b: array<Particle, N - 1>, c: mat2x2f }
    ]]
    for element, stride in pairs {
      ["atomic<i32>"] = 4,
      ["vec2<u32>"] = 8,
      Triple = 16,
      mat3x2f = 24,
      ["mat2x3<f32>"] = 32,
      ["array<vec2f,(16>>2)>"] = 32,
      ["array<array<u32, 1<<1>, 0x3u,>"] = 24,
      Particle = 32,
      Odd = 48,
      Nest = 128,
    } do
      local wgsl = declarations
        .. ([[
        @group(0) @binding(0) var<storage, read_write> w: array<%s>;
        @group(0) @binding(1) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n = arrayLength(&w); }
      ]]):format(element)
      local kernel = ctx:compileGenerated({ wgsl = wgsl, entrypoint = "main" }, 0, 2, 20, 1)
      local binding, length = ctx:bindKernel(kernel, 1), ctx:buffer("u32", 1)
      local other = ctx:buffer(gpu.opaque(stride + 4), 1)
      helper.contains(conformance.refuses("argument", binding, "setWrite", 0, other), stride)
      binding:setWrite(0, ctx:buffer(gpu.opaque(stride), 50))
      binding:setWrite(1, length)
      binding:dispatchWords {}
      assert.same({ 50 }, conformance.contents(ctx, length), element)
    end
  end)

  it("takes for any other slot a buffer that covers its type", function()
    local parts = { slot = "List", body = "w.items[0] = 5u;" }
    parts.declarations = "struct List { count: vec2u, items: array<u32> }"
    assert.same({ 0, 0, 5, 0 }, run(parts, ctx:buffer("u32", 4)))
    helper.raises("argument", function()
      run(parts, ctx:buffer("u32", 2))
    end, "16", "8")
  end)

  it("may size its workgroup by constants and overrides", function()
    local declarations = "const A = 2u * 4; override B: u32 = A / 3; /* /* const A = 1; */ */"
    for size, threads in pairs {
      ["A, 1, 1"] = 8,
      ["B"] = 2,
      ["1 + A * 2 - 3"] = 14,
      ["max(u32(3), A % 5) << 2"] = 12,
      ["-(-7 / 2)"] = 3,
    } do
      local parts = { declarations = declarations, size = size, threads = threads }
      parts.slot, parts.body = "atomic<u32>", "atomicAdd(&w, 1u);"
      assert.same({ threads }, run(parts), size)
    end
    refuses("argument", { size = "2, 4", threads = 8 }, "2 by 4 by 1")
    refuses("unsupported", { size = "u32(2.5)", threads = 2 }, "write it as a number")
    refuses("compile", { declarations = "override N: u32;", size = "N" }, "N has no value")
  end)

  it("is checked against the device's limits", function()
    refuses("unsupported", { size = "8192", threads = 8192 }, "8192 threads")
    local declarations = "var<workgroup> tile: array<vec4f, 65536>;"
    refuses("unsupported", { declarations = declarations, body = "_ = tile[i];" }, "1048576 bytes")
  end)

  it("must follow the protocol", function()
    for declarations, words in pairs {
      ["@group(1) @binding(0) var<storage> a: u32;"] = "variable a",
      ["@group(0) @binding(2) var<uniform> a: u32;"] = "variable a",
      ["@group(0) @binding(1) var<storage> a: u32;"] = "var<uniform>",
      ["@group(0) @binding(1) var a: sampler;"] = "var<uniform>",
      ["@group(0) @binding(1) var<uniform> a: vec4u;"] = "has 16",
    } do
      refuses("argument", { declarations = declarations, body = "_ = a;" }, words)
    end
    refuses("argument", { entrypoint = "w" }, "it has main")
  end)

  it("with several entry points is judged by what the chosen one uses", function()
    local declarations = [[
      @group(0) @binding(0) var<storage> elsewhere: array<vec4f>; // var<private> w: u32;
      @compute @workgroup_size(64) fn other() { _ = elsewhere[0]; }
      fn store() { w[0] = 9u; }
    ]]
    assert.same({ 9 }, run { declarations = declarations, body = "store();" })
    helper.raises("argument", function()
      run({ declarations = declarations, body = "store();" }, ctx:buffer("vec4", 1))
    end, "16")
    refuses(
      "argument",
      { declarations = declarations, entrypoint = "other", threads = 64 },
      "read_write"
    )
  end)
end)
