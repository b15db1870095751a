local generated = require "spec.support.generated"
local helper = require "spec.support.helper"

local raises = helper.raises

-- One object of each kind, with a use of each.
local function family(ctx)
  local objects = { context = ctx, buffer = ctx:buffer("u32", { 1, 2, 3, 4 }) }
  objects.view, objects.kernel = objects.buffer:slice(0, 1, 2), generated.add(ctx)
  objects.binding = generated.bind(objects.kernel, objects.view, ctx:zeros("u32", 2))
  local uses = {
    context = { "zeros", "u32", 1 },
    buffer = { "toTable" },
    view = { "toTable" },
    binding = { "dispatchWords", { 1 } },
  }
  local function use(kind)
    if kind == "kernel" then
      ctx:bindKernel(objects.kernel, 1):close()
    else
      objects[kind][uses[kind][1]](objects[kind], helper.unpack(uses[kind], 2))
    end
  end
  return objects, use
end

describe("an object", function()
  for _, kind in ipairs { "context", "buffer", "view", "kernel", "binding" } do
    it("that is a " .. kind .. " closes once, and then refuses use", function()
      local objects, use = family(kind == "context" and helper.freshContext() or helper.context())
      local object = objects[kind]
      assert.equal("userdata", type(object))
      assert.is_false(object:isClosed())
      use(kind)
      local open = tostring(object)
      assert.not_matches("^userdata", open)
      object:close()
      object:close()
      assert.is_true(object:isClosed())
      assert.are_not.equal(open, tostring(object))
      raises("closed", function()
        use(kind)
      end)
    end)
  end

  it("closes as a to-be-closed variable", function()
    local leave = helper.load "local object <close> = ..."
    if not leave then
      helper.skip "this Lua has no to-be-closed variables"
    end
    local objects = family(helper.freshContext())
    for _, kind in ipairs { "binding", "view", "kernel", "buffer", "context" } do
      assert.is_false(objects[kind]:isClosed())
      leave(objects[kind])
      assert.is_true(objects[kind]:isClosed())
    end
  end)

  it("has read-only fields", function()
    local objects = family(helper.context())
    for kind, object in pairs(objects) do
      for _, field in ipairs { "count", "name", "close", "mine" } do
        assert.has_error(function()
          object[field] = 7
        end, nil, kind .. "." .. field)
      end
    end
    assert.equal(4, objects.buffer.count)
    assert.equal(2, objects.binding.count)
  end)

  it("tells what it is", function()
    local ctx = helper.context()
    helper.contains(tostring(ctx:zeros("i16", { 37, 41 })), "i16", "37", "41")
    helper.contains(tostring(ctx:kernel("out f32 y", "y = 1.0;", { name = "ones" })), "ones")
  end)
end)

