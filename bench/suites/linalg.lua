-- The solvers. Each result is checked by multiplying it back, on both sides.
local data = require "bench.harness.data"
local measure = require "bench.harness.measure"
local verify = require "bench.harness.verify"

local CALLS = 2

local function transposed(x)
  return x:moveaxis(-1, -2)
end

local function largest(x)
  return x:abs():max { axis = { -2, -1 } }
end

---Checks that each `left right` is `wanted`, to within the rounding errors of its own terms.
local function checkProduct(left, right, wanted)
  local errors = largest(left:matmul(right) - wanted) / (largest(left) * largest(right))
  verify.near("the backward error", errors:max():item(), 0, 2e-6 * left.shape[3])
end

-- Each checks a result, and gives the call to time.
local WORKS = {}

function WORKS.solve(ctx, a)
  local b = data.reals(ctx, { #a, a.shape[2], 1 }, 2)
  checkProduct(a, a:solve(b), b)
  return function()
    a:solve(b)
  end
end

function WORKS.inv(ctx, a)
  checkProduct(a, a:inv(), ctx:eye("f32", a.shape[2]))
  return function()
    a:inv()
  end
end

function WORKS.cholesky(ctx, a)
  a = a:matmul(transposed(a)) + ctx:eye("f32", a.shape[2]) * a.shape[2]
  local lower = a:cholesky()
  checkProduct(lower, transposed(lower), a)
  return function()
    a:cholesky()
  end
end

function WORKS.qr(ctx, a)
  local q, r = a:qr()
  checkProduct(q, r, a)
  verify.near(
    "Q' Q",
    largest(transposed(q):matmul(q) - ctx:eye("f32", q.shape[3])):max():item(),
    0,
    1e-4
  )
  return function()
    a:qr()
  end
end

function WORKS.lstsq(ctx, a)
  local x = data.reals(ctx, { #a, a.shape[3], 1 }, 2)
  local b = a:matmul(x)
  verify.near("the error", largest(a:lstsq(b) - x):max():item(), 0, 1e-3)
  return function()
    a:lstsq(b)
  end
end

---@param work string
---@param shape integer[] the matrices, and the rows and columns of each
---@param target number|false
---@return bench.Case
local function case(work, shape, target)
  return {
    name = work .. "/" .. table.concat(shape, "x"):gsub("^1x", ""),
    calls = CALLS,
    job = { work, unpack(shape) },
    peers = { PyTorch = target },
    measure = function(ctx, calls)
      local call = WORKS[work](ctx, data.reals(ctx, shape, 1))
      return measure.time(ctx, calls, function()
        ctx:scope(call)
      end)
    end,
  }
end

---@param scale bench.Scale
---@return bench.Case[]
return function(scale)
  local order, many = scale.full and 4096 or 96, scale.full and 100000 or 100
  local large = { 1, order, order }
  return {
    case("solve", large, 0.7),
    case("cholesky", large, 0.4),
    case("inv", large, false),
    case("qr", large, false),
    case("lstsq", { 1, 10 * many, 16 }, false),
    case("solve", { many, 4, 4 }, 1),
    case("inv", { many, 4, 4 }, 1),
    case("solve", { many, 16, 16 }, 1),
    case("inv", { many, 16, 16 }, 1),
    case("cholesky", { many, 16, 16 }, false),
    case("solve", { many / 100, 100, 100 }, false),
  }
end
