-- Profiles: device times as a table, as text and as a trace for Perfetto.
local check = require "gpu.check"
local core = require "gpu.core"
local files = require "gpu.files"
local json = require "gpu.json"

local profile = {}

---@class gpu.Span
---@field name string
---@field start number seconds from the first span's start
---@field seconds number

---@class gpu.Profile
---@field seconds number from the first span's start to the last one's end
---@field spans gpu.Span[] in the order in which their work was queued
local Profile = {}

local META = { __index = Profile }

---A row for each name, the slowest first.
---@param self gpu.Profile
---@return string
function META.__tostring(self)
  local rows, byName, busy = {}, {}, 0
  for _, span in ipairs(self.spans) do
    local row = byName[span.name] or { name = span.name, calls = 0, seconds = 0, place = #rows + 1 }
    byName[span.name], rows[row.place] = row, row
    row.calls, row.seconds, busy = row.calls + 1, row.seconds + span.seconds, busy + span.seconds
  end
  table.sort(rows, function(a, b)
    return a.seconds > b.seconds or a.seconds == b.seconds and a.place < b.place
  end)
  local lines = { ("%-28s %8s %12s %12s %6s"):format("name", "calls", "total ms", "mean us", "%") }
  for _, row in ipairs(rows) do
    local name, share = row.name:gsub("%c", " "), busy > 0 and 100 * row.seconds / busy or 0
    local times = ("%12.3f %12.3f"):format(row.seconds * 1e3, row.seconds * 1e6 / row.calls)
    lines[#lines + 1] = name
      .. (" "):rep(28 - #name)
      .. (" %8d %s %6.1f"):format(row.calls, times, share)
  end
  lines[#lines + 1] = ("%-28s %8d %12.3f"):format("start to end", #self.spans, self.seconds * 1e3)
  return table.concat(lines, "\n")
end

---Writes the spans in the Trace Event Format. Those that overlap go on separate tracks.
---@param path string
function Profile:save(path, ...)
  check.noFurther("save", ...)
  if getmetatable(self) ~= META then
    check.refuse("self", "a profile", self)
  end
  files.replace(path, function(write)
    local EVENT, trackEnds = '%s\n{"name":%s,"ph":"X","pid":1,"tid":%d,"ts":%s,"dur":%s}', {}
    write '{"displayTimeUnit":"ns","traceEvents":['
    for place, span in ipairs(self.spans) do
      local track = 1
      while (trackEnds[track] or 0) > span.start do
        track = track + 1
      end
      trackEnds[track] = span.start + span.seconds - 1e-10
      local start, length = json.number(span.start * 1e6), json.number(span.seconds * 1e6)
      write(EVENT:format(place > 1 and "," or "", json.string(span.name), track, start, length))
    end
    write "\n]}\n"
  end)
end

---@param spans gpu.Span[]
---@return gpu.Profile
---@return any ...
local function finish(spans, ...)
  local origin, seconds = 0, 0
  for _, span in ipairs(spans) do
    origin = math.min(origin, span.start)
  end
  for _, span in ipairs(spans) do
    span.start = span.start - origin
    seconds = math.max(seconds, span.start + span.seconds)
  end
  return setmetatable({ seconds = seconds, spans = spans }, META), ...
end

---@param ctx gpu.Context
---@param fn function
---@return gpu.Profile
---@return any ...
function profile.profile(ctx, fn, ...)
  check.noFurther("profile", ...)
  return finish(core.profile(ctx, fn))
end

return profile
