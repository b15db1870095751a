-- The operations that `reduce`, `scan` and `reduceByKey` combine elements with, and their types.
local check = require "gpu.check"
local frame = require "gpu.op.frame"
local promotion = require "gpu.types.promotion"
local types = require "gpu.types"

local combining = {}

---Whether each operation's result can pass the range of its elements.
combining.WIDENS = { sum = true, product = true, min = false, max = false }

---@param op any
---@return any
function combining.refuse(op)
  check.refuse("op", '"sum", "product", "min" or "max"', op)
end

---Checks `op`, and gives the type of its result for elements of `t`. A sum or a product takes that
---of `out`, if there is one and it is of no lesser kind.
---@param op any
---@param t gpu.Type a scalar
---@param out gpu.Buffer?
---@param outName string
---@return gpu.Type
function combining.resultType(op, t, out, outName)
  if combining.WIDENS[op] == nil then
    return combining.refuse(op)
  elseif not combining.WIDENS[op] then
    return types.info(t).ordered and t or frame.checkScalar(t, ("with the op '%s', x"):format(op))
  elseif out == nil then
    return types.get(types.info(t).accumulator)
  end
  local wanted = frame.checkScalar(out.type, outName, promotion.isComplex(t))
  if promotion.level(wanted) < promotion.level(t) then
    check.fail(
      "argument",
      "%s of %s cannot hold a %s of %s; use astype",
      outName,
      wanted.name,
      op,
      t.name
    )
  end
  return wanted
end

return combining
