-- What the specs of the solvers share: their inputs, and LAPACK's judgement of their results.
local helper = require "spec.support.helper"
local model = require "spec.support.model"
local numpy = require "spec.support.numpy"

local solvers = {}

-- Each function gives the backward errors of our result and of LAPACK's for one matrix, in wider
-- arithmetic. NumPy would compute in f64 whatever the type, so LAPACK is reached through SciPy.
local DEFINITIONS = [=[
import scipy.linalg as lapack
def wide(x): return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)
def size(x): return np.abs(x).max(initial=0)
def norm(x): return size(x) and size(x) * np.sqrt(((wide(x) / size(x)) ** 2).sum())
def ratio(error, scale): return error and error / scale

def solve(a, b, x):
    return [ratio(norm(wide(a) @ y - b), norm(a) * norm(y)) for y in (x, lapack.solve(a, b))]
def inv(a, x): return solve(a, np.eye(len(a), dtype=a.dtype), x)
def det(a, x):
    wanted = np.linalg.det(a.astype("d"))
    if abs(wanted) > np.finfo(a.dtype).max: return x != wanted * inf, 0
    return [abs(y / wanted - 1) / np.linalg.cond(a) for y in (x, lapack.det(a))]
def cholesky(a, x):
    if np.triu(x, 1).any() or (np.diag(x) <= 0).any(): return inf, 0
    factors = x, lapack.cholesky(a, lower=True)
    return [norm(np.tril(wide(y) @ y.T - a)) / norm(np.tril(a)) for y in factors]
def qr(a, q, r):
    theirs = lapack.qr(a, mode="economic")
    if np.tril(r, -1).any() or (np.diag(r) * np.diag(theirs[1]) < 0).any(): return inf, 0
    def error(q, r):
        columns = [ratio(norm(d), norm(c)) for d, c in zip((wide(q) @ r - a).T, a.T)]
        return np.max(columns + [size(wide(q).T @ q - np.eye(len(r)))])
    return error(q, r), error(*theirs)
def lstsq(a, b, x):
    def error(y):
        rest = wide(a) @ y - b
        if len(a) >= len(a.T):
            return ratio(norm(a.T @ rest), norm(a) * (norm(a) * norm(y) + norm(rest)))
        shortest = np.linalg.lstsq(a.astype("d"), b.astype("d"))[0]
        return np.max([norm(rest) / norm(a), norm(y - shortest) / np.linalg.cond(a)]) / norm(y)
    return error(x), error(lapack.lstsq(a, b, lapack_driver="gelsy")[0])

def numpys(name, a, b=None):
    if name == "lstsq": return np.linalg.pinv(a) @ b
    result = getattr(np.linalg, name)(*(x for x in (a, b) if x is not None))
    return np.atleast_1d(result) if name == "det" else result

def judge(name, inputs, results):
    wanted = numpys(name, *inputs)
    for ours, theirs in zip(results, wanted if name == "qr" else [wanted]):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            raise ValueError(f"{ours.dtype}{ours.shape} is not {theirs.dtype}{theirs.shape}")
    t, arrays = results[0].dtype, [x.astype(results[0].dtype) for x in inputs] + list(results)
    if inputs[-1].ndim == 1: arrays[1:] = [x[..., None] for x in arrays[1:]]
    if name == "det": arrays[1] = arrays[1].reshape(inputs[0].shape[:-2] + (1, 1))
    batch = arrays[-1].shape[:-2]
    for place in np.ndindex(batch) if all(x.size for x in arrays) else []:
        own = [np.broadcast_to(x, batch + x.shape[-2:])[place] for x in arrays]
        ours, theirs = globals()[name](*own)
        if not ours <= 4 * theirs + 8 * np.finfo(t).eps:
            raise ValueError(f"the error at {place} is {ours}, and LAPACK's {theirs}")
    return 0
]=]

-- Calls each case, such as { "solve", a, b }, and asserts that its results have NumPy's types and
-- shapes, and a backward error near LAPACK's.
function solvers.check(cases)
  local questions = {}
  for place, case in ipairs(cases) do
    local name, inputs = case[1], { case[2], case[3] }
    local results = case.results or { case[2][name](helper.unpack(inputs)) }
    questions[place] =
      { "judge(name, inputs, results)", name = name, inputs = inputs, results = results }
  end
  for place, answer in ipairs(numpy.answers(questions, DEFINITIONS)) do
    local name, a = helper.unpack(cases[place])
    local label = ("%s of %s {%s}: "):format(name, a.type.name, table.concat(a.shape, ", "))
    assert(type(answer) ~= "string", label .. tostring(answer))
  end
end

-- Matrices of numbers from -1 to 1. Of the kind "definite" the diagonal is larger, so that the
-- lower triangle is that of a positive definite matrix. The upper one does not mirror it.
function solvers.matrices(random, typeName, shape, kind)
  local count, order = 1, shape[#shape]
  for _, length in ipairs(shape) do
    count = count * length
  end
  local values = helper.sequence(count, function(position)
    local isRaised = kind == "definite" and position % order ^ 2 % (order + 1) == 0
    return 2 * random() - 1 + (isRaised and 1 + 1.5 * math.sqrt(order) or 0)
  end)
  return helper.context():buffer(typeName, values):reshape(shape)
end

-- A copy that is a view with gaps, at any offset, and with its axes in any order.
function solvers.scattered(random, x)
  local view, size = model.embed(random, x.shape)
  return model.place(view, x.context:empty(x.type, size):fill(77)):write(x)
end

return solvers
