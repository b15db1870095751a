-- Solutions, inverses and determinants, by LU with partial pivoting. Every view is a batch of rank 3.
local blocks = require "gpu.primitives.linalg.blocks"
local kernels = require "gpu.primitives.linalg.kernels"
local matmul = require "gpu.primitives.matmul"
local tuning = require "gpu.op.tuning"

local lu = {}

local part = blocks.part

-- What small.comp is asked for.
local SOLUTION, INVERSE, PIVOTS = 0, 1, 2

---@param plan gpu.linalg.Plan
---@param wanted integer
---@param a gpu.Buffer
---@param b gpu.Buffer
---@param result gpu.Buffer
local function runSmall(plan, wanted, a, b, result)
  local matrices, order, columns = blocks.sizes(result)
  local lanes, slots = kernels.slots(plan, order)
  local name, groups = "small" .. lanes, math.ceil(matrices * math.ceil(columns / lanes) / slots)
  -- stylua: ignore
  kernels.get(plan, name)[name]:dispatch(groups, a, b, result, a:strides(), b:strides(),
    result:strides(), matrices, order, columns, wanted)
end

---Leaves U in the upper triangle. Further columns go through the same steps, so that right sides
---which stand there need only U.
---@param plan gpu.linalg.Plan
---@param work gpu.Buffer from `blocks.byColumns`
---@param pivots gpu.Buffer? a column, whose product becomes the determinant
local function eliminate(plan, work, pivots)
  local ctx, steps = plan.context, work:strides()
  local matrices, order, columns = blocks.sizes(work)
  local name = ("panel%.0f"):format(2 ^ tuning.bitsFor(order))
  local made = kernels.get(plan, name, "swap", "triangle")
  local moves = ctx:empty("u32", { matrices, 2, plan.block })
  local function update(first, middle, last)
    local upper = part(work, first, middle, middle, last)
    blocks.substitute(plan, part(work, first, middle, first, middle), upper, "lower", "unit")
    if middle < order then
      local lower = part(work, middle, order, first, middle)
      matmul.subtract(ctx, part(work, middle, order, middle, last), lower, upper)
    end
  end
  for start = 0, order - 1, plan.widest do
    local width = math.min(plan.widest, order - start)
    blocks.recurse(width, plan.block, math.huge, function(first, last)
      first, last = start + first, start + last
      -- stylua: ignore
      made[name]:dispatch(matrices, part(work, first, order, first, last),
        pivots and part(pivots, first, last, 0, 1), moves, steps, (pivots or work):strides(),
        matrices, order - first, last - first)
      -- The columns before `start` are never read again below the diagonal.
      local groups = matrices * math.ceil((columns - start) * plan.block / plan.threads)
      local rows = part(work, first, order, start, columns)
      made.swap:dispatch(groups, rows, moves, steps, matrices, columns - start, last - first)
    end, function(first, middle, last)
      update(start + first, start + middle, start + last)
    end)
    if start + width < columns then
      update(start, start + width, columns)
    end
  end
end

---@param plan gpu.linalg.Plan
---@param a gpu.Buffer
---@param b gpu.Buffer? the identity by default
---@param result gpu.Buffer
function lu.solve(plan, a, b, result)
  local matrices, order, columns = blocks.sizes(result)
  if order <= plan.block then
    return runSmall(plan, b and SOLUTION or INVERSE, a, b or a, result)
  end
  local work = blocks.byColumns(plan, matrices, order, order + columns)
  local square, sides = work:slice(2, 0, order), work:slice(2, order, columns)
  square:write(a)
  if b then
    sides:write(b)
  else
    blocks.fillIdentity(sides)
  end
  eliminate(plan, work)
  blocks.substitute(plan, square, sides, "upper")
  result:write(sides)
end

---@param plan gpu.linalg.Plan
---@param a gpu.Buffer
---@param result gpu.Buffer dense
function lu.determinant(plan, a, result)
  local matrices, order = blocks.sizes(a)
  local pivots = plan.context:empty(plan.type, { matrices, order, 1 })
  if order <= plan.block then
    runSmall(plan, PIVOTS, a, a, pivots)
  else
    eliminate(plan, blocks.byColumns(plan, matrices, order, order):write(a), pivots)
  end
  local groups = math.ceil(matrices / plan.threads)
  kernels.get(plan, "product").product:dispatch(groups, pivots, result, matrices, order)
end

return lu
