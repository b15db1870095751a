local gpu = require "gpu"
local helper = require "spec.support.helper"
local model = require "spec.support.model"

local raises = helper.raises

describe("an element type", function()
  it("that is a scalar has its name and size", function()
    for _, scalar in ipairs(model.SCALARS) do
      local found = gpu.type(scalar.name)
      assert.same({ scalar.name, scalar.size }, { found.name, found.size })
      assert.equal(found, gpu.type(found))
    end
  end)

  it("may go by GLSL's name", function()
    for alias, name in pairs { float = "f32", double = "f64", int = "i32", uint = "u32" } do
      assert.equal(gpu.type(name), gpu.type(alias))
    end
    local sizes = { vec2 = 8, vec3 = 12, uvec2 = 8, ivec4 = 16, dvec3 = 24, dvec4 = 32 }
    sizes.mat2, sizes.mat3, sizes.mat4, sizes.mat2x3, sizes.dmat2 = 16, 36, 64, 24, 32
    for name, size in pairs(sizes) do
      assert.same({ name, size }, { gpu.type(name).name, gpu.type(name).size })
    end
  end)

  it("that is no struct has no members", function()
    raises("argument", function()
      helper.context():zeros("vec3", 1):field "x"
    end, "no member 'x'")
  end)

  it("joins a string as its name", function()
    assert.same({ "in f32", "vec3 x" }, { "in " .. gpu.type "float", gpu.type "vec3" .. " x" })
  end)

  it("that is a matrix takes its columns, or one flat list", function()
    local x = helper.context():zeros("mat2x3", 2)
    x:fill { 1, 2, 3, 4, 5, 6 }
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, x:item(1))
  end)

  it("that does not exist is refused by name", function()
    for _, name in ipairs { "f8", "F32", "vec5", "mat1", "Undefined", "T" } do
      raises("argument", function()
        gpu.type(name)
      end, name)
    end
  end)

  it("that is opaque is only moved", function()
    local ctx, triple = helper.context(), gpu.opaque(3)
    assert.equal(3, triple.size)
    local x = ctx:buffer(triple, "abcdefghijkl")
    assert.equal(4, x.count)
    assert.equal("abcghidefjkl", x:reshape({ 2, 2 }):transpose():clone():toBytes())
    for _, bytes in ipairs { 0, -1, 1.5 } do
      raises("argument", function()
        gpu.opaque(bytes)
      end)
    end
  end)

  it("may be an FFI ctype: a scalar as itself, anything else as opaque", function()
    local ffi = helper.needFfi()
    local names = { float = "f32", double = "f64", bool = "bool", int = "i32", uint16_t = "u16" }
    names.int8_t, names.uint8_t, names.int64_t, names.uint64_t = "i8", "u8", "i64", "u64"
    for c, name in pairs(names) do
      assert.equal(name, gpu.type(ffi.typeof(c)).name)
      assert.equal(ffi.typeof(c), gpu.type(name).ctype)
    end
    assert.equal(ffi.typeof "uint16_t", gpu.type("f16").ctype)
    local record = ffi.typeof "struct { double weight; char tag; }"
    assert.equal(16, gpu.type(record).size)
    assert.is_nil(gpu.type(record).fields)
    local array = ffi.typeof("$[2]", record)
    local x = helper.context():buffer(record, array { { 1.5, 7 }, { 2.5, 9 } })
    assert.equal(2.5, x:clone():read(array())[1].weight)
  end)
end)

