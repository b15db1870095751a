-- Reduces what a source computes, in one pass over its inputs. `reduce`, `argmin`, `sum`, `dot` and
-- fused functions all come here. It runs inside a call of gpu.primitives.call.
local check = require "gpu.check"
local common = require "gpu.primitives.common"
local core = require "gpu.core"
local kernels = require "gpu.primitives.reduction.kernel"
local plan = require "gpu.primitives.reduction.plan"
local tuning = require "gpu.op.tuning"
local types = require "gpu.types"
local views = require "gpu.primitives.reduction.views"
local walks = require "gpu.primitives.reduction.walk"

local reduction = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local U32 = types.get "u32"
local dispatch = core.classes.Kernel.dispatch

---@class gpu.reduction.Parameter
---@field name string
---@field type gpu.Type a scalar
---@field isBuffer boolean if not, its argument is a Lua number

---Elements that are computed from some buffers, which broadcast, and some numbers. Make a source
---once: its kernels live as long as it does.
---@class gpu.reduction.Source
---@field parameters gpu.reduction.Parameter[] with one buffer at least
---@field header string? GLSL functions
---@field statements string? GLSL that sees the parameters as a kernel's body does
---@field value string GLSL for the element, after the statements
---@field type gpu.Type of the element
---@field hasPositions boolean? whether its second parameter is the position of its first

---How elements become a result. Make a method once, too.
---@class gpu.reduction.Method
---@field name string the call, for messages and profiles
---@field op "sum"|"product"|"min"|"max"
---@field value gpu.Type in which elements are combined
---@field result gpu.Type in which the total is stored
---@field output gpu.Type of the buffer that is returned
---@field findsPosition boolean? whether that gets where the total first stands, and not the total
---@field finish string? GLSL that makes the result of `total` and `count`
---@field header string? what that needs

---@class gpu.reduction.Pass: gpu.reduction.Layout
---@field kernel gpu.Kernel
---@field grid integer|integer[]
---@field partials integer the parts of the pass before, or 0
---@field outputs integer
---@field following gpu.reduction.Pass?

local plainSources, positionSources = {}, {}

---The source that is one buffer's own elements.
---@param t gpu.Type
---@return gpu.reduction.Source
function reduction.plain(t)
  plainSources[t] = plainSources[t]
    or { parameters = { { name = "x", type = t, isBuffer = true } }, value = "x", type = t }
  return plainSources[t]
end

---@param method gpu.reduction.Method
---@return gpu.reduction.Source source of what an earlier pass has left
---@return integer[] sizes
local function partialsOf(method)
  local t = method.value
  if not method.findsPosition then
    return reduction.plain(t), { t.size }
  end
  local parameters =
    { reduction.plain(t).parameters[1], { name = "at", type = U32, isBuffer = true } }
  positionSources[t] = positionSources[t]
    or { parameters = parameters, value = "x", type = t, hasPositions = true }
  return positionSources[t], { t.size, U32.size }
end

---@type table<gpu.reduction.Method, gpu.reduction.Method>
local unfinishedMethods = {}

---The method of every pass but the last, which keeps totals as they are.
---@param method gpu.reduction.Method
---@return gpu.reduction.Method
local function unfinished(method)
  if method.result == method.value and not method.finish then
    return method
  end
  unfinishedMethods[method] = unfinishedMethods[method]
    or { name = method.name, op = method.op, value = method.value, result = method.value }
  return unfinishedMethods[method]
end

---What is kept for a source and a method: kernels by variant, and the latest flat plan.
---@param ctx gpu.Context
---@param source gpu.reduction.Source
---@param method gpu.reduction.Method
---@return table
local function keptFor(ctx, source, method)
  local cache = tuning.of(ctx).kernels
  cache[reduction] = cache[reduction] or setmetatable({}, { __mode = "k" })
  return common.branch(common.branch(cache[reduction], source), method)
end

