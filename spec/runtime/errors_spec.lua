local gpu = require "gpu"
local helper = require "spec.support.helper"

local raises = helper.raises

describe("errors", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  describe("blame the caller's line", function()
    local MISTAKES = {
      { "argument", 'ctx:zeros("f32", -1)' },
      { "argument", 'ctx:zeros("f33", 1)' },
      { "argument", 'gpu.struct("T", "f32 a")' },
      { "argument", 'gpu.layout.new { "two" }' },
      { "argument", "gpu.open { devise = 0 }" },
      { "argument", 'ctx:kernel("sideways f32 x", "")' },
      { "argument", 'ctx:kernel("out f32 y", "y = 1.0;")("text")' },
      { "bounds", 'ctx:zeros("f32", 2):item(2)' },
      { "closed", 'local x = ctx:zeros("f32", 2) x:close() x:toTable()' },
      { "compile", 'ctx:kernel("out f32 y", "y = ;")' },
      { "compile", 'ctx:kernel("inout T y", "y = ;")(ctx:zeros("f32", 1))' },
      { "bounds", 'ctx:scope(function() ctx:zeros("f32", 2):item(2) end)' },
    }
    for _, mistake in ipairs(MISTAKES) do
      local code, source = mistake[1], mistake[2]
      it("of " .. source, function()
        local chunk = assert(helper.load("local gpu, ctx = ...\n\n" .. source, "@main.lua"))
        local message = raises(code, function()
          chunk(gpu, ctx)
        end)
        assert.matches("^main%.lua:3: gpu: " .. code .. ": %S", message)
      end)
    end

    it("inside a coroutine", function()
      local chunk = helper.load('local ctx = ...\nctx:zeros("f33", 1)', "@main.lua")
      local _, message = coroutine.resume(coroutine.create(chunk), ctx)
      assert.matches("^main%.lua:2: gpu: argument: ", message)
    end)
  end)

  it("name the argument, what was given and what was wanted", function()
    local scale = ctx:kernel("f32 factor, inout f32 samples", "samples *= factor;")
    raises("argument", function()
      scale(2, ctx:zeros("i16", 3))
    end, "samples", "i16", "f32")
    raises("argument", function()
      scale("twice", ctx:zeros("f32", 3))
    end, "factor", "twice")
  end)

  it("keep a user's text as text", function()
    raises("argument", function()
      ctx:zeros("%s%n%d", 1)
    end, "%s%n%d")
  end)

  it("name an unknown key of an options table", function()
    raises("argument", function()
      gpu.open { memoryLimt = 1024 }
    end, "memoryLimt")
    raises("argument", function()
      ctx:kernel("out f32 y", "y = 1.0;", { treads = 64 })
    end, "treads")
  end)

  it("have no code when they are not the library's", function()
    assert.is_nil(gpu.errorCode "main.lua:1: attempt to call a nil value")
    assert.is_nil(gpu.errorCode "main.lua:1: gpu: nonsense: text")
    assert.is_nil(gpu.errorCode "")
  end)

  it("have each documented code", function()
    local codes = "argument bounds closed foreign overlap readonly compile unavailable unsupported "
      .. "memory io lost busy state"
    for code in codes:gmatch "%a+" do
      assert.equal(code, gpu.errorCode(("main.lua:7: gpu: %s: text"):format(code)))
    end
  end)

  it("keep their code when they quote another error", function()
    raises("argument", function()
      ctx:zeros("gpu: lost: ", 1)
    end)
  end)

  it("stay in lastError until the next one", function()
    local x = ctx:zeros("f32", 2)
    local first = raises("bounds", function()
      x:item(2)
    end)
    assert.equal(0, x:item(1))
    assert.same({ first, "bounds" }, { gpu.lastError() })
    local second = raises("argument", function()
      gpu.type "f33"
    end)
    assert.same({ second, "argument" }, { gpu.lastError() })
  end)

  it("are absent from a new Lua state", function()
    assert.equal("nil\n", helper.output 'print((require("gpu").lastError()) or nil)')
  end)

  it("refuse an object of another context", function()
    local x, stranger = ctx:zeros("f32", 2), helper.freshContext():zeros("f32", 2)
    local copy = ctx:kernel("in f32 x, out f32 y", "y = x;")
    local calls = {
      { copy, stranger, x },
      { copy, x, stranger },
      { x.write, x, stranger },
      { ctx.upload, ctx, stranger, { 1, 2 } },
      { ctx.download, ctx, stranger, {} },
      { ctx.enqueueDownload, ctx, stranger },
    }
    for _, call in ipairs(calls) do
      raises("foreign", function()
        call[1](helper.unpack(call, 2))
      end)
    end
  end)
end)

