-- Draws a run's ratios to CUB as an SVG bar chart: luajit bench/chart.lua RUN.json > CHART.svg
local report = require "bench.harness.report"

local WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 720, 110, 60, 64, 13, 10
local COLOURS = { "#9ecae1", "#2171b5" }
local SIZES = { "2^24", "2^28" }

local run = report.load(assert(arg[1], "usage: luajit bench/chart.lua RUN.json > CHART.svg"))

local works, ratios, greatest = {}, {}, 1
for _, suite in ipairs(run.suites) do
  for _, figure in ipairs(suite.figures) do
    local work, size = figure.name:match "^([^/]+)/([^/]+)$"
    local ratio = report.ratio(figure)
    if figure.peer == "CUB" and ratio and (size == SIZES[1] or size == SIZES[2]) then
      if not ratios[work] then
        works[#works + 1], ratios[work] = work, {}
      end
      ratios[work][size], greatest = ratio, math.max(greatest, ratio)
    end
  end
end
assert(#works > 0, "the run has no ratios to CUB at full size")

local unit = (WIDTH - LEFT - RIGHT) / greatest
local bottom = TOP + #works * (#SIZES * BAR + GAP)

---@param x number
---@param y number
---@param content string
---@param attributes? string
local function text(x, y, content, attributes)
  local escaped = content:gsub("&", "&amp;"):gsub("<", "&lt;")
  print(('<text x="%.1f" y="%.1f" %s>%s</text>'):format(x, y, attributes or "", escaped))
end

---@param x number
---@param y number
---@param width number
---@param height number
---@param colour string
local function box(x, y, width, height, colour)
  local shape = '<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>'
  print(shape:format(x, y, width, height, colour))
end

local OPENING = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" %s>'
print(OPENING:format(WIDTH, bottom + 24, 'font-family="sans-serif" font-size="12" fill="#222"'))
box(0, 0, WIDTH, bottom + 24, "#fff")
text(
  LEFT,
  24,
  ("CUB's time over ours on %s; longer is faster"):format(run.device),
  'font-size="15"'
)
for index, size in ipairs(SIZES) do
  local x = LEFT + (index - 1) * 130
  box(x, 37, BAR, BAR, COLOURS[index])
  text(x + BAR + 5, 48, size .. " elements")
end
box(LEFT + unit, TOP - 6, 1, bottom - TOP + 6, "#888")
text(LEFT + unit, bottom + 14, "CUB", 'text-anchor="middle"')
for row, work in ipairs(works) do
  local top = TOP + (row - 1) * (#SIZES * BAR + GAP)
  text(LEFT - 8, top + BAR + 4, work, 'text-anchor="end"')
  for index, size in ipairs(SIZES) do
    local ratio, y = ratios[work][size], top + (index - 1) * BAR
    if ratio then
      box(LEFT, y, ratio * unit, BAR - 1, COLOURS[index])
      text(LEFT + math.max(ratio, 1) * unit + 5, y + BAR - 3, ("%.2f"):format(ratio))
    end
  end
end
print "</svg>"
