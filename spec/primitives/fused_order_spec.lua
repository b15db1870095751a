-- A source that is reduced as it is computed gives the bits that its stored elements would.
local arrays = require "spec.support.arrays"
local gpu = require "gpu"
local helper = require "spec.support.helper"
local primitives = require "spec.support.primitives"
local tuning = require "gpu.op.tuning"

describe("a fused sum of floats", function()
  local ctx, seed = helper.context(), 0

  -- Numbers of very different sizes, so that any other order of adding them rounds differently.
  local function noise(t, shape)
    seed = seed + 1
    local normal = ctx:random("f32", shape, { seed = seed, normal = true })
    return (normal * normal * normal * 9):astype(t)
  end

  local function compare(chain, axis, ...)
    local fused = gpu.fuse(function(...)
      return chain(...):sum(axis)
    end)
    local stored = chain(...):clone()
    local label = ("%s along %s"):format(tostring(stored), tostring(axis))
    helper.same(stored:sum(axis):toBytes(), fused(...):toBytes(), label)
  end

  local function onEachFamily(fn)
    for _, family in ipairs { "cpu", "nvidia" } do
      tuning.with(ctx, { family = family, processors = 2 }, fn)
    end
  end

  local function product(a, b)
    return a * b
  end

  it("is added in one order however its operands are aligned, typed and broadcast", function()
    local x, y = noise("f32", 70003), noise("f32", 70004)
    onEachFamily(function()
      compare(product, nil, x, y:slice(0, 1))
      compare(product, nil, noise("i8", 70003), x)
      compare(product, nil, noise("f32", { 9001, 3 }), noise("f32", 3))
    end)
  end)

  it("is added in one order along any axes of transposed operands", function()
    local x, y = noise("f32", { 12, 301, 8 }):transpose(), noise("f32", { 301, 1 })
    onEachFamily(function()
      for _, axis in ipairs { 1, { 0, 2 } } do
        compare(product, axis, x, y)
      end
    end)
  end)

  it("is added in one order when it is narrower than its operands, or counted", function()
    local x = noise("f32", 50001)
    onEachFamily(function()
      compare(function(a)
        return (a * 0.01):astype "f16"
      end, nil, x)
      compare(product, nil, x:counted(ctx:buffer("u32", { 40003 })), x:slice(0, 0))
    end)
  end)

  it("is added in one order when its functions loop", function()
    local x = noise("f32", 90001)
    onEachFamily(function()
      compare(function(a)
        return a % 0.37
      end, nil, x)
    end)
  end)

  it("is added in one order over random views", function()
    local random = helper.random(1)
    for _ = 1, primitives.thorough() and 12 or 2 do
      local shape = helper.sequence(random(3), function()
        return helper.pick(random, { 1, 3, 8, 37 })
      end)
      local axis = random(-1, #shape - 1)
      local view = arrays.randomView(random, "i16", shape)
      compare(product, axis >= 0 and axis or nil, view, noise("f32", shape))
    end
  end)
end)
