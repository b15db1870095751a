-- What array/indexing.lua, plan.lua and fuse.lua still use in place of gpu.op.frame.
local function same(object)
  return object
end

return { hold = same, result = same, run = require("gpu.core").frame }