describe("a borrower", function()
  local ctx
  before_each(function()
    ctx = helper.context()
  end)

  it("is counted by its direct parent until it closes", function()
    local buffer = ctx:zeros("f32", 8)
    assert.equal(0, buffer:borrowers())
    local left, right = buffer:slice(0, 0, 4), buffer:slice(0, 4, 4)
    local inner = left:slice(0, 1, 2)
    assert.same({ 2, 1, 0 }, { buffer:borrowers(), left:borrowers(), inner:borrowers() })
    right:close()
    right:close()
    assert.equal(1, buffer:borrowers())
    inner:close()
    assert.same({ 1, 0 }, { buffer:borrowers(), left:borrowers() })
  end)

  it("gives its borrow back when it is collected", function()
    local buffer = ctx:zeros("f32", 8)
    local held = { buffer:slice(0, 1):slice(0, 1), buffer:transpose() }
    helper.collect()
    assert.equal(#held, buffer:borrowers())
    held[1], held[2] = nil, nil
    helper.collect()
    assert.equal(0, buffer:borrowers())
  end)

  it("is counted by its context", function()
    local own = helper.freshContext()
    local before = own:borrowers()
    local buffer, kernel = own:empty("f32", 1), generated.add(own)
    assert.equal(before + 2, own:borrowers())
    buffer:close()
    kernel:close()
    assert.equal(before, own:borrowers())
  end)

  it("is counted by a binding's kernel and attached buffers", function()
    local kernel = generated.add(ctx)
    local first, second, target = ctx:zeros("u32", 2), ctx:zeros("u32", 2), ctx:zeros("u32", 2)
    local binding = generated.bind(kernel, first, target)
    local function counts()
      return { kernel:borrowers(), first:borrowers(), second:borrowers(), target:borrowers() }
    end
    assert.same({ 1, 1, 0, 1 }, counts())
    binding:setRead(0, second, true)
    assert.same({ 1, 0, 1, 1 }, counts())
    binding:close()
    assert.same({ 0, 0, 0, 0 }, counts())
  end)

  it("keeps the buffer and context that it came from alive", function()
    local view = require("gpu").open():buffer("i32", { 1, 2, 3, 4, 5 }):slice(0, 1):slice(0, 1, 2)
    helper.collect()
    assert.same({ 3, 4 }, view:toTable())
    view.context:close()
  end)

  it("keeps a binding's kernel and buffers alive", function()
    local target = ctx:zeros("u32", 2)
    local binding = generated.bind(generated.add(ctx), ctx:buffer("u32", { 1, 2 }), target)
    helper.collect()
    ctx:buffer("u32", { 9, 9 })
    binding:dispatchWords { 10 }
    assert.same({ 11, 12 }, target:toTable())
  end)

  it("ends with its buffer, and says so", function()
    local buffer = ctx:zeros("f32", 8)
    local inner = buffer:slice(0, 1):slice(0, 1)
    buffer:close()
    assert.is_true(inner:isClosed())
    local message = raises("closed", function()
      inner:fill(1)
    end)
    helper.contains(message:lower(), "buffer")
    assert.not_matches("context", message:lower())
  end)

  it("ends with its context, and says so", function()
    local objects, use = family(helper.freshContext())
    objects.context:close()
    for kind, object in pairs(objects) do
      assert.is_true(object:isClosed(), kind)
      local message = raises("closed", function()
        use(kind)
      end)
      helper.contains(message:lower(), "context")
      object:close()
    end
  end)

  it("ends with its kernel, and says so", function()
    local objects, use = family(ctx)
    objects.kernel:close()
    assert.is_true(objects.binding:isClosed())
    local message = raises("closed", function()
      use "binding"
    end)
    helper.contains(message:lower(), "kernel")
    assert.equal(0, objects.view:borrowers())
  end)

  it("leaves its parent and its siblings open when it closes", function()
    local objects = family(ctx)
    local sibling, child = objects.buffer:slice(0, 2), objects.view:transpose()
    objects.binding:close()
    assert.same({ 2, 3 }, objects.view:toTable())
    assert.is_false(objects.kernel:isClosed())
    objects.view:close()
    assert.is_true(child:isClosed())
    assert.same({ 3, 4 }, sibling:toTable())
    assert.same({ 1, 2, 3, 4 }, objects.buffer:toTable())
  end)

  it("that is a binding outlives a closed buffer, until the slot is set anew", function()
    local source, target = ctx:buffer("u32", { 1, 2 }), ctx:zeros("u32", 2)
    local binding = generated.bind(generated.add(ctx), source:slice(0, 0), target)
    source:close()
    assert.is_false(binding:isClosed())
    raises("closed", function()
      binding:dispatchWords { 1 }
    end)
    assert.same({ 0, 0 }, target:toTable())
    binding:setRead(0, ctx:buffer("u32", { 5, 6 }), true)
    binding:dispatchWords { 1 }
    assert.same({ 6, 7 }, target:toTable())
  end)

  it("ends at the far end of a long chain of views", function()
    local root = ctx:buffer("i32", { 7 })
    local view = root
    for _ = 1, 100000 do
      view = view:transpose()
    end
    assert.equal(7, view:item())
    root:close()
    assert.is_true(view:isClosed())
  end)
end)

describe("closing", function()
  it("does not raise a fault that is waiting", function()
    local ctx = helper.freshContext()
    local x, kernel = ctx:zeros("u32", 1), ctx:kernel("out u32 t[]", "t(5) = 1u;")
    kernel:launch(1, x)
    for _, object in ipairs { x, kernel, ctx } do
      object:close()
      assert.is_true(object:isClosed())
    end
  end)

  it("works in every order, by hand or by the collector #slow", function()
    -- A process of its own has a small heap, so that its many collections are quick.
    local spirv = helper.writeFile(helper.folder() .. "/add.spv", generated.addArtifacts().spirv)
    local source = [[
      local gpu = require "gpu"
      local artifacts = { spirv = io.open(os.getenv "SPIRV", "rb"):read "*a", entrypoint = "main" }
      local KINDS = { "context", "buffer", "view", "kernel", "binding" }
      local OWNERS = {
        context = {}, buffer = { "context" }, view = { "context", "buffer" },
        kernel = { "context" }, binding = { "context", "kernel" },
      }

      local function make(objects, busy)
        objects.context = gpu.open()
        objects.buffer = objects.context:buffer("u32", { 1, 2, 3, 4 })
        objects.view = objects.buffer:slice(0, 2, 2)
        objects.kernel = objects.context:compileGenerated(artifacts, 1, 1, 24, 128)
        objects.binding = objects.context:bindKernel(objects.kernel, 2)
        objects.binding:setRead(0, objects.view, true)
        objects.binding:setWrite(0, objects.context:empty("u32", 2), true)
        if busy then objects.binding:dispatchWords { 1 } end
      end

      local function check(objects, closed)
        for kind, object in pairs(objects) do
          local ended = closed[kind] or false
          for _, owner in ipairs(OWNERS[kind]) do ended = ended or closed[owner] or false end
          assert(object:isClosed() == ended, kind)
          if kind == "buffer" or kind == "view" then
            local ok, result = pcall(object.item, object, object == objects.view and 1 or 3)
            assert(ended and gpu.errorCode(result) == "closed" or ok and result == 4, result)
          end
        end
      end

      local left = setmetatable({}, { __mode = "k" })
      for order = 0, 119 do
        local objects, closed, kinds, digits = {}, {}, {}, order
        make(objects, order % 7 == 0)
        for place, kind in ipairs(KINDS) do kinds[place], left[objects[kind] ] = kind, true end
        for size = 5, 1, -1 do
          local kind = table.remove(kinds, digits % size + 1)
          digits = math.floor(digits / size)
          -- The bits of a number that is unrelated to the order choose how each one ends.
          if math.floor(order * 11 % 32 / 2 ^ (size - 1)) % 2 == 0 then
            objects[kind]:close()
            closed[kind] = true
          else
            objects[kind] = nil
            collectgarbage()
            collectgarbage()
          end
          check(objects, closed)
        end
      end
      for _ = 1, 6 do collectgarbage() end
      print(next(left) and "leaked" or "clean")
    ]]
    -- A trace would keep the objects that it was compiled for.
    local output =
      helper.output("if jit then jit.off() end " .. source, { env = { SPIRV = spirv } })
    assert.equal("clean\n", output)
  end)
end)
