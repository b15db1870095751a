local helper = require "spec.support.helper"

describe("a named pipeline", function()
  local ctx, made

  local function make(context, constants)
    made = made + 1
    return context:kernel(
      "out f32 y",
      "y = float(N);",
      { constants = { N = constants and constants.N or 1 } }
    )
  end

  local function result(kernel)
    return kernel(ctx:zeros("f32", 1)):item()
  end

  before_each(function()
    ctx, made = helper.freshContext(), 0
    ctx:define("constant", make)
  end)

  it("is made at its first use, and only then", function()
    assert.equal(0, made)
    local kernel = ctx:pipeline "constant"
    assert.equal(kernel, ctx:pipeline "constant")
    assert.equal(kernel, ctx:pipeline("constant", {}))
    assert.same({ 1, 1 }, { made, result(kernel) })
  end)

  it("is made from its context and constants", function()
    local seen
    ctx:define("spy", function(...)
      seen = { ... }
      return make(...)
    end)
    ctx:pipeline("spy", { N = 3, ["f32 R"] = 0.5 })
    assert.equal(ctx, seen[1])
    assert.same({ N = 3, ["f32 R"] = 0.5 }, seen[2])
  end)

  it("is made once for each set of constants, by value", function()
    local constants = { N = 2, A = 1, B = true }
    local two = ctx:pipeline("constant", constants)
    constants.N = 3
    assert.equal(3, result(ctx:pipeline("constant", constants)))
    assert.equal(two, ctx:pipeline("constant", { B = true, A = 1.0, N = 2.0 }))
    assert.same({ 2, 2 }, { made, result(two) })
  end)

  it("tells apart sets that would look alike as text", function()
    local sets = {
      { A = 0.1 },
      { A = 0.1 + 2 ^ -55 },
      { A = 1 },
      { A = true },
      { A = false },
      { B = 1 },
      { A = 1, B = 2 },
      { A = 2, B = 1 },
      { A = 11 },
      { A1 = 1 },
      { ["A=1,B"] = 2 },
      { [1] = 1 },
      { ["1"] = 1 },
    }
    for _ = 1, 2 do
      for _, constants in ipairs(sets) do
        ctx:pipeline("constant", constants)
      end
      assert.equal(#sets, made)
    end
  end)

  it("is kept apart from other names and other contexts", function()
    ctx:define("other", make)
    assert.not_equal(ctx:pipeline "constant", ctx:pipeline "other")
    helper.raises("argument", function()
      helper.context():pipeline "constant"
    end, "constant")
  end)

  it("does not cache a failure", function()
    local body = "y = missing;"
    ctx:define("mended", function()
      made = made + 1
      return ctx:kernel("out f32 y", body)
    end)
    for _ = 1, 3 do
      helper.raises("compile", function()
        ctx:pipeline "mended"
      end, "missing")
    end
    body = "y = 4.0;"
    assert.equal(4, result(ctx:pipeline "mended"))
    assert.equal(4, made)
  end)

  it("outlives a scope and a collection", function()
    ctx:scope(function()
      ctx:pipeline "constant"
    end)
    helper.collect()
    assert.equal(1, result(ctx:pipeline "constant"))
    assert.equal(1, made)
  end)

  it("may be made from another", function()
    ctx:define("five", function()
      return ctx:pipeline("constant", { N = 5 })
    end)
    assert.equal(5, result(ctx:pipeline "five"))
  end)

  it("ends with its context", function()
    local kernel = ctx:pipeline "constant"
    ctx:close()
    assert.is_true(kernel:isClosed())
    helper.raises("closed", function()
      ctx:pipeline "constant"
    end)
    helper.raises("closed", function()
      ctx:define("late", make)
    end)
  end)

  it("must be a kernel of its own context", function()
    ctx:define("nothing", function() end)
    ctx:define("elsewhere", function()
      return make(helper.context())
    end)
    helper.raises("argument", function()
      ctx:pipeline "nothing"
    end, "nil")
    helper.raises("foreign", function()
      ctx:pipeline "elsewhere"
    end)
  end)

  it("refuses bad arguments", function()
    helper.raises("argument", function()
      ctx:pipeline "konstant"
    end, "konstant", "pipeline_spec.lua:")
    helper.raises("argument", function()
      ctx:pipeline {}
    end, "name")
    helper.raises("argument", function()
      ctx:pipeline("constant", 5)
    end, "constants", "5")
    helper.raises("argument", function()
      ctx:define(nil, make)
    end, "name")
    helper.raises("argument", function()
      ctx:define("text", "y = 1;")
    end, "function")
    assert.equal(0, made)
  end)
end)
