-- Whatever a call is given, it either works or raises a coded error.
local generated = require "spec.support.generated"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local LIMIT = 16 * 2 ^ 20

local function nothing() end

-- Each gives a name, a function and arguments with which that works.
local function goodCalls(ctx, kernels)
  local calls = {}
  local function call(name, fn, ...)
    calls[#calls + 1] = { name = name, fn = fn, arguments = { ... } }
  end
  local function method(object, name, ...)
    call(name, object[name], object, ...)
  end
  local x, y, list = ctx:zeros("u32", { 2, 3 }), ctx:zeros("u32", { 2, 3 }), ctx:zeros("u32", 6)
  local layout, binding = x:layout(), generated.bind(kernels.add, x, y)
  local data = { 1, 2, 3, 4, 5, 6 }

  call("type", gpu.type, "f32")
  call("struct", gpu.struct, "Misused", "f32 a")
  call("opaque", gpu.opaque, 3)
  call("errorCode", gpu.errorCode, "text")
  call("layout.new", gpu.layout.new, { 2, 3 }, { 3, 1 }, 0)
  method(layout, "asStrided", { 2 }, { 2 }, 1)
  method(layout, "offset")
  method(layout, "extent")
  for _, object in ipairs { layout, x } do
    for name in ("dimensions strides isDense isInjective"):gmatch "%a+" do
      method(object, name)
    end
    method(object, "subview", { 0, 1 }, { 2, 2 })
    method(object, "transpose", { 1, 0 })
    method(object, "broadcast", { 2, 2, 3 })
    method(object, "reshape", { 3, -1 })
    method(object, "slice", 1, 0, 2, 2)
  end
  for name in ("layout toTable toBytes clone inUse isClosed borrowers"):gmatch "%a+" do
    method(x, name)
  end
  method(x, "view", layout)
  method(x, "at", 0, 1)
  method(x, "reinterpret", "u8")
  method(x, "write", { 1, 2 }, 1, 2)
  method(x, "write", list, 0, 6)
  method(x, "item", 1, 2)
  method(x, "fill", 7)
  method(x, "to", ctx)
  method(ctx:zeros("u32", 1), "address")
  method(ctx:zeros(gpu.KeyValue, 2), "field", "key")
  method(ctx:zeros(gpu.KeyValue, 2), "fill", { key = 1, value = 2 })
  if helper.ffi then
    method(x, "read", helper.ffi.new "uint32_t[2]", 1, 2)
  end

  for name in ("driver info memory resetPeak clearCache synchronize"):gmatch "%a+" do
    method(ctx, name)
  end
  for name in ("zeros empty tensor"):gmatch "%a+" do
    method(ctx, name, "f32", { 2, 3 })
  end
  method(ctx, "buffer", "f32", data, 2)
  method(ctx, "upload", list, data)
  method(ctx, "download", list, {})
  method(ctx, "enqueueDownload", list)
  ctx:enqueueDownload(y)
  ctx:synchronize()
  method(ctx, "readDownloaded", y, {})
  method(ctx, "setMemoryLimit", LIMIT)
  method(ctx, "setCacheLimit", LIMIT)
  method(ctx, "scope", nothing)
  method(ctx, "pipeline", "mark", { N = 1 })
  method(
    ctx,
    "kernel",
    "out T y",
    "y = T(N);",
    { constants = { N = 1 }, include = { "." }, name = "n" }
  )
  method(ctx, "compileGenerated", generated.addArtifacts(), 1, 1, 24, 256)
  method(ctx, "bindKernel", kernels.add, 6)

  call("kernel call", kernels.scale, 2, x, y)
  call("kernel call by name", kernels.scale, { a = 2, x = x, y = y })
  method(kernels.scale, "launch", { 2, 3 }, 2, x, y)
  method(kernels.scale, "launchAndSynchronize", { 2, 3 }, 2, x, y)
  method(kernels.scale, "parameters")
  method(kernels.scale, "spirv")
  method(kernels.mark, "dispatch", { 1, 1, 1 }, list)
  method(binding, "dispatchWords", { 1 })
  method(binding, "dispatchPacked", ("\0"):rep(24), 24)
  method(binding, "setRead", 0, x, true)
  method(binding, "setWrite", 0, y, true)
  return calls
end

-- Values of every kind. The one pointer is null, since no call can tell where another one ends.
local function oddValues(ctx, other, kernels)
  local closed, endless, ended = ctx:zeros("u32", 6), {}, gpu.open()
  local orphan, closedKernel = closed:slice(0, 1), generated.add(ctx)
  endless[1] = endless
  local values = { true, false, 0, 1, -1, 0.5, 7, 0 / 0, math.huge, -math.huge, 1e300 }
  local function add(...)
    for _, value in ipairs { ... } do
      values[#values + 1] = value
    end
  end
  add(2 ^ 32, -2 ^ 31, 2 ^ 53, 2 ^ 63, -2 ^ 63, 2 ^ 64)
  add("", "text", "1", "%s%n", "a\0b", "f32", ("long"):rep(1000))
  add({}, { {} }, { 1, "two" }, { -1, -1 }, { 2 ^ 32, 2 ^ 32 }, { 0, 0 }, { 0 / 0 }, endless)
  add({ unknown = 1 }, { [true] = 1, [{}] = 2, [2] = 3 }, helper.sequence(300))
  add(nothing, coroutine.create(nothing), io.stdout, gpu.type "vec3", gpu.layout.new { 1000 })
  add(
    other,
    ended,
    other:zeros("u32", { 2, 3 }),
    ended:zeros("u32", 6),
    closed,
    orphan,
    closedKernel
  )
  add(ctx:zeros("u32", 0), ctx:zeros("f64", 6), ctx:zeros("u32", 1):broadcast { 2, 3 })
  add(kernels.scale, kernels.add, ctx:bindKernel(kernels.add, 6), ctx:bindKernel(closedKernel, 6))
  local ffi = helper.ffi
  if ffi then
    add(ffi.new("int64_t", -1), ffi.new("uint64_t", 2), ffi.new "uint32_t[1]", ffi.new "complex")
    add(ffi.typeof "float", ffi.typeof "void", ffi.typeof "uint32_t[?]", ffi.typeof "uint32_t[6]")
    add(ffi.cast("void *", 0), ffi.new "struct { char a; }", ffi.new("uint32_t[?]", 0))
  end
  closed:close()
  closedKernel:close()
  ended:close()
  return values
end

local function shallowCopy(original)
  local copy = {}
  for key, value in pairs(original) do
    copy[key] = value
  end
  return copy
end

describe("ill-fitting arguments", function()
  local ctx, other, kernels, calls, values
  before_each(function()
    ctx, other =
      helper.freshContext { memoryLimit = LIMIT }, helper.freshContext { memoryLimit = LIMIT }
    kernels = {
      add = generated.add(ctx),
      scale = ctx:kernel("u32 a, in u32 x, out u32 y", "y = a * x;"),
      mark = ctx:kernel("out u32 t[]", "if (i == 0u) { t(0) = 1u; }", { threads = 4 }),
    }
    ctx:define("mark", function()
      return kernels.mark
    end)
    calls, values = goodCalls(ctx, kernels), oddValues(ctx, other, kernels)
  end)

  local function attempt(call, arguments, count)
    local ok, message = pcall(call.fn, helper.unpack(arguments, 1, count))
    if not ok and not (type(message) == "string" and gpu.errorCode(message)) then
      local given = helper.sequence(count, function(place)
        return tostring(arguments[place + 1]):sub(1, 40)
      end)
      error(("%s(%s): %s"):format(call.name, table.concat(given, ", "), tostring(message)))
    end
    ctx:setMemoryLimit(LIMIT)
    other:setMemoryLimit(LIMIT)
    return ok
  end

  local function assertStillWorks()
    local ok, message = pcall(ctx.synchronize, ctx)
    assert(ok or gpu.errorCode(message) == "bounds", message)
    assert.same({ 3, 6 }, kernels.scale(3, ctx:buffer("u32", { 1, 2 })):toTable())
  end

  it("start from calls that work", function()
    for _, call in ipairs(calls) do
      assert(pcall(call.fn, helper.unpack(call.arguments)))
    end
    assertStillWorks()
  end)

  it("get a coded error in each place of each call #slow", function()
    local refused = 0
    for _, call in ipairs(calls) do
      -- One place past the arguments, and one value past the list, which is nil.
      for place = 1, #call.arguments + 1 do
        local count = math.max(place, #call.arguments)
        for choice = 1, #values + 1 do
          local arguments = shallowCopy(call.arguments)
          arguments[place] = values[choice]
          -- A surplus argument would only have the same kernel compiled again and again.
          local compiles = call.name == "kernel" or call.name == "compileGenerated"
          if not (compiles and place > #call.arguments) and not attempt(call, arguments, count) then
            refused = refused + 1
          end
        end
      end
    end
    assert.is_true(refused > 5000)
    assertStillWorks()
  end)

  it("get a coded error in random places, inside tables too #slow", function()
    local random, refused = helper.random(1301), 0
    for _ = 1, 6000 do
      local call = helper.pick(random, calls)
      local arguments, count = shallowCopy(call.arguments), #call.arguments
      for _ = 1, random(3) do
        local place, value = random(math.min(2, count), count), values[random(#values + 1)]
        local original = call.arguments[place]
        if type(original) == "table" and next(original) and random(3) > 1 then
          local keys = {}
          for key in pairs(original) do
            keys[#keys + 1] = key
          end
          table.sort(keys)
          arguments[place] = shallowCopy(original)
          arguments[place][helper.pick(random, keys)] = value
        else
          arguments[place] = value
        end
      end
      refused = refused + (attempt(call, arguments, count) and 0 or 1)
    end
    assert.is_true(refused > 3000)
    assertStillWorks()
  end)

  it("get a coded error from the calls that open, select and define", function()
    local current, refused = gpu.currentDevice(), 0
    for _, value in ipairs(values) do
      for _, call in ipairs {
        { name = "open", fn = gpu.open, { device = "no such device", memoryLimit = value } },
        { name = "selectDevice", fn = gpu.selectDevice, value },
        { name = "define", fn = ctx.define, ctx, value, value },
      } do
        refused = refused + (attempt(call, call, #call) and 0 or 1)
      end
    end
    gpu.selectDevice(current)
    assert.is_true(refused > 2 * #values)
  end)

  it("get `closed` from every call that does work, once the context has ended", function()
    ctx:close()
    local WORK = " toTable toBytes clone write item fill to read address zeros empty tensor buffer"
      .. " upload download enqueueDownload readDownloaded synchronize clearCache kernel pipeline"
      .. " compileGenerated bindKernel launch dispatch dispatchWords dispatchPacked"
      .. " setRead setWrite "
    for _, call in ipairs(calls) do
      local ok, message = pcall(call.fn, helper.unpack(call.arguments))
      if not ok or WORK:find(" " .. call.name .. " ", 1, true) then
        assert.equal("closed", not ok and gpu.errorCode(message), call.name)
      end
    end
  end)
end)
