-- Installed beside the folder gpu, for search paths that lack ?/init.lua.
return require "gpu.init"
