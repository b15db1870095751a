local helper = require "spec.support.helper"

describe("a body's random numbers #shaders", function()
  local ctx, draw
  setup(function()
    ctx = helper.context()
    draw = ctx:kernel("out u32 y", "y = randomBits();")
  end)

  local function assertAllDiffer(list)
    local seen = {}
    for _, word in ipairs(list) do
      assert.is_nil(seen[word])
      seen[word] = true
    end
  end

  it("are new at each call, element and launch", function()
    local kernel = ctx:kernel("out u32 y[][]", "for (int k = 0; k < 9; k++) y(i, k) = next();", {
      header = "uint next() { return randomBits(); }",
    })
    ctx:seed(1)
    local y = ctx:empty("u32", { 2, 37, 9 })
    kernel:launch(37, y:at(0, 0))
    kernel:dispatch(1, ctx:empty("u32", { 256, 9 }))
    kernel:launch(37, y:at(0, 1))
    assertAllDiffer(y:reshape({ y.count }):toTable())
  end)

  it(
    "repeat after a seed, however the arguments lie, and share nothing with the next seed",
    function()
      ctx:seed(5)
      local first, second = draw:launch(1031):toTable(), draw:launch(3):toTable()
      ctx:seed(5)
      assert.same(first, draw(ctx:empty("u32", { 1031, 2 }):at(1, 1)):toTable())
      ctx:seed(6)
      assertAllDiffer { first[1], second[1], draw:launch(1):item(), draw:launch(1):item() }
    end
  )

  it("differ between contexts with no seed", function()
    local function firstOfNew()
      return helper.freshContext():kernel("out u32 y", "y = randomBits();"):launch(2):toTable()
    end
    assert.are_not.same(firstOfNew(), firstOfNew())
  end)

  it("are those of the calls themselves in every kind of replay", function()
    local y = ctx:zeros("u32", { 3, 4 })
    local function calls()
      draw(y:at(0, 0))
      ctx:random("u32", 4, { out = y:at(0, 1) })
      draw(y:at(0, 2))
    end
    local function twoRounds(round)
      ctx:seed(9)
      round()
      local first = y:clone()
      round()
      return { first:toTable(), y:toTable() }
    end
    local expected, graph = twoRounds(calls), ctx:record(calls)
    assertAllDiffer(helper.flatten(expected, 3))
    local function replay()
      graph:replay()
    end
    assert.same(expected, twoRounds(replay))
    local streams, turn = { ctx:stream(), ctx:stream() }, 0
    assert.same(
      expected,
      twoRounds(function()
        turn = turn + 1
        streams[turn]:run(replay)
      end)
    )
    ctx:profile(function()
      assert.same(expected, twoRounds(replay))
    end)
    local outer = ctx:record(function()
      replay()
      replay()
    end)
    ctx:seed(9)
    outer:replay()
    assert.same(expected[2], y:toTable())
  end)

  it("have their distributions, and are not correlated", function()
    local kernel = ctx:kernel(
      "out vec4 y",
      "y.x = random(); y.y = randomNormal(); y.z = randomNormal(); y.w = random();"
    )
    ctx:seed(3)
    local count = 20000
    local columns = { {}, {}, {}, {} }
    for place, row in ipairs(kernel:launch(count):toTable()) do
      for column, value in ipairs(row) do
        columns[column][place] = value
      end
    end
    local function mean(term)
      local sum = 0
      for place = 1, count do
        sum = sum + term(place)
      end
      return sum / count
    end
    -- Each bound is about four standard errors. The shares are those below some points.
    local UNIFORM = { [0] = 0, [0.1] = 0.1, [0.5] = 0.5, [0.75] = 0.75, [1] = 1 }
    local NORMAL = { [-2] = 0.02275, [-1] = 0.15866, [0] = 0.5, [0.5] = 0.69146, [3] = 0.99865 }
    for column, shares in ipairs { UNIFORM, NORMAL, NORMAL, UNIFORM } do
      local own = columns[column]
      for point, share in pairs(shares) do
        local below = mean(function(place)
          return own[place] < point and 1 or 0
        end)
        assert.near(share, below, 4 * math.sqrt(share * (1 - share) / count))
      end
      for step = column == 2 and 1 or 0, 1 do
        local product = mean(function(place)
          return own[place] * columns[2][(place - 1 + step) % count + 1]
        end)
        assert.near(0, product, 4 / math.sqrt(count))
      end
    end
  end)

  it("refuse a seed that is no u64, or is recorded", function()
    for _, seed in ipairs { -1.5, "one", {} } do
      helper.raises("argument", function()
        ctx:seed(seed)
      end, "the seed")
    end
    helper.raises("state", function()
      ctx:record(function()
        ctx:seed(1)
      end)
    end, "seed")
  end)
end)

describe("a built-in name", function()
  it("gives way to the user's own, and costs nothing unless it is called", function()
    local ctx = helper.context()
    local own = ctx:kernel(
      "in i32 t[], inout i32 pool[], i32 randomNormal, in i32 random[]",
      [[int pool_append = 1;
      pool(0) = random(0) + randomNormal + randomBits() + t_sample(pool_append);]],
      { header = "#define randomBits() 20\nint t_sample(int k) { return 300 * k; }" }
    )
    local x = ctx:buffer("i32", { 4000 })
    assert.equal(4325, own:launch(1, x, ctx:zeros("i32", 1), 5, x):item())
    local function hasGenerator(body, header)
      return ctx:kernel("out f32 y", body, { header = header }):spirv():find("philox", 1, true)
        ~= nil
    end
    assert.is_false(hasGenerator "float random = 2.0; y = random; // random()")
    assert.is_false(hasGenerator("float random = 2.0; y = OWN;", "#define OWN random"))
    assert.is_true(hasGenerator("y = rand();", "#define rand random"))
    assert.is_true(hasGenerator "float random = random(); y = random;")
  end)
end)
