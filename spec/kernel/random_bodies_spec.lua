-- Runs seeded random bodies through every walk, at ragged sizes, against plain Lua.
local bodies = require "spec.support.bodies"
local core = require "gpu.core"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local SEEDS = os.getenv "GPU_TEST_THOROUGH" and 60 or 6

gpu.struct("FuzzPair", "u32 u; u32 v")

-- Each gives a view of some shape that holds `values`, and lies in memory in its own way.
local function dense(ctx, t, values)
  return ctx:buffer(t, values)
end

local function everyOther(ctx, t, values)
  return ctx:zeros(t, 2 * #values + 1):slice(0, 1, #values, 2):assign(ctx:buffer(t, values))
end

local function transposed(ctx, t, values)
  return ctx:zeros(t, { #values[1], #values }):transpose():assign(ctx:buffer(t, values))
end

local function counted(ctx, t, values)
  local whole = ctx:zeros(t, 3000)
  whole:slice(0, 0, #values):assign(ctx:buffer(t, values))
  return whole:counted(ctx:buffer("u32", { #values }))
end

-- An invocation may have four elements, and a workgroup 1,024 or a tile of 32 by 32.
local CASES = {
  { lay = dense, shapes = { { 1 }, { 3 }, { 1023 }, { 1030 } } },
  { lay = everyOther, shapes = { { 2 }, { 259 }, { 1801 } } },
  { lay = counted, shapes = { { 7 }, { 1027 } } },
  { lay = transposed, shapes = { { 3, 5 }, { 28, 28 }, { 33, 45 } } },
}

describe("a random body", function()
  for seed = 1, SEEDS do
    local options = { structs = seed % 2 == 0, loops = seed % 3 == 0 }
    local t = options.structs and "FuzzPair" or "u32"
    local random = helper.random(seed)
    local text, model = bodies.random(random, options)

    local function newInteger()
      return random(0, 999)
    end

    local function newElement()
      return options.structs and { u = newInteger(), v = newInteger() } or newInteger()
    end

    -- `run` takes a, and the values of x and y, and gives the buffers y and z.
    local function compare(shape, run)
      local a, xs, ys =
        newInteger(), helper.nested(shape, newInteger), helper.nested(shape, newElement)
      local y, z = run(a, xs, ys)
      local expectedY, expectedZ, flatY = {}, {}, helper.flatten(ys, #shape)
      for place, x in ipairs(helper.flatten(xs)) do
        expectedY[place], expectedZ[place] = model(a, x, place - 1, flatY[place])
      end
      local label = ("%s\nat {%s}, "):format(text, table.concat(shape, ", "))
      helper.same(expectedY, helper.flatten(y:toTable(), #shape), label .. "y")
      helper.same(expectedZ, helper.flatten(z:toTable(), #shape), label .. "z")
    end

    it(("gives each element what Lua does, with seed %d"):format(seed), function()
      local ctx, walks = helper.context(), {}
      local list = ("u32 a, in u32 x, inout %s y, out %s z, FuzzPair unused"):format(t, t)
      local kernel = ctx:kernel(list, text, { header = bodies.HEADER })
      local description = core.description(kernel)
      local generate = description.generate
      function description.generate(_, variant, wait)
        walks[variant.walk] = true
        return generate(kernel, variant, wait)
      end
      for _, case in ipairs(CASES) do
        for _, shape in ipairs(case.shapes) do
          compare(shape, function(a, xs, ys)
            local y, z = case.lay(ctx, t, ys), case.lay(ctx, t, ys)
            return kernel(a, case.lay(ctx, "u32", xs), y, z, { u = 0, v = 0 })
          end)
        end
      end
      local isBlind = not text:find "for %("
      local vectors = isBlind and not options.structs or nil
      assert.same({ items = true, vectors = vectors, tiles = isBlind or nil }, walks)
    end)

    it(("does so as a function in whole workgroups, with seed %d"):format(seed), function()
      local ctx, glsl = helper.context(), options.structs and t or "uint"
      local header = ("%s void run(uint i, uint x, uint a, inout %s y, out %s z) { %s }"):format(
        bodies.HEADER,
        glsl,
        glsl,
        text
      )
      local list = ("u32 a, in u32 x[], inout %s y[], out %s z[], FuzzPair unused"):format(t, t)
      local call = "if (i < x_shape[0]) run(i, x(i), a, y(i), z(i));"
      local kernel = ctx:kernel(list, call, { header = header, threads = 32 })
      compare({ 77 }, function(a, xs, ys)
        local y, z = ctx:buffer(t, ys), ctx:buffer(t, ys)
        return kernel:dispatch(3, a, ctx:buffer("u32", xs), y, z, { u = 0, v = 0 })
      end)
    end)
  end
end)
