-- Reduces each row of a view, or of what a source computes from several views, in one pass over
-- them. `reduce`, `argmin`, `sum`, `dot` and fused chains all come here, within a frame.
--
-- The order in which floats are combined decides the bits of a result. For a view it follows the
-- view's layout. For a source it is exactly that for a new buffer of the source's shape and type,
-- however the source's own views lie, so a chain gives the same bits whether it is fused or not.
local cache = require "gpu.op.cache"
local core = require "gpu.core"
local frame = require "gpu.op.frame"
local pollerOf = require "gpu.primitives.reduction.kernel"
local lengths = require "gpu.op.lengths"
local plan = require "gpu.primitives.reduction.plan"
local promotion = require "gpu.types.promotion"
local rows = require "gpu.op.rows"
local sources = require "gpu.primitives.reduction.sources"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"

local reduction = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local U32 = types.get "u32"
local dispatch, empty = core.classes.Kernel.dispatch, core.classes.Context.empty

---@class gpu.reduction.Parameter
---@field name string
---@field type gpu.Type a scalar
---@field isBuffer boolean if not, its argument is a Lua number

---Elements that are computed from some buffers, which broadcast, and some numbers. Kernels and
---plans are cached by the table's identity, so make a source once.
---@class gpu.reduction.Source
---@field parameters gpu.reduction.Parameter[] with one buffer at least
---@field header string? GLSL functions, which may loop
---@field statements string? GLSL that sees the parameters as a kernel's body does
---@field value string GLSL for the element, after the statements
---@field type gpu.Type of the element
---@field hasPositions boolean? whether its second parameter is the position of its first, or the
---sum of squares that goes with it

---How elements become a result.
---@class gpu.reduction.Method
---@field op "sum"|"product"|"min"|"max"
---@field value gpu.Type in which elements are combined
---@field result gpu.Type in which the total is stored
---@field output gpu.Type? of the buffer that is returned, if that is another
---@field findsPosition boolean? whether that gets where the total first stands, and not the total
---@field sumsSquares boolean? whether `total` is a vector of the sum and the sum of the squares
---@field finish string? GLSL that makes the result of `total` and `count`
---@field header string? what that needs

---A public function's way to reduce. It too is a key of the cache.
---@class gpu.reduction.Reducer
---@field name string for messages and profiles
---@field method fun(ctx: gpu.Context, t: gpu.Type, out: gpu.Buffer?): gpu.reduction.Method
---@field hasFactors boolean? whether its order is that for two new buffers, as `dot`'s is

---One launch.
---@class gpu.reduction.Pass: gpu.reduction.Layout
---@field poll fun(wait: boolean?): gpu.Kernel?
---@field kernel gpu.Kernel once it is compiled
---@field partials integer the parts of the pass before, or 0
---@field scale integer the elements of a row, or of each unit of its counted length
---@field isCounted boolean
---@field findsPosition boolean?
---@field second gpu.Type? of the positions or the sums of squares that it stores for the next
---@field following gpu.reduction.Pass? which reduces what this one stores
---@field stored gpu.Type

---@class gpu.reduction.Plan
---@field first gpu.reduction.Pass? none if there is no row
---@field type gpu.Type
---@field shape integer|integer[]
---@field counted integer[] the places of the arguments that are
---@field isCompiled boolean?

---The source that is one buffer's own elements, with their positions or squares in any second.
---@type fun(ctx: gpu.Context, t: gpu.Type, second: gpu.Type?): gpu.reduction.Source
local plainSource = cache.of(function(_, t, second)
  local positions = second and { name = "at", type = second, isBuffer = true } or nil
  local parameters = { { name = "x", type = t, isBuffer = true }, positions }
  return { parameters = parameters, value = "x", type = t, hasPositions = second ~= nil }
end)

---What all passes of one reduction share.
---@class gpu.reduction.Task
---@field context gpu.Context
---@field name string
---@field method gpu.reduction.Method
---@field scale integer
---@field isCounted boolean

