local artifacts = require "spec.support.artifacts"
local conformance = require "spec.support.conformance"
local gpu = require "gpu"
local helper = require "spec.support.helper"

local contents, refuses = conformance.contents, conformance.refuses

-- One object of each kind, with work queued on them and a download unread.
local function family(ctx)
  local source = conformance.buffer(ctx, "u32", { 1, 2, 3 })
  local view, target = source:subview({ 1 }, { 2 }), ctx:buffer("u32", 2)
  local kernel = conformance.compile(ctx, artifacts.ADD)
  local binding = conformance.bind(ctx, kernel, view, target)
  binding:dispatchWords { 10 }
  ctx:enqueueDownload(source)
  return { source = source, view = view, target = target, kernel = kernel, binding = binding }
end

describe("SPI: " .. gpu.providerName .. " ownership", function()
  local ctx
  setup(function()
    ctx = conformance.context()
  end)

  it("ends views with their buffer, and bindings with their kernel", function()
    local made = family(ctx)
    made.source:close()
    made.source:close()
    refuses("closed", ctx, "download", made.source, {})
    refuses("closed", ctx, "download", made.view, {})
    made.kernel:close()
    refuses("closed", ctx, "bindKernel", made.kernel, 1)
    refuses("closed", made.binding, "setRead", 0, made.target, true)
    assert.same({ 12, 13 }, contents(ctx, made.target))
  end)

  it("leaves the buffers of a closed view or binding", function()
    local made = family(ctx)
    made.binding:close()
    made.view:close()
    refuses("closed", made.binding, "dispatchWords", { 1 })
    assert.same({ 1, 2, 3 }, contents(ctx, made.source))
    assert.same({ 12, 13 }, contents(ctx, made.target))
  end)

  it("lets a binding outlive a closed buffer, until the slot is set anew", function()
    local made = family(ctx)
    made.source:close()
    refuses("closed", made.binding, "dispatchWords", { 1 })
    made.binding:setRead(0, conformance.buffer(ctx, "u32", { 5, 6 }), true)
    made.binding:dispatchWords { 1 }
    assert.same({ 6, 7 }, contents(ctx, made.target))
  end)

  it("ends everything with the context", function()
    local own = gpu.open()
    local made = family(own)
    own:close()
    own:close()
    refuses("closed", own, "buffer", "u32", 1)
    refuses("closed", own, "synchronize")
    refuses("closed", made.view, "subview", { 0 }, { 1 })
    refuses("closed", made.binding, "dispatchWords", { 1 })
  end)

  it("keeps from the collector what a view or binding borrows", function()
    local made = family(ctx)
    local view = conformance.buffer(ctx, "u32", { 4, 5, 6 }):subview({ 1 }, { 2 })
    made.source, made.view, made.kernel = nil, nil, nil
    helper.collect()
    made.binding:dispatchWords { 20 }
    assert.same({ { 5, 6 }, { 22, 23 } }, { contents(ctx, view), contents(ctx, made.target) })
  end)

  it("takes closing and collecting in any order", function()
    local random = helper.random(6)
    for _ = 1, 5 do
      local made = { context = gpu.open() }
      for name, object in pairs(family(made.context)) do
        made[name] = object
      end
      local names = { "context", "source", "view", "target", "kernel", "binding" }
      while #names > 0 do
        local name = table.remove(names, random(#names))
        if random(2) == 1 then
          made[name]:close()
        end
        made[name] = nil
        collectgarbage()
      end
    end
    assert.same({ 12, 13 }, contents(ctx, family(ctx).target))
  end)

  it("lets the process end with work queued", function()
    local source = [[
      local ctx = require("gpu").open()
      local buffer = ctx:buffer("u32", 2)
      ctx:upload(buffer, { 1, 2 })
      ctx:enqueueDownload(buffer)
    ]]
    assert.equal(0, select(2, helper.run(source)))
    assert.equal(3, select(2, helper.run(source .. "os.exit(3)", helper.NO_LEAK_CHECK)))
  end)
end)
