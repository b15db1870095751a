local helper = require "spec.support.helper"
local support = require "spec.hosts.support"

-- Plays the example as it is, and watches the pictures that it shows.
local WATCHER = [[
  require "game"
  function love.errorhandler(message) print(debug.traceback(message)) os.exit(1) end

  local frames, pictures, latest = 0, 0, nil
  local Image = getmetatable(love.graphics.newImage(love.image.newImageData(1, 1)))
  local replacePixels, draw = Image.replacePixels, love.draw
  function Image.replacePixels(image, pixels)
    local bytes = pixels:getString()
    assert(bytes ~= latest, "the picture stands still")
    pictures, latest = pictures + 1, bytes
    replacePixels(image, pixels)
  end

  function love.draw()
    draw()
    frames = frames + 1
    if pictures == 5 then
      love.graphics.captureScreenshot(function(screen)
        assert(screen:getString() == latest, "the window shows something else")
        local lit = 0
        screen:mapPixel(function(_, _, red, green, blue)
          lit = lit + (red + green + blue > 0.8 and 1 or 0)
          return 0, 0, 0, 0
        end)
        print(("%d frames, %d lit"):format(frames, lit))
        love.event.quit()
      end)
    end
  end
]]

-- One step of every particle against every other, with no hash.
local function stepByAllPairs(life, particles, size)
  local moved = {}
  for place, p in ipairs(particles) do
    local push, pull, crowd = { 0, 0 }, { 0, 0 }, 0
    for _, other in ipairs(particles) do
      local apart = {}
      for axis = 1, 2 do
        local half = size[axis] / 2
        apart[axis] = ((other.position[axis] - p.position[axis] + half) % size[axis] - half)
          / life.REACH
      end
      local far = math.sqrt(apart[1] ^ 2 + apart[2] ^ 2)
      if far > 0 and far < 1 then
        local rise = math.max(0, 1 - math.abs(2 * far - 1.3) / 0.7)
        local attraction = life.ATTRACTION[p.kind + 1][other.kind + 1]
        for axis = 1, 2 do
          push[axis] = push[axis] + apart[axis] / far * math.min(0, far / 0.3 - 1)
          pull[axis] = pull[axis] + apart[axis] / far * rise * attraction
        end
        crowd = crowd + 1 - far
      end
    end
    moved[place] = 0
    for axis = 1, 2 do
      local speed = 0.15 * push[axis] + 0.1 * pull[axis] / (1 + crowd * crowd / 2500)
      moved[place] = moved[place] + axis * speed
    end
  end
  table.sort(moved)
  return moved
end

describe("LÖVE", function()
  it("shows the simulation in a window, and draws frames while a step runs", function()
    local game = helper.folder()
    support.run({}, "cp examples/love/* %s && cd %s && mv main.lua game.lua", game, game)
    helper.writeFile(game .. "/main.lua", WATCHER)
    local output = support.run(
      support.SLOW_DEVICE,
      "XDG_DATA_HOME=%s xvfb-run -a -s '-screen 0 1024x600x24' love %s",
      game,
      game
    )
    local frames, lit = output:match "(%d+) frames, (%d+) lit"
    -- An update that waited would show a new picture in every frame but the first.
    assert(tonumber(frames) > 6, output)
    assert(tonumber(lit) > 8000 and tonumber(lit) < 960 * 480 / 2, output)
  end)

  it("has a spatial hash that finds the same neighbours as all pairs do", function()
    local life, size = dofile "examples/love/life.lua", { 200, 120 }
    local world = life.new(helper.context(), { width = size[1], height = size[2], count = 500 })
    local expected = stepByAllPairs(life, world.particles:toTable(), size)
    world.step:replay()
    -- A step changes the particles' order, so each is known by a number made from its velocity.
    local actual = {}
    for place, p in ipairs(world.particles:toTable()) do
      actual[place] = p.velocity[1] + 2 * p.velocity[2]
    end
    table.sort(actual)
    helper.near(expected, actual, 1e-4)
  end)
end)