---@param task gpu.reduction.Task
---@param source gpu.reduction.Source
---@param layout gpu.reduction.Layout
---@param partials integer
---@return gpu.reduction.Pass
local function planPasses(task, source, layout, partials)
  local ctx, method = task.context, task.method
  local pass = layout --[[@as gpu.reduction.Pass]]
  local own, t, finds = method, method.value, method.findsPosition
  if pass.parts > 1 then
    own = { op = method.op, value = t, result = t, findsPosition = finds }
    own.sumsSquares, own.finish = method.sumsSquares, method.sumsSquares and "total.x" or nil
    local second = finds and U32 or method.sumsSquares and t or nil
    local columns = rows.dense({ pass.parts, pass.outputs }, 0, t.size, second and second.size)
    local following = plan.pass(tuning.of(ctx), columns)
    pass.following = planPasses(task, plainSource(ctx, t, second), following, pass.parts)
    pass.second = second
  end
  pass.poll = pollerOf(ctx, task.name, source, own, pass.variant)
  pass.partials, pass.scale, pass.isCounted = partials, task.scale, task.isCounted
  pass.findsPosition, pass.stored = finds, own.result
  return pass
end

---Whether every order of combining gives the same bits.
---@param method gpu.reduction.Method
---@param t gpu.Type of the elements
---@return boolean
local function isExact(method, t)
  -- No sum of up to 2^32 such integers is rounded.
  local fits = not promotion.isInexact(t)
    and method.op == "sum"
    and types.info(t).digits + 32 <= types.info(method.value).digits
  return fits or method.findsPosition or not promotion.isInexact(method.value)
end

---lavapipe cuts long loops short, and an order that is given cannot make room for the loops of a
---source's functions. Such a source is first stored, as a reduction along no axis.
---@param task gpu.reduction.Task
---@param source gpu.reduction.Source
---@param views gpu.Buffer[]
---@param axis any
---@param model gpu.op.Rows
---@return gpu.reduction.Pass
local function planStoring(task, source, views, axis, model)
  local ctx, t, device = task.context, source.type, tuning.of(task.context)
  -- Each result is one element, which these operations leave as it is.
  local method = { op = promotion.isComplex(t) and "product" or "min", value = t, result = t }
  local storing = { context = ctx, name = task.name, method = method, scale = 1, isCounted = false }
  local pass = planPasses(storing, source, plan.pass(device, rows.of(views, {}), true), 0)
  local stored = plan.pass(device, rows.dense(model.shape, axis, t.size), false, model)
  pass.following = planPasses(task, plainSource(ctx, t), stored, 0)
  return pass
end

---@param name string
---@param of gpu.op.Rows
---@param view gpu.Buffer a counted one
local function checkCounted(name, of, view)
  local own = view.shape
  if #own ~= #of.shape or own[1] ~= of.shape[1] then
    frame.refuseCounted(name, "a counted view that is broadcast to " .. frame.shapeText(of.shape))
  end
  rows.checkCounted(of, name)
end