describe("a struct", function()
  local MEMBERS = "vec3 pos; f32 mass; u32 cell[2]"

  it("is laid out as C lays it out", function()
    local cases = {
      { MEMBERS, 24 },
      { "u8 a; f64 b; u8 c", 24 },
      { "u8 a; u16 b; u8 c;", 6 },
      { "bool a; u8 b[2]", 3 },
      { "f16 a; vec3 b; mat2 c", 32 },
    }
    for place, case in ipairs(cases) do
      assert.equal(case[2], gpu.struct("Laid" .. place, case[1]).size, case[1])
    end
    local found = gpu.type "Laid1"
    assert.equal("Laid1", found.name)
    assert.same({ 3, "mass" }, { #found.fields, found.fields[2].name })
  end)

  it("has tables by field name as host values, and a member's bytes where C has them", function()
    local padded = gpu.struct("Padded", "u8 tag; u32 cell[2]; i16 last")
    local value = { tag = 1, cell = { 2, 3 }, last = -2 }
    local x = helper.context():buffer(padded, { value })
    assert.same({ value }, x:toTable())
    assert.matches("^\1.......\3...\254\255..$", x:toBytes())
    assert.equal(model.bytes(2, 4), x:toBytes():sub(5, 8))
  end)

  it("may leave members out of a host value", function()
    gpu.struct("Body", MEMBERS)
    local x = helper.context():buffer("Body", { { pos = { 1, 2, 3 }, mass = 4 } })
    assert.same({ pos = { 1, 2, 3 }, mass = 4, cell = { 0, 0 } }, x:item())
  end)

  it("takes the members that a host value inherits from tables", function()
    local t = gpu.struct("Inheriting", "vec2 pos; f32 mass; u32 age; u32 size")
    local base = { mass = 2, age = "overridden", pos = { 7, 8 }, kind = "no member", size = print }
    local class = setmetatable({ age = 3 }, { __index = base })
    class.__index = class
    local looping = { age = 9 }
    setmetatable(looping, { __index = looping })
    local values = { setmetatable({ pos = { 1, 2 } }, class), setmetatable({}, class), looping }
    assert.same({
      { pos = { 1, 2 }, mass = 2, age = 3, size = 0 },
      { pos = { 7, 8 }, mass = 2, age = 3, size = 0 },
      { pos = { 0, 0 }, mass = 0, age = 9, size = 0 },
    }, helper.context():buffer(t, values):toTable())
  end)

  it("refuses a host value with a misspelt or ill-fitting member", function()
    local x = helper.context():zeros(gpu.struct("Body", MEMBERS), 1)
    local mistakes = { mas = 4, pos = { 1, 2, 3, 4 }, mass = "heavy", cell = { 1, -1 } }
    for name, value in pairs(mistakes) do
      raises("argument", function()
        x:write { { [name] = value } }
      end, name)
    end
  end)

  it("matches a random FFI struct of the same members byte for byte", function()
    local ffi, random = helper.needFfi(), helper.random(401)
    local C_NAMES = { u8 = "uint8_t", i16 = "int16_t", u32 = "uint32_t", i64 = "int64_t" }
    C_NAMES.f32, C_NAMES.f64, C_NAMES.vec3, C_NAMES.dvec2 = "float", "double", "float", "double"
    for trial = 1, 40 do
      local ours, theirs, value = {}, {}, {}
      for place = 1, random(6) do
        local kind =
          helper.pick(random, { "u8", "i16", "u32", "i64", "f32", "f64", "vec3", "dvec2" })
        local vector = tonumber(kind:match "vec(%d)" or "")
        local length = vector or random(3) == 1 and random(2, 3)
        local name, brackets = "m" .. place, length and ("[%d]"):format(length) or ""
        ours[place] = kind .. " " .. name .. (vector and "" or brackets)
        theirs[place] = C_NAMES[kind] .. " " .. name .. brackets .. ";"
        value[name] = length and model.randomShape(random, length, 100) or random(100)
      end
      local struct = gpu.struct("Random" .. trial, table.concat(ours, "; "))
      local array = ffi.typeof("$[2]", ffi.typeof("struct {" .. table.concat(theirs) .. "}"))
      local host = array()
      for name, member in pairs(value) do
        host[1][name] = member
      end
      assert.same({ ffi.sizeof(array), ffi.sizeof(array) }, {
        2 * struct.size,
        2 * ffi.sizeof(struct.ctype),
      })
      assert.same(value, helper.context():buffer(struct, host):item(1))
    end
  end)

  it("may have thousands of members", function()
    local value = {}
    local members = helper.sequence(4000, function(place)
      value["m" .. place] = place
      return "u16 m" .. place
    end)
    local struct = gpu.struct("Thousands", table.concat(members, ";"))
    local x = helper.context():buffer(struct, { value })
    helper.same(value, x:item())
    assert.equal(2345, x:field("m2345"):item())
    assert.equal(8000, helper.ffi and helper.ffi.sizeof(struct.ctype) or 8000)
  end)

  it("named KeyValue is built in", function()
    assert.equal(gpu.KeyValue, gpu.type "KeyValue")
    local x = helper.context():buffer(gpu.KeyValue, { { key = 1, value = 2 } })
    assert.equal(model.bytes(1, 4) .. model.bytes(2, 4), x:toBytes())
  end)

  it("cannot take a built-in name or a lone capital", function()
    for _, name in ipairs { "f32", "float", "bool", "vec3", "mat4", "KeyValue", "T", "a b" } do
      raises("argument", function()
        gpu.struct(name, "f32 a")
      end, name)
    end
  end)

  it("with bad members is refused, and leaves its name free", function()
    for _, members in ipairs {
      "",
      "f32",
      "f33 a",
      "Retried inner",
      "f32 a; u8 a",
      "f32 a[0]",
      "f32 a[]",
      "f32 a[99999999999999999999]",
      "f32 a; } void main() {",
    } do
      raises("argument", function()
        gpu.struct("Retried", members)
      end)
    end
    assert.equal(2, gpu.struct("Retried", "u16 a").size)
  end)
end)

describe("a host number", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  for _, scalar in ipairs(model.SCALARS) do
    if scalar.name:find "^[iu]" then
      it("fills the whole range of " .. scalar.name .. ", and no more", function()
        local x = ctx:buffer(scalar.name, { scalar.low, scalar.high })
        assert.same({ scalar.low, scalar.high }, x:toTable())
        local bytes = model.bytes(scalar.low, scalar.size) .. model.bytes(scalar.high, scalar.size)
        assert.equal(bytes, x:toBytes())
        local beyond = scalar.size < 8 and { scalar.low - 1, scalar.high + 1 }
          or { -2 ^ 64, scalar.name == "i64" and 2 ^ 63 or 2 ^ 64 }
        for _, number in ipairs { 1.5, 0 / 0, math.huge, -math.huge, beyond[1], beyond[2] } do
          raises("argument", function()
            x:write { 1, number }
          end, scalar.name)
          raises("argument", function()
            x:fill(number)
          end, scalar.name)
        end
        assert.equal(bytes, x:toBytes())
      end)
    end
  end

  it("is a boolean for bool", function()
    local x = ctx:buffer("bool", { true, false })
    assert.same({ { true, false }, "\1\0" }, { x:toTable(), x:toBytes() })
  end)

  it("is rounded to a float, with infinities, NaN and the sign of zero kept", function()
    assert.equal(model.bytes(0x3DCCCCCD, 4), ctx:buffer("f32", { 0.1 }):toBytes())
    assert.equal(0.1, ctx:buffer("f64", { 0.1 }):item())
    for _, name in ipairs { "f16", "f32", "f64" } do
      local values = ctx:buffer(name, { math.huge, -math.huge, 0 / 0, -1 / math.huge }):toTable()
      helper.same({ math.huge, -math.huge, 0 / 0, 0 }, values, name)
      assert.equal(-math.huge, 1 / values[4])
    end
  end)

  it("is NaN whatever its payload, in a long list too", function()
    for name, size in pairs { f32 = 4, f64 = 8 } do
      for _, count in ipairs { 1, 1000 } do
        local bytes = helper.sequence(count, function(position)
          return ("\255"):rep(size - 3) .. string.char(position % 256) .. "\255\255"
        end)
        for _, value in ipairs(ctx:buffer(name, table.concat(bytes)):toTable()) do
          assert.is_true(type(value) == "number" and value ~= value)
        end
      end
    end
  end)

  it("that does not fit is refused at the end of a long list", function()
    local odd = { i8 = 128, u8 = -1, i16 = 0.5, u16 = 0 / 0, i32 = 2 ^ 31, u32 = 2 ^ 32, f32 = "1" }
    for name, value in pairs(odd) do
      local list = helper.sequence(1000, function(position)
        return position % 100
      end)
      assert.same(list, ctx:buffer(name, list):toTable())
      list[1000] = value
      raises("argument", function()
        ctx:buffer(name, list)
      end, name)
    end
  end)

  it("is exact for every finite f16, both ways", function()
    local patterns, values = {}, {}
    for bits = 0, 0x7BFF do
      local exponent, fraction = math.floor(bits / 1024), bits % 1024
      local value = exponent == 0 and fraction * 2 ^ -24 or (1024 + fraction) * 2 ^ (exponent - 25)
      patterns[2 * bits + 1], values[2 * bits + 1] = bits, value
      patterns[2 * bits + 2], values[2 * bits + 2] = bits + 0x8000, -value
    end
    helper.same(values, ctx:buffer("u16", patterns):reinterpret("f16"):toTable())
    helper.same(patterns, ctx:buffer("f16", values):reinterpret("u16"):toTable())
  end)

  it("is rounded once to the nearest f16, ties to even", function()
    local given = { 2049, 2051, 2049 + 2 ^ -30, 2 ^ -25, 3 * 2 ^ -25, 65519, 65520 }
    local expected = { 2048, 2052, 2050, 0, 2 ^ -23, 65504, math.huge }
    assert.same(expected, ctx:buffer("f16", given):toTable())
  end)

  describe("of 64 bits", function()
    local ODD = "\1\0\0\0\0\0\32\0" -- 2^53 + 1
    local spell = helper.load(helper.ffi and "return 9007199254740993LL" or "return (1 << 53) + 1")

    it("is a plain number up to 2^53", function()
      assert.is_number(ctx:buffer("u64", { 2 ^ 53 }):item())
      assert.is_number(ctx:buffer("i64", { -2 ^ 53 }):item())
    end)

    it("is exact beyond it, or an error where Lua has no such number", function()
      for _, name in ipairs { "i64", "u64" } do
        local x = ctx:buffer(name, ODD)
        if spell then
          assert.equal(type(spell()), type(x:item()))
          assert.is_true(x:item() == spell() and x:toTable()[1] == spell())
          assert.equal(ODD, ctx:buffer(name, { spell() }):toBytes())
          assert.equal(ODD, ctx:zeros(name, 1):fill(spell()):toBytes())
        else
          raises("argument|unsupported", function()
            x:item()
          end)
        end
      end
    end)

    it("is exact through a kernel", function()
      local add = ctx:kernel("i64 a, in i64 x, out i64 y", "y = x + a;")
      assert.equal("\3" .. ODD:sub(2), add(2, ctx:buffer("i64", ODD)):toBytes())
      if spell then
        assert.equal("\3" .. ODD:sub(2), add(spell(), ctx:buffer("i64", { 2 })):toBytes())
      end
    end)

    it("reaches both ends as cdata, and is refused past them", function()
      local ffi = helper.needFfi()
      local greatest = ffi.new("uint64_t", 0) - 1
      assert.equal(("\255"):rep(8), ctx:buffer("u64", { greatest }):toBytes())
      assert.equal("18446744073709551615ULL", tostring(ctx:buffer("u64", ("\255"):rep(8)):item()))
      assert.equal("-9223372036854775808LL", tostring(ctx:buffer("i64", { -2 ^ 63 }):item()))
      for name, value in pairs { i64 = greatest, u64 = ffi.new("int64_t", -1), u8 = greatest } do
        raises("argument", function()
          ctx:buffer(name, { value })
        end)
      end
    end)
  end)
end)
