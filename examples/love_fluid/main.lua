-- A fluid in LÖVE: `love examples/love_fluid`. Move the mouse to stir ink into it.
-- No frame waits for the device: until the next picture has arrived, the last one is drawn again.
local fluid = require "fluid"
local gpu = require "gpu"

local water, pixels, image, arriving, lastX, lastY
local hue = 0

function love.load()
  local width, height = love.graphics.getDimensions()
  water = fluid.new(gpu.open(), { width = width, height = height, rounds = 40 })
  pixels = love.image.newImageData(width, height)
  image = love.graphics.newImage(pixels)
end

local function stir()
  local x, y = love.mouse.getPosition()
  local dx, dy = x - (lastX or x), y - (lastY or y)
  local amount, colour = math.min(math.sqrt(dx * dx + dy * dy) / 12, 1), {}
  lastX, lastY, hue = x, y, hue + 0.05 * amount
  for channel = 1, 3 do
    colour[channel] = amount * (0.5 + 0.5 * math.cos(hue + channel * 2 * math.pi / 3)) ^ 3
  end
  water.brush:write { { at = { x, y }, moved = { dx, dy }, colour = colour } }
end

function love.update()
  if arriving then
    if not arriving:ready() then
      return
    end
    arriving:close()
    image:replacePixels(pixels)
  end
  stir()
  water.step:replay()
  arriving = water.picture:readAsync(pixels:getFFIPointer(), water.picture.count)
end

function love.draw()
  love.graphics.draw(image)
end
