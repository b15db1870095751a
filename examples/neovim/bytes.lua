-- A Neovim plugin: `:luafile examples/neovim/bytes.lua`, and then `:Bytes` shows the commonest
-- bytes of the buffer. A timer polls for the result, so the editor takes keys meanwhile.
local gpu = require "gpu"

local SHOWN = 5

---Calls `use` with the future's result, from the event loop.
local function whenReady(future, use)
  if future:ready() then
    use(future:wait())
    future:close()
  else
    vim.defer_fn(function()
      whenReady(future, use)
    end, 1)
  end
end

local function show(commonest)
  local parts = {}
  for _, entry in ipairs(commonest) do
    if entry.key > 0 then
      parts[#parts + 1] = ("'%s' %d"):format(vim.fn.strtrans(string.char(entry.value)), entry.key)
    end
  end
  vim.notify(table.concat(parts, ", "))
end

vim.api.nvim_create_user_command("Bytes", function()
  local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true))
  -- The shared context opens on first use, so the plugin adds nothing to the editor's start.
  local ctx = gpu.shared()
  local future = ctx:scope(function()
    local entries = ctx:empty(gpu.KeyValue, 256)
    ctx:buffer("u8", text):histogram(256, { out = entries:field "key" })
    entries:field("value"):write(ctx:arange("u32", 256))
    return entries:sort({ descending = true }):slice(0, 0, SHOWN):readAsync()
  end)
  vim.schedule(function()
    whenReady(future, show)
  end)
end, {})
