function love.conf(settings)
  settings.version = "11.4"
  settings.window.title = "Fluid"
  settings.window.width, settings.window.height = 960, 480
  settings.modules.audio = false
end
