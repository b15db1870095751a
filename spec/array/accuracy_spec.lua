local accuracy = require "spec.support.accuracy"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

-- These equal NumPy's. The rest are held to the 4 ULP that the docs promise.
local LIMITS = {}
for name in
  ("divide reciprocal sqrt remainder floorDivide nextafter copysign trunc sign"):gmatch "%S+"
do
  LIMITS[name] = 0
end

describe("the math functions", function()
  for _, typeName in ipairs { "f32", "f64" } do
    local function context()
      if typeName == "f64" then
        helper.needFeature "f64"
      end
      return helper.context()
    end

    it("keep their error bounds and special cases in " .. typeName, function()
      local count = os.getenv "GPU_TEST_THOROUGH" and 100000 or 2000
      local failures = {}
      for _, result in
        ipairs(accuracy.measure(context(), typeName, count, helper.folder(), numpy.run))
      do
        if result.error > (LIMITS[result.name] or 4) then
          table.insert(failures, ("%s%s: %g ULP"):format(result.name, result.example, result.error))
        end
      end
      assert.same({}, failures)
    end)

    it("give the logarithms of whole powers exactly in " .. typeName, function()
      for name, base in pairs { log2 = 2, log10 = 10 } do
        local count = base == 2 and 128 or typeName == "f32" and 11 or 23
        local powers = helper.sequence(count, function(exponent)
          return base ^ exponent
        end)
        local x = context():buffer(typeName, powers)
        helper.same(helper.sequence(count), x[name](x):toTable(), name)
      end
    end)

    it("give whole powers, quotients and roots exactly in " .. typeName, function()
      local ctx, bases, exponents, powers = context(), {}, {}, {}
      for base = 2, 300 do
        local exponent, power = 1, base
        while power < (typeName == "f32" and 2 ^ 24 or 2 ^ 53) do
          table.insert(bases, base)
          table.insert(exponents, exponent)
          table.insert(powers, power)
          exponent, power = exponent + 1, power * base
        end
      end
      local base = ctx:buffer(typeName, bases)
      helper.same(powers, (base ^ ctx:buffer(typeName, exponents)):toTable())
      local whole = helper.sequence(4000, function(position)
        return position + 1
      end)
      local x = ctx:buffer(typeName, whole)
      helper.same(whole, (x * x):sqrt():toTable())
      helper.same(whole, (x * x / x):toTable())
    end)
  end
end)
