-- What the wgpu provider does beyond the SPI. spec/hosts/wgpu_spec.lua runs this with it chosen.
local artifacts = require "spec.support.artifacts"
local conformance = require "spec.support.conformance"
local core = require "gpu.core"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local refuses = conformance.refuses

describe("the wgpu provider", function()
  local ctx, buffer, kernel
  setup(function()
    ctx = conformance.context()
    buffer, kernel =
      conformance.buffer(ctx, "u32", { 1, 2 }), conformance.compile(ctx, artifacts.ADD)
  end)

  it("opens a device by its index or by part of its name", function()
    local name = ctx:driver():match "^wgpu: (.+)"
    assert.equal(ctx:driver(), helper.freshContext({ device = name:sub(2) }):driver())
    helper.raises("unavailable", function()
      gpu.open { device = 99 }
    end, name)
    helper.raises("argument", function()
      gpu.open { devise = 0 }
    end, "devise")
  end)

  it("describes its objects", function()
    helper.contains(tostring(ctx) .. tostring(buffer) .. tostring(kernel), "wgpu: ", "{2}", "main")
    assert.same({ 8, "device", "u32" }, { buffer.bytes, buffer.location, buffer.type.name })
  end)

  it("raises `unsupported` for SPIR-V alone", function()
    local made = artifacts.new(artifacts.ADD)
    made.wgsl = nil
    helper.contains(refuses("unsupported", ctx, "compileGenerated", made, 1, 1, 24), "WGSL")
  end)

  it("raises `unsupported` for the rest of the interface", function()
    for name, call in pairs {
      zeros = { ctx, "u32", 1 },
      kernel = { ctx, "out u32 y", "y = i;" },
      record = { ctx, print },
      stream = { ctx },
      toTable = { buffer },
      sort = { buffer },
      sum = { buffer },
      clone = { buffer },
    } do
      helper.contains(refuses("unsupported", call[1], name, helper.unpack(call, 2)), "Vulkan")
    end
  end)

  it("gives every method of every object a result or a coded error", function()
    local vulkan = require("gpu.provider.vulkan").open()
    local objects = { Context = ctx, Buffer = buffer, Kernel = kernel }
    objects.Binding = conformance.bind(ctx, kernel, buffer, ctx:buffer("u32", 2))
    local others = { Context = vulkan, Buffer = vulkan:zeros("u32", 2) }
    local calls = { {}, { 1 }, { "u32", 1 }, { "u32", "abcd" }, { ctx }, { buffer }, { print } }
    for _, selves in ipairs { objects, others } do
      for kind, object in pairs(selves) do
        for name, method in pairs(core.classes[kind]) do
          -- The other provider's objects are only given ours.
          for place = selves == others and 5 or 1, selves == others and 6 or #calls do
            local ok, problem = true, nil
            if name ~= "close" then
              ok, problem = pcall(method, object, helper.unpack(calls[place]))
            end
            assert(
              ok or gpu.errorCode(problem),
              ("%s:%s: %s"):format(kind, name, tostring(problem))
            )
          end
        end
      end
    end
    refuses("foreign", vulkan, "upload", buffer, { 3, 4 })
    refuses("foreign", objects.Binding, "setRead", 0, others.Buffer, true)
    refuses("unsupported", others.Buffer, "to", ctx)
    assert.same({ 1, 2 }, conformance.contents(ctx, buffer))
    vulkan:close()
  end)

  it("is unavailable without the program that tries its shaders", function()
    local folder, modules = helper.folder(), helper.quote(helper.build .. "/gpu")
    local copy = "cd %s && mkdir gpu && cp %s/core.so %s/wgpu.so gpu"
    helper.shell(copy:format(helper.quote(folder), modules, modules))
    local options = { env = { LUA_CPATH = folder .. "/?.so" } }
    helper.contains(helper.output('print(require("gpu").available())', options), "false", "trial")
  end)

  it("raises `state` in a forked child, and leaves the parent unharmed", function()
    helper.needFfi()
    local output = helper.output [[
      local ffi, gpu = require "ffi", require "gpu"
      ffi.cdef "int fork(void); int wait(int *);"
      local ctx = gpu.open()
      local buffer = ctx:buffer("u32", 1)
      ctx:upload(buffer, { 7 })
      local status = ffi.new "int[1]"
      local _ = ffi.C.fork() > 0 and ffi.C.wait(status)
      local ok, result = pcall(ctx.download, ctx, buffer, {})
      print(ok and result[1] or gpu.errorCode(result), status[0])
    ]]
    helper.contains(output, "state\t0\n7\t0\n")
  end)

  it("lets the collector feel dropped buffers", function()
    local own = helper.freshContext()
    local most = 0
    for _ = 1, 1000 do
      own:buffer("u8", 8 * 2 ^ 20)
      most = math.max(most, own:borrowers())
    end
    assert.is_true(most < 100, most)
  end)
end)
