-- What array/indexing.lua, plan.lua and fuse.lua still use in place of gpu.op.
local frame = require "gpu.op.frame"
local lengths = require "gpu.op.lengths"

local common = { shapeText = frame.shapeText, countedLike = lengths.like }

---@param node table
---@param key any
---@return table
function common.branch(node, key)
  local child = node[key or false] or {}
  node[key or false] = child
  return child
end

return common
