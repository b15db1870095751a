-- Matrix products of the types and shapes that models use. PyTorch passes them on to cuBLAS.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local verify = require "bench.harness.verify"

-- How far a result may be off, as a share of a typical one. For 16 bits that is mostly the rounding
-- of the inputs. TF32 would miss the tolerance of `f32`.
local TOLERANCES = { f16 = 2 ^ -8, bf16 = 2 ^ -5, f32 = 5e-5, f64 = 1e-12 }
local TYPICAL_TERM, BEST = 21, 10

---@class bench.Product
---@field type string
---@field batch integer
---@field rows integer
---@field inner integer
---@field columns integer
---@field byColumns boolean whether the right side is stored as a model's weights are

---@param ctx any
---@param product bench.Product
---@return any a
---@return any b
local function operandsOf(ctx, product)
  local batch, inner, columns = product.batch, product.inner, product.columns
  local a = data.generate(ctx, product.type, { batch, product.rows, inner }, "realAt(i, 1u)")
  local stored = product.byColumns and { batch, columns, inner } or { batch, inner, columns }
  local b = data.generate(ctx, product.type, stored, "realAt(i, 2u)")
  return a, product.byColumns and b:moveaxis(-1, -2) or b
end

---@param product bench.Product
---@param position integer in the result
---@return number value
---@return number tolerance
local function elementOf(product, position)
  local inner, columns = product.inner, product.columns
  local row, column, sum = math.floor(position / columns), position % columns, 0
  local first = math.floor(row / product.rows) * inner * columns
  for term = 0, inner - 1 do
    local place = product.byColumns and column * inner + term or term * columns + column
    sum = sum + data.realAt(row * inner + term, 1) * data.realAt(first + place, 2)
  end
  return sum, TOLERANCES[product.type] * TYPICAL_TERM * math.sqrt(inner)
end

---@param ctx any
---@param product bench.Product
---@return function call
local function multiply(ctx, product)
  local a, b = operandsOf(ctx, product)
  verify.samples(a:matmul(b), product.batch * product.rows * product.columns, function(position)
    return elementOf(product, position)
  end)
  return function()
    a:matmul(b):close()
  end
end

---@param ctx any
---@param product bench.Product
---@return function call
local function search(ctx, product)
  local queries, items = operandsOf(ctx, product)
  local scores = queries:matmul(items)
  local values, positions = scores:topk(BEST)
  local places = positions:reshape { positions.count }
  verify.samples(values, product.rows * BEST, function(place)
    return elementOf(product, math.floor(place / BEST) * product.columns + places:item(place))
  end)
  local better = scores:gt(values:slice(-1, BEST - 1, 1)):sum(-1):max():item()
  assert(better < BEST, "wrong result: a better item was left out")
  return function()
    ctx:scope(function()
      queries:matmul(items):topk(BEST)
    end)
  end
end

local WORKS = { product = multiply, ["top-10"] = search }

---@param work string
---@param t string
---@param sizes integer[] the batch, rows, inner size and columns
---@param byColumns boolean
---@param target number|false
---@return bench.Case
local function case(work, t, sizes, byColumns, target)
  local batch, rows, inner, columns = unpack(sizes)
  local product = { type = t, batch = batch, rows = rows, inner = inner, columns = columns }
  local shape = table.concat(sizes, "x", batch > 1 and 1 or 2)
  product.byColumns = byColumns
  return {
    name = ("%s-%s%s/%s"):format(work, t, byColumns and "-transposed" or "", shape),
    calls = batch * rows * inner * columns > 2 ^ 34 and 4 or 100,
    job = { work .. "-" .. t, batch, rows, inner, columns, byColumns and 1 or 0 },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      return measure.time(ctx, calls, WORKS[work](ctx, product))
    end,
  }
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local unit, cases = scale.full and 512 or 16, {}
  local function add(...)
    cases[#cases + 1] = case("product", ...)
  end
  local function cube(t, side, target)
    add(t, { 1, side, side, side }, false, target)
  end
  for _, t in ipairs { "f16", "bf16" } do
    cube(t, 16 * unit, 0.48)
    cube(t, 8 * unit, 0.42)
    cube(t, 8 * unit + 1, 1.5)
  end
  cube("f64", 8 * unit, 0.4)
  for _, t in ipairs { "f16", "f32" } do
    for _, rows in ipairs { 1, 32 } do
      add(t, { 1, rows, 8 * unit, 28 * unit }, false, 0.9)
      add(t, { 1, rows, 8 * unit, 28 * unit }, true, 0.9)
    end
  end
  -- A transformer's layer on a prompt: two weights, and the two products of attention.
  add("bf16", { 1, unit, 4 * unit, 16 * unit }, true, false)
  add("bf16", { 1, unit, 4 * unit, 4 * unit }, true, false)
  add("bf16", { 32, unit, 64, unit }, true, false)
  add("bf16", { 32, unit, unit, 64 }, false, false)
  cases[#cases + 1] =
    case("top-10", "f16", { 1, unit / 2, 768, scale.full and 1e6 or 4e3 }, true, 1)
  return cases
end
