local helper = require "spec.support.helper"

describe("the build", function()
  -- Runs make by itself in a copy of the sources, whatever make is running these specs.
  local function checkout()
    local folder = helper.folder()
    helper.shell("cp -R Makefile csrc tools lua shaders " .. helper.quote(folder))
    return folder,
      function(arguments)
        local command = ("make -C %s BUILD=out %s"):format(helper.quote(folder), arguments)
        return helper.shell(command, { env = { MAKEFLAGS = false, SANITIZE = false } })
      end
  end

  it("exports nothing but each module's entry", function()
    for _, name in ipairs { "core", "compiler", "formats" } do
      local path = helper.quote(("%s/gpu/%s.so"):format(helper.build, name))
      local symbols = helper.shell("nm -D --defined-only --format=just-symbols " .. path)
      assert.equal("luaopen_gpu_" .. name .. "\n", symbols)
    end
  end)

  it("embeds every shader that it does not compile", function()
    local expected = {}
    for path in helper.shell("find shaders -type f"):gmatch "shaders/([^\n]+)" do
      if not path:find "^runtime/[^/]*%.comp$" then
        expected[path] = helper.readFile("shaders/" .. path)
      end
    end
    assert.same(expected, (require "gpu.glsl"))
  end)

  it("names what is missing #slow", function()
    local _, make = checkout()
    for setting, named in pairs {
      ["CC=no-such-cc"] = "a C compiler, no-such-cc",
      ["LUA=no-such-lua"] = "the interpreter no-such-lua",
      ["LUA_INCDIR=/nonexistent"] = "the headers of ",
      ["FORMATS_LIBS=-lm"] = "libjson-c-dev",
      ["COMPILER_LIBS=-lm"] = "libshaderc-dev",
    } do
      local output, status = make(setting)
      assert.not_equal(0, status)
      helper.contains(output, "gpu: the build needs:", named)
    end
  end)

  it("refuses a dependency that runs the wrong way", function()
    local folder, make = checkout()
    local wrongs = {
      ["csrc/base/up.c"] = { '#include "runtime/buffer.h"', "include runtime/buffer.h" },
      ["csrc/runtime/call.c"] = { "#include <unistd.h>", "include unistd.h" },
      ["csrc/runtime/far.c"] = { '#include "vulkan/functions.h"', "see vulkan/vulkan.h" },
      ["csrc/os/raise.c"] = { "#include <lua.h>", "see lua.h" },
      ["lua/gpu/kernel/up.lua"] = { 'require "gpu.array.fuse"', "require gpu.array.fuse" },
    }
    for path, wrong in pairs(wrongs) do
      helper.writeFile(folder .. "/" .. path, wrong[1])
    end
    local output, status = make "lint-layers"
    assert.not_equal(0, status)
    for path, wrong in pairs(wrongs) do
      helper.contains(output, path .. ": may not " .. wrong[2])
    end
  end)

  it("changes the compiler's identity with the compiler's sources alone #slow", function()
    if select(2, helper.shell "pkg-config --exists SPIRV-Tools") ~= 0 then
      helper.skip "this machine runs a build from elsewhere, and cannot make one"
    end
    local folder, make = checkout()
    local function identity()
      local output, status = make "out/gpu/build.lua"
      assert.equal(0, status, output)
      return dofile(folder .. "/out/gpu/build.lua").compiler
    end
    local first = identity()
    helper.writeFile(folder .. "/csrc/base/added.h", "// added\n")
    assert.equal(first, identity())
    helper.writeFile(folder .. "/csrc/compiler/added.h", "// added\n")
    assert.not_equal(first, identity())
  end)
end)
