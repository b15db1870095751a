local artifacts = require "spec.support.artifacts"
local conformance = require "spec.support.conformance"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local contents, refuses = conformance.contents, conformance.refuses

describe("SPI: " .. gpu.providerName .. " compileGenerated", function()
  local ctx
  setup(function()
    ctx = conformance.context()
  end)

  local function refusesAdd(code, changes, ...)
    local made = artifacts.new(artifacts.ADD)
    for key, value in pairs(changes) do
      made[key] = value or nil
    end
    return refuses(code, ctx, "compileGenerated", made, ...)
  end

  it("takes an artifact's identity fields", function()
    local made = artifacts.new(artifacts.ADD)
    made.artifactId, made.sourceFile, made.sourceLine = 'add "one"', "kernels.tl", 12
    made.readonlyNames, made.writableNames = { "input" }, { "output" }
    local kernel, target = ctx:compileGenerated(made, 1, 1, 24, 256), ctx:buffer("u32", 2)
    local source = conformance.buffer(ctx, "u32", { 1, 2 })
    conformance.bind(ctx, kernel, source, target):dispatchWords { 1 }
    assert.same({ 2, 3 }, contents(ctx, target))
  end)

  it("raises `unsupported` when it can run no form", function()
    refusesAdd("unsupported", { spirv = false, wgsl = false }, 1, 1, 24)
  end)

  it("refuses ill-formed artifacts", function()
    helper.contains(refusesAdd("argument", { entryPoint = "main" }, 1, 1, 24), "entryPoint")
    refusesAdd("argument", { entrypoint = false }, 1, 1, 24)
    refusesAdd("argument", { spirv = 7, wgsl = 7 }, 1, 1, 24)
    local long = (" "):rep(16 * 2 ^ 20 + 4)
    refusesAdd("argument", { spirv = long, wgsl = long }, 1, 1, 24)
  end)

  it("raises `compile` for damaged code, each time", function()
    local made = artifacts.new(artifacts.ADD)
    for _, last in ipairs { 20, -2, -9, -9 } do
      local damaged = { spirv = made.spirv:sub(1, last), wgsl = made.wgsl:sub(1, last) }
      refusesAdd("compile", damaged, 1, 1, 24)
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
      refusesAdd("argument", {}, helper.unpack(counts))
    end
  end)

  it("checks slots, block size, workgroup size and entry point against the artifact", function()
    local mismatch = "argument|compile"
    refusesAdd(mismatch, {}, 0, 1, 24)
    for _, bytes in ipairs { 20, 26, 36 } do
      refusesAdd(mismatch, {}, 1, 1, bytes)
    end
    helper.contains(refusesAdd(mismatch, {}, 1, 1, 24, 64), "64", "256")
    helper.contains(refusesAdd(mismatch, { entrypoint = "elsewhere" }, 1, 1, 24), "elsewhere")
    refusesAdd(mismatch, artifacts.new { reads = 0, writes = 2, body = "w0[i] = w1[i];" }, 1, 1, 20)
  end)
end)
