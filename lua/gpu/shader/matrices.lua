-- Checks a shader's cooperative matrices against those that a device lists. A driver may crash on
-- any other, or compute nonsense.
local blocks = require "gpu.shader.blocks"
local check = require "gpu.check"
local core = require "gpu.core"

local matrices = {}

local SUBGROUP_SCOPE = 3

-- The parts that a matrix can play in a product, by its use, and the sizes of each part.
local PARTS = { [0] = { "left" }, { "right" }, { "addend", "result" } }
local SIZES = {
  left = { "rows", "depth" },
  right = { "depth", "columns" },
  addend = { "rows", "columns" },
  result = { "rows", "columns" },
}

---A product's own operands say whether its integers are signed, so types need not agree on that.
---@param view gpu.shader.View
---@param fragment gpu.shader.Node
---@param listed gpu.core.MatrixProduct
---@param part string
---@return boolean
local function plays(view, fragment, listed, part)
  local element, operands = blocks.scalar(view.nodes[fragment.element]), fragment.operands
  return element.name:gsub("^u", "i") == listed[part]:gsub("^u", "i")
    and view.evaluate(operands[1]) == SUBGROUP_SCOPE
    and view.evaluate(operands[2]) == listed[SIZES[part][1]]
    and view.evaluate(operands[3]) == listed[SIZES[part][2]]
end

---@param view gpu.shader.View
---@param fragment gpu.shader.Node
---@param listed gpu.core.MatrixProduct
---@return boolean
local function holdsMatrix(view, fragment, listed)
  for _, part in ipairs(PARTS[view.evaluate(fragment.operands[4])] or {}) do
    if plays(view, fragment, listed, part) then
      return true
    end
  end
  return false
end

---@param view gpu.shader.View
---@param product gpu.shader.Node
---@param listed gpu.core.MatrixProduct
---@return boolean
local function isProduct(view, product, listed)
  for part in pairs(SIZES) do
    if not plays(view, view.nodes[product[part]], listed, part) then
      return false
    end
  end
  return true
end

---@param ctx gpu.Context
---@param view gpu.shader.View
---@param node gpu.shader.Node
---@param matches fun(view: gpu.shader.View, node: gpu.shader.Node, listed: table): boolean
local function checkListed(ctx, view, node, matches)
  local offers = {}
  for _, listed in ipairs(core.traits(ctx).matrixProducts) do
    if matches(view, node, listed) then
      return
    end
    local sizes = ("%dx%dx%d"):format(listed.rows, listed.columns, listed.depth)
    offers[("%s of %s * %s + %s"):format(sizes, listed.left, listed.right, listed.addend)] = true
  end
  local message = "%s uses cooperative matrices that this device lacks; for a subgroup it has %s"
  local list = next(offers) and table.concat(check.sortedKeys(offers), ", ") or "none"
  check.fail("unsupported", message, view.name, list)
end

---Vulkan runs cooperative matrices only in full subgroups.
---@param ctx gpu.Context
---@param view gpu.shader.View
---@param threads integer[]
---@return integer? subgroupSize that the pipeline must ask for, if the shader has any
function matrices.check(ctx, view, threads)
  if #view.lists.fragment == 0 then
    return nil
  end
  for _, fragment in ipairs(view.lists.fragment) do
    checkListed(ctx, view, fragment, holdsMatrix)
  end
  for _, product in ipairs(view.lists.product) do
    checkListed(ctx, view, product, isProduct)
  end
  local lanes = ctx:info().subgroupSize
  if threads[1] % lanes ~= 0 then
    local message = "%s uses cooperative matrices, so its workgroup's width must be a multiple of "
      .. "the subgroup size %d, got %d"
    check.fail("unsupported", message, view.name, lanes, threads[1])
  end
  return lanes
end

return matrices
