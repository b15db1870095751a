local helper = require "spec.support.helper"

-- Floats print with a ".0" from Lua 5.3 on, and tabs stand in a page as spaces.
local PRELUDE = [[
  local function plain(text) return (text:gsub("%.0%f[%D]", ""):gsub("%s+", " ")) end
  local function expect(wanted, ...)
    local words = {}
    for place = 1, select("#", ...) do words[place] = tostring((select(place, ...))) end
    if plain(table.concat(words, " ")) ~= plain(wanted) then
      error(("printed '%s', not '%s'"):format(table.concat(words, " "), wanted), 2)
    end
  end ]]

-- A page's examples as one program, in which each line keeps its number.
local function programOf(page)
  local lines, inside, blocks = {}, false, 0
  for line in page:gmatch "([^\n]*)\n" do
    local opens = line == "```lua"
    inside, blocks = opens or inside and line ~= "```", blocks + (opens and 1 or 0)
    local call, printed = line:match "^%s*print(%b())%s*%-%-> (.*)$"
    line = call and ("expect(%q, %s"):format(printed, call:sub(2)) or line
    lines[#lines + 1] = inside and not opens and line or ""
  end
  return blocks > 0 and PRELUDE:gsub("\n", " ") .. table.concat(lines, "\n")
end

describe("the page", function()
  for path in helper.shell("ls README.md docs/*.md"):gmatch "[^\n]+" do
    local page = helper.readFile(path)
    local program = programOf(page)
    if program then
      it(path .. " has examples that run, and print what it says #slow", function()
        if program:find 'require "ffi"' then
          helper.needFfi()
        end
        local folder = helper.folder()
        helper.writeFile(folder .. "/page.lua", program)
        local output, status = helper.shell(("cd %s && %s page.lua"):format(folder, helper.lua))
        assert.equal(0, status, output)
      end)
    end

    it(path .. " links only to files that exist", function()
      for target in page:gsub("```.-```", ""):gsub("`.-`", ""):gmatch "%]%(([^)#:]+)[)#]" do
        assert(io.open((path:match "^.*/" or "") .. target)):close()
      end
    end)
  end
end)
