local helper = require "spec.support.helper"
local support = require "spec.hosts.support"

local function edit(text, script)
  local folder = helper.folder()
  return support.run(
    { XDG_CACHE_HOME = folder },
    "nvim --headless -u NONE -i NONE -n %s -c 'luafile examples/neovim/bytes.lua' -S %s +cquit",
    helper.writeFile(folder .. "/text", text),
    helper.writeFile(folder .. "/script.lua", script)
  )
end

describe("Neovim", function()
  it("gets a command's result from its event loop, after the command has returned", function()
    local output = edit(
      ("mississippi\n"):rep(20000) .. "i\t",
      [[
        local shown
        vim.notify = function(message) shown = message end
        vim.cmd "Bytes"
        assert(shown == nil)
        vim.api.nvim_buf_set_lines(0, 0, -1, true, { "edited meanwhile" })
        assert(vim.wait(60000, function() return shown end, 5))
        io.write(shown)
        vim.cmd "quit!"
      ]]
    )
    assert.equal("'i' 80001, 's' 80000, 'p' 40000, 'm' 20000, '^I' 1", output)
  end)

  it("quits with work queued", function()
    assert.equal("", edit("", 'vim.cmd "Bytes" vim.cmd "Bytes" vim.cmd "quit"'))
  end)
end)
