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
        local lit, sumX, sumY = 0, 0, 0
        screen:mapPixel(function(x, y, red, green, blue)
          if red + green + blue > 0.8 then
            lit, sumX, sumY = lit + 1, sumX + x, sumY + y
          end
          return 0, 0, 0, 0
        end)
        print(("%d frames, %d lit about %d %d"):format(frames, lit, sumX / lit, sumY / lit))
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

-- Gives the number of frames, and the number of lit pixels and their mean position.
local function play(example, prelude)
  local game = helper.folder()
  support.run({}, "cp %s/* %s && cd %s && mv main.lua game.lua", example, game, game)
  helper.writeFile(game .. "/main.lua", (prelude or "") .. WATCHER)
  local output = support.run(
    support.SLOW_DEVICE,
    "XDG_DATA_HOME=%s xvfb-run -a -s '-screen 0 1024x600x24' love %s",
    game,
    game
  )
  local frames, lit, x, y = output:match "(%d+) frames, (%d+) lit about (%d+) (%d+)"
  assert(frames, output)
  return tonumber(frames), tonumber(lit), tonumber(x), tonumber(y)
end

-- What leaves each cell of a staggered grid within walls, as a root of the sum of squares.
local function divergence(flow)
  local total = 0
  for row, cells in ipairs(flow) do
    for column, own in ipairs(cells) do
      local left, above = cells[column - 1], flow[row - 1] and flow[row - 1][column]
      total = total + (own[1] - (left and left[1] or 0) + own[2] - (above and above[2] or 0)) ^ 2
    end
  end
  return math.sqrt(total)
end

-- The mean column of the red ink.
local function centre(ink)
  local moment, mass = 0, 0
  for _, pixels in ipairs(ink:toTable()) do
    for column, colour in ipairs(pixels) do
      moment, mass = moment + (column - 1) * colour[1], mass + colour[1]
    end
  end
  return moment / mass
end

describe("the fluid for LÖVE", function()
  it("shows ink where the mouse has moved", function()
    local mouse = "local x = 600 function love.mouse.getPosition() x = x + 12 return x, 100 end\n"
    local _, lit, x, y = play("examples/love_fluid", mouse)
    assert(lit > 300 and lit < 5000, lit)
    assert(x > 612 and x < 680 and math.abs(y - 100) < 3, x .. ", " .. y)
  end)

  it("is made incompressible by its pressure, and carries ink along a stroke", function()
    local fluid = dofile "examples/love_fluid/fluid.lua"
    local water = fluid.new(helper.context(), { width = 132, height = 92, rounds = 200 })
    water.brush:write { { at = { 50, 46 }, moved = { 20, 0 }, colour = { 1, 0, 0 } } }
    water.step:replay()
    local before, after = divergence(water.moved:toTable()), divergence(water.flow:toTable())
    assert(before > 1 and after < before / 2, before .. " to " .. after)

    local start = centre(water.ink)
    water.brush:write { {} }
    for _ = 1, 10 do
      water.step:replay()
    end
    assert(divergence(water.flow:toTable()) < before / 50)
    assert(centre(water.ink) > start + 5)
  end)
end)

describe("LÖVE", function()
  it("shows the simulation in a window, and draws frames while a step runs", function()
    local frames, lit = play "examples/love"
    -- An update that waited would show a new picture in every frame but the first.
    assert(frames > 6, frames)
    assert(lit > 8000 and lit < 960 * 480 / 2, lit)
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
