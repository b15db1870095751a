-- This process as the system sees it: its files, its children and, from Linux's /proc, its memory.
local host = {}

---@param path string
---@return string? text
---@return string? problem
function host.read(path)
  local file, problem = io.open(path, "rb")
  if not file then
    return nil, problem
  end
  local text = file:read "*a"
  file:close()
  return text
end

---@param path string
---@param text string
---@param times? integer
function host.write(path, text, times)
  local file = assert(io.open(path, "wb"))
  for _ = 1, times or 1 do
    assert(file:write(text))
  end
  assert(file:close())
end

---@param words string[] a program and its arguments
---@return string output with its error messages
---@return integer status 127 if there is no such program
function host.run(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  -- LuaJIT's pipes do not tell the exit status.
  local pipe = assert(io.popen(table.concat(quoted, " ") .. ' 2>&1; echo " $?"'))
  local output, status = pipe:read("*a"):match "^(.*) (%d+)\n$"
  pipe:close()
  return output, math.floor(assert(tonumber(status)))
end

---@param field string
---@return number bytes
local function statusBytes(field)
  return assert(host.read "/proc/self/status"):match(field .. ":%s*(%d+) kB") * 1024
end

---The heap, and memory mapped from a driver, which the resident size may leave out.
---@return number bytes
function host.memory()
  local bytes = statusBytes "RssAnon"
  for line in io.lines "/proc/self/maps" do
    local first, last = line:match "^(%x+)%-(%x+) ...s .* /dev/"
    if first then
      bytes = bytes + tonumber("0x" .. last) - tonumber("0x" .. first)
    end
  end
  return bytes
end

---@param work function
---@return number bytes how far the resident size rose at any moment of it
function host.peakGrowth(work)
  host.write("/proc/self/clear_refs", "5")
  local before = statusBytes "VmHWM"
  work()
  return statusBytes "VmHWM" - before
end

return host
