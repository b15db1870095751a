local accuracy = require "spec.support.accuracy"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

-- These equal NumPy's. The rest are held to the 4 ULP that the docs promise.
local LIMITS = { divide = 0, sqrt = 0, mod = 0, floor_divide = 0 }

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
