-- Seeded changes to good input of our own parsers. The `.npy` header has its own, in npy_spec.lua.
local gpu = require "gpu"
local helper = require "spec.support.helper"
local reads = require "gpu.kernel.reads"
local signature = require "gpu.kernel.signature"
local survey = require "gpu.kernel.survey"

local ROUNDS = os.getenv "GPU_TEST_THOROUGH" and 300000 or 3000

local PIECES = { " ", ",", ";", "[", "]", "[]", "[3]", "(", ")", "\n", "\0", "%", "%s", "\255" }
for piece in ("in out inout f32 T vec3 mat4 KeyValue x gl_x 9 1e9 /* */ // # = w("):gmatch "%S+" do
  PIECES[#PIECES + 1] = piece
end

local function mutate(random, text)
  for _ = 1, random(3) do
    local first = random(#text + 1)
    local last = math.min(first + random(0, 4), #text + 1)
    local inserted =
      helper.pick(random, { "", helper.pick(random, PIECES), text:sub(last, last + 9) })
    text = text:sub(1, first - 1) .. inserted .. text:sub(last)
  end
  return text
end

-- Calls `parse` on changes of `seed`, and `inspect` on what it accepts. Both must happen often.
local function fuzz(seed, parse, inspect)
  local random, accepted = helper.random(#seed), 0
  for round = 1, ROUNDS do
    local text = mutate(random, seed)
    local ok, result = pcall(parse, text, round)
    if ok then
      accepted = accepted + 1
      inspect(result, text)
    else
      assert.equal("argument", gpu.errorCode(result), ("%q: %s"):format(text, result))
    end
  end
  assert.is_true(accepted > ROUNDS / 50 and accepted < ROUNDS * 0.9, accepted)
end

local function squeeze(text)
  return (text:gsub("%s", ""))
end

describe("a changed", function()
  it("list of parameters is refused, or read with nothing lost", function()
    local seed = "f32 a, in T x, out vec3 y, inout KeyValue g[][], in u8 t[]"
    fuzz(seed, signature.parse, function(list, text)
      local spelt = helper.sequence(#list, function(place)
        local parameter = list[place + 1]
        local direction = (parameter.reads and "in" or "") .. (parameter.writes and "out" or "")
        local t = parameter.letter or parameter.type.name
        return direction .. t .. parameter.name .. ("[]"):rep(parameter.rank)
      end)
      assert.equal(squeeze(text), table.concat(spelt, ","))
    end)
  end)

  it("struct is refused, or laid out with its members apart and in order", function()
    local function declare(text, round)
      return gpu.struct("Changed" .. round, text)
    end
    fuzz("vec3 pos; f32 mass, size; u32 cell[2]; u8 tag; f64 time;", declare, function(t, text)
      local filled, from = 0, 1
      for _, field in ipairs(t.fields) do
        assert.is_true(field.offset >= filled and field.offset < filled + 8, text)
        filled, from = field.offset + field.type.size, assert(text:find(field.name, from, true)) + 1
      end
      assert.is_true(t.size >= filled and t.size < filled + 8, text)
    end)
  end)

  it("body keeps all of its text when its reads are marked", function()
    local random, marked = helper.random(1801), 0
    local seed =
      "w(i) = w(j).x + f(w(k), 1); /* w(0) */ ++w(2); // w(3)\n#define A w(4)\nw(5)[0] <<= 1;"
    for _ = 1, ROUNDS do
      local text = mutate(random, seed)
      local restored, count = reads.mark(text, { w = true }, false):gsub("gpu_get_w", "w")
      assert.equal(text, restored)
      assert.equal(#text, #survey.withoutComments(text))
      marked = marked + count
    end
    assert.is_true(marked > ROUNDS)
  end)

  it("cache entry is missed, and never misread", function()
    local source = [[
      local core, disk = require "gpu.core", require "gpu.shader.disk"
      local key, parts, missed = core.hash "key", { "first\0", "", "12:third" }, 0
      local path = os.getenv "LUA_GPU_CACHE" .. "/" .. key .. ".gpu"
      disk.put(key, parts)
      local good = core.readFile(path, 1000)
      for first = 1, #good + 1 do
        for _, middle in ipairs { "", "0", ":", "\0", "99999999:" } do
          for _, rest in ipairs { "", good:sub(first), good:sub(first + 1) } do
            local changed, file = good:sub(1, first - 1) .. middle .. rest, io.open(path, "wb")
            file:write(changed)
            file:close()
            local found = disk.get(key)
            assert((found ~= nil) == (changed == good), changed)
            assert(not found or table.concat(found, "|") == table.concat(parts, "|"))
            missed = missed + (found and 0 or 1)
          end
        end
      end
      print(missed > 500)
    ]]
    assert.equal("true\n", helper.output(source, { env = { LUA_GPU_CACHE = helper.folder() } }))
  end)
end)