---Checks the call, and plans its passes.
---@param ctx gpu.Context
---@param reducer gpu.reduction.Reducer
---@param given gpu.reduction.Source?
---@param arguments any[]
---@param options table
---@return gpu.reduction.Plan
local function makePlan(ctx, reducer, given, _, _, _, arguments, options)
  local source, axis = given or plainSource(ctx, arguments[1].type), options.axis
  local method, views, counted = reducer.method(ctx, source.type, options.out), {}, {}
  for place, parameter in ipairs(source.parameters) do
    views[#views + 1] = parameter.isBuffer and arguments[place] or nil
    counted[#counted + 1] = parameter.isBuffer and core.counting(arguments[place]) and place or nil
  end
  local followsModel = given and not (method.sumsSquares or isExact(method, source.type))
  local of = rows.of(views, axis, not (followsModel or method.findsPosition or counted[1]))
  for _, place in ipairs(counted) do
    checkCounted(reducer.name, of, arguments[place])
  end
  local shape, t = rows.reducedShape(of, options.keep), method.output or method.result
  local made = { type = t, shape = shape[2] and shape or shape[1], counted = counted }
  if options.out then
    frame.output(ctx, options.out, "out", t, shape)
  end
  if of.outer.count == 0 then
    return made
  end

  local task = { context = ctx, name = reducer.name, method = method, isCounted = #counted > 0 }
  task.scale = math.floor(of.inner.count / (task.isCounted and math.max(of.shape[1], 1) or 1))
  local size = source.type.size
  local model = followsModel and rows.dense(of.shape, axis, size, reducer.hasFactors and size)
    or nil
  local layout = plan.pass(tuning.of(ctx), of, (source.header or "") ~= "", model)
  made.first = model and layout.loopsTooLong and planStoring(task, source, views, axis, model)
    or planPasses(task, source, layout, 0)
  return made
end

local planOf = cache.tuned(makePlan, 5)

---Compiles the passes' kernels side by side, so that all are there before any runs.
---@param pass gpu.reduction.Pass?
---@param waits boolean
---@return boolean isDone
local function compile(pass, waits)
  if not pass then
    return true
  end
  local kernel = pass.following and pass.poll()
  local isRestDone = compile(pass.following, waits)
  pass.kernel = kernel or pass.poll(waits) --[[@as gpu.Kernel]]
  return isRestDone and pass.kernel ~= nil
end

---@param ctx gpu.Context
---@param pass gpu.reduction.Pass
---@param output gpu.Buffer
---@param length gpu.Buffer?
---@param ... any the source's arguments
local function runPasses(ctx, pass, output, length, ...)
  local following = pass.following
  ---@type gpu.Buffer?, gpu.Buffer?
  local results, positions = output, nil
  if following then
    -- With idle memory, this pass need not wait for the last pass of the reduction before.
    results = core.idle(ctx, pass.stored, pass.parts * pass.outputs)
    positions = pass.second and core.idle(ctx, pass.second, pass.parts * pass.outputs) or nil
  elseif pass.findsPosition then
    results, positions = nil, output
  end
  -- stylua: ignore
  dispatch(pass.kernel, pass.groups, results, positions, pass.isCounted and length or nil,
    pass.scale, pass.partials, pass.outputs, pass.parts, pass.laneBits, pass.shape, pass.strides,
    ...)
  if following then
    return runPasses(ctx, following, output, length, results, positions)
  end
end

---@param ctx gpu.Context
---@param reducer gpu.reduction.Reducer
---@param source gpu.reduction.Source? with none, the one argument's own elements are reduced
---@param arguments any[] one for each parameter, apart from `out`. The list is taken over.
---@param options { axis: (integer|integer[])?, keep: boolean?, out: gpu.Buffer? } from the frame
---@param ifCompiled boolean? whether to give nil, and not wait, while a kernel is being compiled
---@return gpu.Buffer
function reduction.run(ctx, reducer, source, arguments, options, ifCompiled)
  local out, axis = options.out, rows.key(options.axis)
  local layouts = core.layoutKey(out, unpack(arguments))
  local made = planOf(ctx, reducer, source, axis, options.keep, layouts, arguments, options)
  made.isCompiled = made.isCompiled or compile(made.first, not ifCompiled)
  if not made.isCompiled then
    ---@diagnostic disable-next-line: return-type-mismatch
    return nil
  elseif source then
    sources.encode(source.parameters, arguments)
  end
  local output, length = out or empty(ctx, made.type, made.shape), arguments[made.counted[1]]
  if made.first then
    for other = 2, #made.counted do
      length = lengths.least(length, arguments[made.counted[other]])
    end
    runPasses(ctx, made.first, output, length, unpack(arguments))
  end
  return output
end

---Reduces the elements of `x`. If it is pending, the array layer may give its chain as a source.
---@param ctx gpu.Context
---@param reducer gpu.reduction.Reducer
---@param x gpu.Buffer
---@param options table
---@return gpu.Buffer
function reduction.of(ctx, reducer, x, options)
  return core.isPending(x) and core.hooks.reduceChain(reducer, x, options)
    or reduction.run(ctx, reducer, nil, { x }, options)
end

return reduction
