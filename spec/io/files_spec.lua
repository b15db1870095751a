local files = require "gpu.files"
local helper = require "spec.support.helper"

describe("replacing a file", function()
  local folder, path
  before_each(function()
    folder = helper.folder()
    path = helper.writeFile(folder .. "/é.bin", "old")
  end)

  local function listing()
    return (helper.shell("ls -A " .. helper.quote(folder)))
  end

  it("shows the old bytes until all the new ones are there", function()
    files.replace(path, function(write)
      write(("a\0"):rep(100000))
      assert.equal("old", helper.readFile(path))
      write "b"
    end)
    assert.equal(("a\0"):rep(100000) .. "b", files.read(path))
    assert.equal(1, select(2, listing():gsub("\n", "")))
  end)

  it("leaves no trace when the writer raises", function()
    local before, kept = listing(), nil
    local ok, problem = pcall(files.replace, path, function(write)
      kept = write
      write "new"
      error("stop", 0)
    end)
    assert.same({ false, "stop" }, { ok, problem })
    helper.raises("io", function()
      kept "late"
    end, path)
    assert.equal("old", helper.readFile(path))
    assert.equal(before, listing())
  end)

  it("follows a link and keeps permissions", function()
    helper.shell(
      ("chmod 600 %s; ln -s é.bin %s/link"):format(helper.quote(path), helper.quote(folder))
    )
    files.replace(folder .. "/link", function(write)
      write "new"
    end)
    assert.equal("new", helper.readFile(path))
    helper.contains(helper.shell("ls -l " .. helper.quote(path)), "-rw-------")
  end)

  it("never takes a path for the part before a NUL", function()
    helper.raises("io|argument", function()
      files.replace(path .. "\0.new", error)
    end)
    helper.raises("io|argument", function()
      files.read(path .. "\0.new", 100)
    end)
    assert.equal("old", helper.readFile(path))
  end)

  it("names a path that cannot be written, or read within a limit", function()
    helper.shell("mkfifo " .. helper.quote(folder .. "/pipe"))
    for _, bad in ipairs { folder, folder .. "/missing/file", folder .. "/pipe" } do
      helper.raises("io", function()
        files.replace(bad, error)
      end, bad)
    end
    helper.raises("io", function()
      files.read(path, 2)
    end, path, "limit of 2")
  end)
end)
