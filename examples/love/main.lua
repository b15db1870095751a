-- Particle life in LÖVE: `love examples/love`. Hold the mouse button to stir.
-- No frame waits for the device: until the next picture has arrived, the last one is drawn again.
local gpu = require "gpu"
local life = require "life"

local world, pixels, image, arriving

function love.load()
  local width, height = love.graphics.getDimensions()
  -- Kernels compile here, as the graph is recorded, and never during a frame.
  world = life.new(gpu.open(), { width = width, height = height, count = 8000 })
  pixels = love.image.newImageData(width, height)
  image = love.graphics.newImage(pixels)
end

function love.update()
  if arriving then
    if not arriving:ready() then
      return
    end
    arriving:close()
    image:replacePixels(pixels)
  end
  local x, y = love.mouse.getPosition()
  world.pointer:write { x, y, love.mouse.isDown(1) and 1 or 0 }
  world.step:replay()
  arriving = world.picture:readAsync(pixels:getFFIPointer(), world.picture.count)
end

function love.draw()
  love.graphics.draw(image)
end
