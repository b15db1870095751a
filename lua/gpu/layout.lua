-- Immutable layouts, in elements. They need no device.
require "gpu.check"

return require("gpu.core").layout