---Makes every kernel before anything runs.
---@param ctx gpu.Context
---@param source gpu.reduction.Source
---@param method gpu.reduction.Method
---@param walk gpu.reduction.Walk
---@param partials integer
---@return gpu.reduction.Pass
local function planPasses(ctx, source, method, walk, partials)
  local pass = plan.pass(tuning.of(ctx), walk, (source.header or "") ~= "")
  ---@cast pass gpu.reduction.Pass
  local own = pass.parts > 1 and unfinished(method) or method
  pass.kernel = kernels.get(ctx, keptFor(ctx, source, own), source, own, pass.variant)
  pass.grid, pass.partials, pass.outputs = common.fold(pass.groups), partials, walk.outputs
  if pass.parts > 1 then
    local following, sizes = partialsOf(method)
    local columns = walks.columns(pass.parts, walk.outputs, sizes)
    pass.following = planPasses(ctx, following, method, columns, pass.parts)
  end
  return pass
end

---@param ctx gpu.Context
---@param pass gpu.reduction.Pass
---@param method gpu.reduction.Method
---@return gpu.Buffer values
---@return gpu.Buffer|0 positions
local function takePartials(ctx, pass, method)
  local count = pass.parts * pass.outputs
  local values = common.scratch(ctx, method.value, count)
  return values, method.findsPosition and common.scratch(ctx, U32, count) or 0
end

---@param pass gpu.reduction.Pass
---@param method gpu.reduction.Method
---@param output gpu.Buffer
---@param counter gpu.Buffer|0
---@param skip integer
---@param step integer
---@param capacity integer
---@param scale integer
---@param ... any the source's arguments
local function runPasses(pass, method, output, counter, skip, step, capacity, scale, ...)
  local following = pass.following
  ---@type gpu.Buffer|0, gpu.Buffer|0
  local results, positions = output, 0
  if following then
    results, positions = takePartials(output.context, pass, method)
  elseif method.findsPosition then
    results, positions = 0, output
  end
  -- stylua: ignore
  dispatch(pass.kernel, pass.grid, results, positions, counter, skip, step, capacity, scale,
    pass.partials, pass.outputs, pass.parts, pass.laneBits, pass.shape, pass.strides, ...)
  if not following then
    return
  end
  ---@cast results gpu.Buffer
  -- The allocator hands out what was closed last. Were that these partials, the next reduction's
  -- first pass would wait for this one's last, so it gets a spare set, which is closed after them.
  takePartials(output.context, pass, method)
  if positions == 0 then
    runPasses(following, method, output, counter, skip, step, capacity, scale, results)
  else
    ---@cast positions gpu.Buffer
    runPasses(following, method, output, counter, skip, step, capacity, scale, results, positions)
    positions:close()
  end
  results:close()
end

local OPTIONS = { axis = "number", keep = "boolean", out = "any" }

---Checks the options of a reduction, for which a bare axis may stand.
---@param options any
---@param owner string
---@return { axis: integer?, keep: boolean?, out: any }
function reduction.options(options, owner)
  return type(options) == "number" and { axis = options } or check.options(options, OPTIONS, owner)
end

