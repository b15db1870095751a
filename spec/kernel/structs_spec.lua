local gpu = require "gpu"
local helper = require "spec.support.helper"
local numpy = require "spec.support.numpy"

local raises = helper.raises

describe("a struct within a struct", function()
  local ctx, Car
  local function car(k)
    local wheels = { { size = k + 0.5, worn = 1 }, { size = k + 1.5, worn = 2 } }
    return { id = k, body = { at = { k, 2, 3 }, mass = 7 - k }, wheels = wheels, gear = 5 }
  end

  before_each(function()
    ctx = helper.context()
    gpu.struct("Chassis", "vec3 at; f32 mass")
    gpu.struct("Wheel", "f32 size; u8 worn")
    -- GLSL by itself would put `gear` in the padding of the last wheel.
    Car = gpu.struct("Car", "u32 id; Chassis body; Wheel wheels[2]; u8 gear")
  end)

  it("is a table on the host, and is shown", function()
    local cars = ctx:buffer(Car, { car(1), { body = { mass = 4 } } })
    assert.same(car(1), cars:item(0))
    assert.same({ at = { 0, 0, 0 }, mass = 4 }, cars:item(1).body)
    helper.contains(cars:show(), "(1, ((1., 2., 3.), 6.), ((1.5, 1), (2.5, 2)), 5)")
    raises("argument", function()
      ctx:buffer(Car, { { body = { weight = 1 } } })
    end, "weight")
  end)

  it("lies as the FFI lays it out", function()
    local ffi = helper.needFfi()
    local host = ffi.new [[struct {
      uint32_t id; struct { float at[3], mass; } body;
      struct { float size; uint8_t worn; } wheels[2]; uint8_t gear;
    }[1] ]]
    host[0] = car(3)
    assert.same(car(3), ctx:buffer(Car, host):item())
    assert.equal(4.5, ffi.cast(ffi.typeof("$ *", Car.ctype), host).wheels[1].size)
  end)

  it("is reached by a path, in `field`, `sort` and `filter`", function()
    local cars = ctx:buffer(Car, { car(1), car(3), car(2) })
    assert.same({ 6, 4, 5 }, cars:field("body.mass"):toTable())
    assert.same({ { 1.5, 2.5 }, { 3.5, 4.5 }, { 2.5, 3.5 } }, cars:field("wheels.size"):toTable())
    assert.same({ car(3), car(2), car(1) }, cars:sort({ field = "body.mass" }):toTable())
    assert.same({ car(1) }, cars:filter(">", 5, { field = "body.mass" }):toTable())
    for path, words in pairs { body = "'body.at'", ["body.x"] = "Chassis", ["id."] = "u32" } do
      raises("argument", function()
        cars:field(path)
      end, words)
    end
    for _, path in ipairs { "body.at", "wheels.size" } do
      raises("argument", function()
        cars:sort { field = path }
      end, "body.mass")
      raises("argument", function()
        cars:filter(">", 5, { field = path })
      end, "scalar")
    end
  end)

  it("is read and written by a body, in every kind of parameter #shaders", function()
    local kernel = ctx:kernel(
      "Car given, inout Car own, inout Car all[]",
      [[
        own.gear += given.gear;
        own.body = Chassis(given.body.at, own.wheels[1].size);
        all(i).wheels[1] = given.wheels[0];
        all(i).gear = uint8_t(9);
        atomicAdd(all(i).id, 10u);
      ]]
    )
    local own, all = ctx:buffer(Car, { car(1), car(2) }), ctx:buffer(Car, { car(3), car(4) })
    kernel(car(6), own, all)
    for k = 1, 2 do
      local first, second = car(k), car(k + 2)
      first.gear, first.body = 10, { at = { 6, 2, 3 }, mass = k + 1.5 }
      second.wheels[2], second.gear, second.id = car(6).wheels[1], 9, k + 12
      assert.same({ first, second }, { own:item(k - 1), all:item(k - 1) })
    end
  end)

  it("has the host's layout in a body, whatever its members #shaders", function()
    local random = helper.random(19)
    local SCALARS = { "u8", "i16", "bf16", "u32", "f32", "u64" }
    -- Gives a type's name, and a function that makes a value of it and lists its scalars' paths.
    local function make(name, depth)
      local members, makers = {}, {}
      for place = 1, depth == 0 and 0 or 2 do
        local inner, length = random(0, depth - 1), place > 1 and random(3) == 1
        local typeName, maker = make(name .. place, place == 1 and depth - 1 or inner)
        members[place] = ("%s m%d%s"):format(typeName, place, length and "[2]" or "")
        makers["m" .. place] = not length and maker
          or function(path, visit)
            return { maker(path .. "[0]", visit), maker(path .. "[1]", visit) }
          end
      end
      local scalar = helper.pick(random, SCALARS)
      return depth > 0 and gpu.struct(name, table.concat(members, ";")).name or scalar,
        function(path, visit)
          local value = {}
          for place = 1, #members do
            value["m" .. place] = makers["m" .. place](path .. ".m" .. place, visit)
          end
          return depth > 0 and value or visit(path)
        end
    end
    for _ = 1, os.getenv "GPU_TEST_THOROUGH" and 30 or 2 do
      local name, maker = make("Tree", random(2, 3))
      local count, lines = 0, {}
      local given = maker("", function()
        count = count + 1
        return count % 100
      end)
      local expected = maker("", function(path)
        lines[#lines + 1] = ("copy%s += given%s; all(1)%s += copy%s;"):gsub("%%s", path)
        return #lines % 100 * 2
      end)
      local list = ("$ given, inout $ copy, inout $ all[]"):gsub("%$", name)
      local copy, all = ctx:buffer(name, { given }), ctx:zeros(name, 2)
      local body = table.concat(lines, "\n") .. "all(0).m1 = copy.m1;"
      ctx:kernel(list, body, { checked = false })(given, copy, all)
      assert.same({ expected, expected }, { copy:item(), all:item(1) })
      assert.same(expected.m1, all:item(0).m1)
    end
  end)

  it("goes to NumPy and back, packed and in either byte order", function()
    local folder = helper.folder()
    ctx:buffer(Car, { car(1), car(2) }):save(folder .. "/ours.npy")
    local output = numpy.run(
      [[
x = np.load("ours.npy")
print(x["body"]["mass"].tolist(), x["wheels"]["size"].tolist(), x["gear"].tolist())
packed = [("id", ">u4"), ("body", [("at", ">f4", (3,)), ("mass", "<f4")]),
          ("wheels", [("size", ">f4"), ("worn", "u1")], (2,)), ("gear", "u1")]
np.save("theirs.npy", x.astype(packed))
]],
      folder
    )
    helper.contains(output, "[6.0, 5.0] [[1.5, 2.5], [2.5, 3.5]] [5, 5]")
    local loaded = ctx:load(folder .. "/theirs.npy")
    assert.equal(Car, loaded.type)
    assert.same({ car(1), car(2) }, loaded:toTable())
  end)

  it("is at most eight deep, and is not itself", function()
    local name, value = "f32", 3
    for depth = 1, 8 do
      name, value = gpu.struct("Deep" .. depth, name .. " inner[1]").name, { inner = { value } }
    end
    local path = helper.folder() .. "/deep.npy"
    ctx:buffer(name, { value }):save(path)
    assert.same(value, ctx:load(path):item())
    raises("argument", function()
      gpu.struct("Deep9", "Deep8 inner")
    end, "limit of 8")
    raises("argument", function()
      gpu.struct("Car", "Car towed")
    end, "itself")
  end)
end)

describe("a body", function()
  it("knows each struct that it or its header names", function()
    gpu.struct("Origin", "vec2 at")
    gpu.struct("Beam", "Origin from; f32 reach")
    local kernel = helper.context():kernel(
      "out f32 y",
      "Beam beams[2]; beams[1].reach = 2.0; y = tip(Beam(Origin(vec2(5)), beams[1].reach));",
      { header = "float tip(in Beam beam) { return beam.from.at.x + beam.reach; }" }
    )
    assert.equal(7, kernel:launch(1):item())
  end)

  it("keeps its own meaning for a struct's name", function()
    for _, name in ipairs { "Own", "glow", "gain", "LIMIT", "Held", "faceforward", "Second" } do
      gpu.struct(name, "u32 other")
    end
    gpu.struct("Holder", "Held held")
    local header = "struct Own { float a; }; struct Held { float b; }; float glow() { return 4.0; }"
    local kernel = helper.context():kernel(
      "f32 gain, Holder holder, out f32 y",
      "Own own = Own(gain); y = own.a + glow() + LIMIT + Held(16.0).b + holder.held.other;",
      { header = header, constants = { LIMIT = 8 } }
    )
    assert.equal(31, kernel:launch(1, 1, { held = { other = 2 } }):item())
    local text = "float first = 1.0, Second = 2.0; y = faceforward(SUM, 1.0, -1.0);"
    kernel = helper.context():kernel("out f32 y", text, { header = "#define SUM (first + Second)" })
    assert.equal(3, kernel:launch(1):item())
  end)
end)

describe("a struct that is defined again", function()
  local ctx, Old, New, old, new, step

  before_each(function()
    ctx = helper.context()
    Old = gpu.struct("Boid", "f32 speed; u32 age")
    gpu.struct("Flock", "Boid leader")
    step = ctx:kernel("inout Boid b, in T more", "Boid other = b; b.age = other.age + more;")
    old = ctx:buffer("Boid", { { speed = 1, age = 5 }, { speed = 2, age = 3 } })
    New = gpu.struct("Boid", "u32 age; f32 speed")
    new = ctx:buffer("Boid", { { speed = 3, age = 1 }, { speed = 4, age = 2 } })
  end)

  it("is a new type, while what was made before keeps the old one", function()
    assert(old.type == Old and new.type == New and Old ~= New and gpu.type "Boid" == New)
    step(old, ctx:buffer("u32", { 1 }))
    assert.same({ { speed = 1, age = 6 }, { speed = 2, age = 4 } }, old:toTable())
    local lead = ctx:kernel("out Flock f", "f.leader = Boid(0.5, 7u);")
    assert.same({ leader = { speed = 0.5, age = 7 } }, lead:launch(1):item())
  end)

  it("can be filled from the old one by a kernel", function()
    ctx:kernel("in T from, out Boid to", "to = Boid(from.age, from.speed);")(old, new)
    assert.same(old:toTable(), new:toTable())
  end)

  it("is not confused with the old one by the library's own kernels #shaders", function()
    local mask, order = ctx:buffer("bool", { true, false }), ctx:buffer("u32", { 1, 0 })
    for _, x in ipairs { new, old } do
      local rows, target = x:toTable(), ctx:zeros(x.type, 2)
      local results = {
        { x:take(order), { rows[2], rows[1] } },
        { x:sort { field = "speed", descending = true }, { rows[2], rows[1] } },
        { gpu.concat { x, x }, { rows[1], rows[2], rows[1], rows[2] } },
        { x:compact(mask), { rows[1] } },
        { target:assign(x:slice(0, 1):broadcast(2)), { rows[2], rows[2] } },
        { x:clone():put(order, x), { rows[2], rows[1] } },
      }
      for _, result in ipairs(results) do
        assert.equal(x.type, result[1].type)
        assert.same(result[2], result[1]:toTable())
      end
    end
  end)

  it("is refused in the old one's place, with the reason", function()
    for _, call in ipairs {
      { step, new, ctx:buffer("u32", { 1 }) },
      { old.write, old, new },
      { old.assign, old, new },
      { old.put, old, ctx:buffer("u32", { 1, 0 }), new },
      { old.sort, old, { field = "age", out = new } },
      { gpu.concat, { old, new } },
    } do
      raises("argument", function()
        call[1](helper.unpack(call, 2))
      end, "Boid", "defined again with other members")
    end
  end)

  it("is the earlier type again with the earlier members, up to a limit of definitions", function()
    local first = gpu.struct("Reloaded", "u32 m1")
    for version = 2, 4096 do
      gpu.struct("Reloaded", "u32 m" .. version)
    end
    raises("argument", function()
      gpu.struct("Reloaded", "u32 m4097")
    end, "limit of 4096")
    assert.equal(first, gpu.struct("Reloaded", "uint  m1;"))
  end)
end)