describe("numbers", function()
  it("count as integers when they are whole", function()
    local x = helper.context():buffer("i32", { { 1.0, 2.0, 3.0 }, { 4.0, 5.0, 6.0 } })
    assert.equal(6, x:item(1.0, 2.0))
    assert.same({ { 1, 3 }, { 4, 6 } }, x:slice(-1.0, 0.0, 2.0, 2.0):toTable())
    assert.same({ 3, 2 }, x:reshape({ 3.0, 2.0 }):dimensions())
    assert.equal(4, helper.context():zeros("u8", 4.0).count)
  end)

  it("are refused as counts and positions when they are not", function()
    local ctx = helper.context()
    for _, number in ipairs { 0.5, 0 / 0, math.huge, "1" } do
      raises("argument", function()
        ctx:zeros("f32", number)
      end)
      raises("argument", function()
        ctx:zeros("f32", 4):item(number)
      end)
    end
  end)
end)

describe("limits", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  local function refusesTooMany(fn)
    local message = raises("argument", fn)
    assert(message:find "4,?294,?967,?295" or message:find "2%^32", message)
  end

  it("allow ranks 1 to 8", function()
    assert.equal(256, ctx:zeros("u8", { 2, 2, 2, 2, 2, 2, 2, 2 }).count)
    for _, shape in ipairs { {}, { 1, 1, 1, 1, 1, 1, 1, 1, 1 } } do
      raises("argument", function()
        ctx:zeros("u8", shape)
      end, "8")
    end
    raises("argument", function()
      ctx:buffer("u8", helper.nested { 1, 1, 1, 1, 1, 1, 1, 1, 1 })
    end)
  end)

  it("allow 2^32 - 1 elements, counting the axes that are not 0", function()
    local one = ctx:zeros("u8", 1)
    assert.equal(2 ^ 32 - 1, one:broadcast({ 65535, 65537 }).count)
    assert.equal(0, ctx:empty("u8", { 65535, 0, 65537 }).count)
    local wrapsToZero = { 2 ^ 16, 2 ^ 16, 2 ^ 16, 2 ^ 16 }
    for _, shape in ipairs { { 2 ^ 32 }, { 65536, 65536 }, { 65536, 0, 65536 }, wrapsToZero } do
      refusesTooMany(function()
        ctx:empty("u8", shape)
      end)
      refusesTooMany(function()
        one:broadcast(shape)
      end)
    end
  end)

  it("allow no more in a launch", function()
    local idle, marks = ctx:kernel("inout u32 marks[]", "marks(0) = 1u;"), ctx:zeros("u32", 1)
    for _, range in ipairs { 2 ^ 32, { 65536, 65536 } } do
      refusesTooMany(function()
        idle:launch(range, marks)
      end)
    end
    assert.equal(0, marks:item())
  end)

  it("allow 32 parameters", function()
    local function summing(inputs)
      local names = helper.sequence(inputs, function(place)
        return "x" .. place
      end)
      local parameters = "in i32 " .. table.concat(names, ", in i32 ") .. ", out i32 y"
      return ctx:kernel(parameters, "y = " .. table.concat(names, " + ") .. ";")
    end
    local arguments = helper.sequence(31, function(place)
      return ctx:buffer("i32", { place, 0, 1 }):slice(0, 0, 2, 2)
    end)
    assert.same({ 465, 31 }, summing(31)(helper.unpack(arguments)):toTable())
    raises("argument", function()
      local kernel = summing(32)
      kernel:close()
    end, "32")
  end)

  it("allow no Lua table of 2^31 items", function()
    raises("memory", function()
      ctx:empty("u8", { 2 ^ 31, 0 }):toTable()
    end, "too many")
  end)

  it("allow 16 KiB of parameters", function()
    raises("argument", function()
      ctx:kernel("out f32 y" .. (" "):rep(2 ^ 14), "y = 1.0;")
    end, "16384")
  end)

  it("allow 16 MiB of source", function()
    local padding = (" "):rep(16 * 2 ^ 20 + 1)
    raises("argument", function()
      ctx:kernel("out f32 y", "y = 1.0;" .. padding)
    end, "16")
    raises("argument", function()
      ctx:kernel("out f32 y", "y = 1.0;", { header = padding })
    end, "16")
  end)

  it("put no cap on live objects", function()
    -- Drivers commonly stop at 4,096 allocations.
    local buffers = helper.sequence(20000, function(place)
      return ctx:buffer("i32", { place })
    end)
    for place = 1, #buffers, 997 do
      assert.equal(place - 1, buffers[place]:item())
    end
    for _, buffer in ipairs(buffers) do
      buffer:close()
    end
  end)
end)
