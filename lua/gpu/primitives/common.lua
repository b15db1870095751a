-- What array/indexing.lua, plan.lua and fuse.lua still use in place of gpu.op.
local common = {
  shapeText = require("gpu.op.frame").shapeText,
  countedLike = require("gpu.op.lengths").like,
}

---@param node table
---@param key any
---@return table
function common.branch(node, key)
  local child = node[key or false] or {}
  node[key or false] = child
  return child
end

return common