---@param shape integer[]
---@param along integer?
---@param keep boolean?
---@return integer[]
local function resultShape(shape, along, keep)
  local result = {}
  for axis, length in ipairs(shape) do
    local isKept = along and axis ~= along
    result[#result + 1] = isKept and length or keep and 1 or nil
  end
  result[1] = result[1] or 1
  return result
end

---@param source gpu.reduction.Source
---@param arguments any[] gets the bits of each narrow number
local function encodeNumbers(source, arguments)
  for place = 1, #arguments do
    local parameter = source.parameters[place]
    if not parameter.isBuffer then
      local low, high = core.encode(parameter.type, arguments[place], parameter.name):byte(1, 2)
      arguments[place] = parameter.type.size < 4 and low + 256 * (high or 0) or arguments[place]
    end
  end
end

---@param ctx gpu.Context
---@param method gpu.reduction.Method
---@param source gpu.reduction.Source
---@param arguments any[]
---@param out any
---@param shape integer|integer[]
---@return gpu.Buffer
local function outputFor(ctx, method, source, arguments, out, shape)
  local output = common.output(ctx, out, "out", method.output, shape)
  for place = 1, out and #arguments or 0 do
    local parameter = source.parameters[place]
    common.checkApart(out, "out", parameter.isBuffer and arguments[place] or nil, parameter.name)
  end
  return output
end

---@param method gpu.reduction.Method
---@param source gpu.reduction.Source
---@param arguments any[]
---@param options table
---@return gpu.Buffer output
---@return gpu.reduction.Pass? passes
local function planAndRun(method, source, arguments, options)
  local found = views.gather(source, arguments, method.name)
  local ctx, shape, isCounted = found.context, found.shape, #found.counted > 0
  local along = options.axis
    and check.integer(options.axis, "axis", -#shape, #shape - 1) % #shape + 1
  if isCounted and along and along > 1 then
    check.fail("unsupported", "%s of a counted view must take in its counted axis, 0", method.name)
  end
  local wanted = resultShape(shape, along, options.keep)
  local output = outputFor(ctx, method, source, arguments, options.out, wanted)
  if output.count == 0 then
    return output
  end
  local walk = views.walk(found, arguments, along, method.findsPosition or false)
  local passes = planPasses(ctx, source, method, walk, 0)
  local counter, skip, step = views.counting(found)
  local capacity = isCounted and shape[1] or walk.length
  local scale = math.floor(walk.length / math.max(capacity, 1))
  runPasses(passes, method, output, counter, skip, step, capacity, scale, unpack(arguments))
  return output, passes
end

-- The one buffer, output and tuning of the latest flat call, and what was kept for it. A buffer's
-- type and layout never change, so a loop that repeats the call need not check them again.
local latest = setmetatable({}, { __mode = "v" })

---@param method gpu.reduction.Method
---@param source gpu.reduction.Source
---@param x gpu.Buffer
---@param out any
---@return gpu.Buffer? output unless the call differs from the latest
local function runAgain(method, source, x, out)
  local ctx, kept = latest.context, latest.kept
  local isSame = x == latest.x and out == latest.out and method == latest.method
  if not (isSame and source == latest.source and kept and latest.tuning == tuning.of(ctx)) then
    return nil
  end
  local output = out and check.buffer(out, "out")
    or common.output(ctx, nil, "out", method.output, 1)
  runPasses(kept.passes, method, output, 0, 0, 1, kept.count, 1, x)
  return output
end

---Planning takes longer than a small launch. The commonest call, on all of some flat buffers,
---therefore reuses the plan of the last one that had as many elements.
---@param method gpu.reduction.Method
---@param source gpu.reduction.Source
---@param arguments any[] one for each parameter; the list is taken over
---@param options table from `reduction.options`
---@return gpu.Buffer
function reduction.run(method, source, arguments, options)
  local isWhole = not (options.axis or options.keep)
  local again = isWhole and runAgain(method, source, arguments[1], options.out)
  if again then
    return again
  end
  encodeNumbers(source, arguments)
  local flat, counter, skip, step = views.flat(source, arguments)
  if not (flat and isWhole) then
    return (planAndRun(method, source, arguments, options))
  end
  local ctx, count = flat.context, flat.count
  local kept = keptFor(ctx, source, method)
  latest.x = nil
  if kept.count ~= count then
    local output, passes = planAndRun(method, source, arguments, options)
    kept.count, kept.passes = count > 0 and count or nil, passes
    return output
  end
  local output = outputFor(ctx, method, source, arguments, options.out, 1)
  if #arguments == 1 and not counter and output == (options.out or output) then
    latest.x, latest.out, latest.method, latest.source = flat, options.out, method, source
    latest.context, latest.kept, latest.tuning = ctx, kept, tuning.of(ctx)
  end
  skip, step = skip or 0, step or 1
  runPasses(kept.passes, method, output, counter or 0, skip, step, count, 1, unpack(arguments))
  return output
end

return reduction
