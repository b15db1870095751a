-- A chain that ends in a reduction, which then takes each element as it is computed.
local chain = require "gpu.array.chain"
local core = require "gpu.core"
local expression = require "gpu.array.expression"
local reduction = require "gpu.primitives.reduction"

local reducing = {}

---@param own gpu.array.Expression
---@return gpu.reduction.Source
local function sourceOf(own)
  local statements, header = expression.statements(own)
  local last = own.nodes[#own.nodes]
  local source = { parameters = own.inputs, header = header, statements = statements }
  source.value, source.type = last.name, last.type
  return source
end

---@param reducer gpu.reduction.Reducer
---@param x gpu.Buffer
---@param options table
---@return gpu.Buffer? result unless `x` has been given its elements after all
function reducing.reduceChain(reducer, x, options)
  return core.consume(x, function(ctx, key, count, isUrgent, _, ...)
    local own = chain.ifHot(ctx, key, #key / expression.NODE_BYTES, count, isUrgent)
    if own then
      own.source = own.source or sourceOf(own.expression)
      local result = reduction.run(ctx, reducer, own.source, { ... }, options, not isUrgent)
      if result then
        return result
      end
    end
    return reduction.run(ctx, reducer, nil, { (chain.runSteps(ctx, key, nil, { ... })) }, options)
  end, options.out)
end

return reducing
