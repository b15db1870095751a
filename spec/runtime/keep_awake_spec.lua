local drivers = require "spec.support.drivers"
local gpu = require "gpu"
local helper = require "spec.support.helper"

describe("the option keepAwake", function()
  local SOURCE = [[
    io.stdout:setvbuf "no"
    local ctx = require("gpu").open { keepAwake = %s }
    print(ctx:buffer("u32", { 7 }):item())
    ctx:close()
    print "closed"
  ]]

  -- Gives the lines that a program prints beside the mock of libcuda, with commas between them.
  local function run(source, changes, failing)
    local variables = { GPU_TEST_CUDA_FAILS = failing }
    local env = drivers.env { lavapipes = 1, changes = changes, env = variables }
    env.LD_LIBRARY_PATH = helper.build .. "/spec/cuda:" .. env.LD_LIBRARY_PATH
    return (helper.output(source, { env = env }):gsub("\n$", ""):gsub("\n", ", "))
  end

  it("holds the CUDA context of the device with our UUID, until the context closes", function()
    assert.equal(
      "cuInit 0, cuDevicePrimaryCtxRetain 41, 7, cuDevicePrimaryCtxRelease_v2 41, closed",
      run(SOURCE:format "true", "nvidia")
    )
  end)

  it("is released by the collector too, once for each context", function()
    local source = 'for _ = 1, 2 do require("gpu").open { keepAwake = true } end'
    local output = run(source, "nvidia")
    assert.equal(2, select(2, output:gsub("Retain 41", "")))
    assert.equal(2, select(2, output:gsub("Release_v2 41", "")))
  end)

  it("leaves CUDA alone when it is off, and on another vendor's device", function()
    assert.equal("7, closed", run(SOURCE:format "nil", "nvidia"))
    assert.equal("7, closed", run(SOURCE:format "false", "nvidia"))
    assert.equal("7, closed", run(SOURCE:format "true", "no-timestamps"))
  end)

  it("does nothing if CUDA fails, or does not list the device", function()
    local source = SOURCE:format "true"
    for _, failing in ipairs { "cuInit", "cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetUuid" } do
      assert.equal("cuInit 0, 7, closed", run(source, "nvidia", failing))
    end
    assert.equal(
      "cuInit 0, cuDevicePrimaryCtxRetain 41, 7, closed",
      run(source, "nvidia", "cuDevicePrimaryCtxRetain")
    )
    -- This change gives NVIDIA's vendor id, but keeps lavapipe's UUID.
    assert.equal("cuInit 0, 7, closed", run(source, "thread-ends"))
  end)

  it("works with whatever CUDA this machine has or lacks", function()
    assert.equal("7\nclosed\n", helper.output(SOURCE:format "true"))
    local env = drivers.env { changes = "nvidia" }
    assert.equal("7\nclosed\n", helper.output(SOURCE:format "true", { env = env }))
  end)

  it("must be a boolean", function()
    helper.raises("argument", function()
      gpu.open { keepAwake = 1 }
    end, "keepAwake")
  end)
end)
