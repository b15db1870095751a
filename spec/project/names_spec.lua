local helper = require "spec.support.helper"
local publicNames = require "spec.support.names"

-- The names that the annotations declare, as "Owner.name".
local function annotated()
  local declared, class = {}, nil
  for line in helper.shell("cat $(grep -L '^---@meta gpu' lua/gpu/meta/*.lua)"):gmatch "[^\n]+" do
    class = line:match "^%-%-%-@class gpu%.(%w+)" or line:match "^%-%-%-@class (gpu)$" or class
    local owner, name = line:match "^function (%w+)[.:](%w+)"
    if not owner then
      owner, name = line:match "^(%w+)%.(%w+) ="
    end
    name = name or line:match "^%-%-%-@field (%w+)"
    declared[name and (owner or class) .. "." .. name or ""] = true
  end
  return declared
end

describe("every public name", function()
  it("has an annotation", function()
    local declared, missing = annotated(), {}
    for _, public in ipairs(publicNames()) do
      local full = public[1] .. "." .. public[2]
      local inherited = declared["Object." .. public[2]]
        or declared["Strided." .. public[2]]
        or declared["Elementwise." .. public[2]]
      missing[#missing + 1] = not (declared[full] or inherited) and full or nil
    end
    assert.same({}, missing)
  end)

  it("has the annotation that its row gives, if it is elementwise", function()
    local written = helper.output 'dofile "tools/annotate.lua"'
    assert.equal(written, helper.readFile "lua/gpu/meta/elementwise.lua", "run `make format`")
  end)

  it("has an entry in the reference", function()
    local entries, missing = {}, {}
    for span in helper.readFile("docs/reference.md"):gsub("```.-```", ""):gmatch "`(.-)`" do
      for word in span:gmatch "%w+" do
        entries[word] = true
      end
    end
    for _, public in ipairs(publicNames()) do
      missing[#missing + 1] = not entries[public[2]] and table.concat(public, ".", 1, 2) or nil
    end
    assert.same({}, missing)
  end)
end)
