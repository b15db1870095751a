-- The options of a new stream.
local check = require "gpu.check"
local core = require "gpu.core"

local stream = {}

local OPTIONS = { ordered = "boolean" }

---@param ctx gpu.Context
---@param options { ordered: boolean? }?
---@return gpu.Stream
function stream.stream(ctx, options, ...)
  check.noFurther("stream", ...)
  return core.newStream(ctx, check.options(options, OPTIONS, "ctx:stream").ordered ~= false)
end

return stream
