-- This process as the system sees it: its files, its children and, on Linux, its memory and its
-- processors.
local ffi = require "ffi"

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

ffi.cdef [[
int sched_getaffinity(int process, size_t bytes, uint8_t *processors);
int sched_setaffinity(int process, size_t bytes, const uint8_t *processors);
]]

---@return table<integer, number> counts by processor
local function gpuInterrupts()
  local counts, processors = {}, {}
  for line in (host.read "/proc/interrupts" or ""):gmatch "[^\n]+" do
    for number in line:gmatch "CPU(%d+)" do
      processors[#processors + 1] = tonumber(number)
    end
    local nextCount = line:gsub("^.-:", ""):gmatch "%d+"
    for _, processor in ipairs(line:find "nvidia" and processors or {}) do
      counts[processor] = (counts[processor] or 0) + nextCount()
    end
  end
  return counts
end

---Keeps this process and its children off the processors that an NVIDIA GPU interrupts during
---`work`, unless it has no other.
---@param work function
function host.avoidInterrupts(work)
  local before, allowed = gpuInterrupts(), ffi.new "uint8_t[1024]"
  work()
  assert(ffi.C.sched_getaffinity(0, ffi.sizeof(allowed), allowed) == 0)
  for processor, count in pairs(gpuInterrupts()) do
    if count > (before[processor] or 0) then
      local byte = math.floor(processor / 8)
      allowed[byte] = bit.band(allowed[byte], bit.bnot(2 ^ (processor % 8)))
    end
  end
  ffi.C.sched_setaffinity(0, ffi.sizeof(allowed), allowed)
end

return host
