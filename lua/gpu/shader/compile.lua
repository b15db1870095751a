-- From GLSL or SPIR-V to code that a device can run, through the caches in memory and on disk.
local check = require "gpu.check"
local constants = require "gpu.shader.constants"
local core = require "gpu.core"
local device = require "gpu.shader.device"
local disk = require "gpu.shader.disk"
local floats = require "gpu.shader.floats"
local reflection = require "gpu.shader.reflection"
local sources = require "gpu.shader.sources"

local compile = {}

---@class gpu.shader.Options
---@field name string? what errors call the source
---@field include string[]? folders
---@field library boolean? whether includes may name our own shaders
---@field bare boolean? whether its parameters are of no interest; if not, ours is optimised
---@field guarded boolean? of a bare one, whether its indices pass through its `gpu_within`
---@field entrypoint string?
---@field constants table? specialization constants, by name or id
---@field path string? the file that holds the source, beside which includes are looked for first
---@field embedded string? likewise, its path in gpu.glsl
---@field explain? fun(message: string): string adds to what the compiler says of a mistake

---A reflection, seen with one choice of constants.
---@class gpu.shader.View: gpu.shader.Reflection
---@field name string
---@field evaluate fun(id: integer): any
---@field length fun(array: gpu.shader.Node): integer
---@field structs table<integer, gpu.Type> those that are laid out already

---It is the caller's own, and can be passed to `compile.pipeline`.
---@class gpu.shader.Module: gpu.core.Code
---@field threads integer[]
---@field view gpu.shader.View its blocks, with their names unless it is `bare`

---@class gpu.shader.Entry
---@field spirv string
---@field final gpu.shader.Reflection
---@field plain gpu.shader.Reflection
---@field bytes integer

-- Two generations bound the memory: when the newer is full, the older is dropped.
local GENERATION_BYTES = 4 * 2 ^ 20
-- A line of reflection takes about this many times its length once it is a table.
local PARSED_GROWTH = 8
local newer, older, newerBytes = {}, {}, 0

---@param key string
---@param entry gpu.shader.Entry
local function remember(key, entry)
  if newerBytes + entry.bytes > GENERATION_BYTES then
    newer, older, newerBytes = {}, newer, 0
  end
  newer[key], newerBytes = entry, newerBytes + entry.bytes
end

---@param name string
---@return table
local function loadCompiler(name)
  local ok, compiler = pcall(core.require, "gpu.compiler")
  if not ok then
    local message = "%s is not in the cache, and the module gpu.compiler cannot be loaded: %s"
    check.fail("unavailable", message, name, (tostring(compiler):gsub(":?\n\tno .*", "")))
  end
  return compiler
end

---@param subject string all that decides the result
---@param options gpu.shader.Options
---@param build fun(compiler: table): string?, string, string
---@return gpu.shader.Entry
local function fetch(subject, options, build)
  local key = core.hash(core.require("gpu.build").compiler .. "\n" .. subject)
  local entry = newer[key] or older[key]
  local parts = not entry and disk.get(key)
  if not entry and not (parts and #parts == 3) then
    local name = sources.label(options.name or "")
    local spirv, final, plain = build(loadCompiler(name))
    if not spirv then
      local message = final:gsub("\n%d+ errors? generated%.\n$", ""):gsub("\n$", "")
      message = message:gsub(" for header name: [^\n]*", "")
      message = options.explain and options.explain(message) or message
      local prefix = message:sub(1, #name + 1) == name .. ":" and "" or name .. ": "
      check.fail(plain --[[@as gpu.ErrorCode]], "%s", prefix .. message)
    end
    parts = { spirv, final, (options.bare or plain == final) and "" or plain }
    disk.put(key, parts)
  end
  if parts then
    local final = reflection.parse(parts[2])
    local plain = parts[3] == "" and final or reflection.parse(parts[3])
    local bytes = #parts[1] + PARSED_GROWTH * (#parts[2] + #parts[3])
    entry = { spirv = parts[1], final = final, plain = plain, bytes = bytes }
  end
  if not newer[key] then
    remember(key, entry)
  end
  return entry
end

---@param reflected gpu.shader.Reflection
---@param bytes table<integer, string>
---@param name string
---@return gpu.shader.View
local function newView(reflected, bytes, name)
  local view = { nodes = reflected.nodes, lists = reflected.lists, name = name, structs = {} }
  view.evaluate = constants.evaluator(reflected, bytes, name)
  function view.length(array)
    local length = array.length and view.evaluate(array.length)
    if type(length) ~= "number" then
      check.fail("compile", "%s: invalid SPIR-V: an array lacks its length", name)
    elseif length < 1 then
      check.fail("argument", "%s: an array's length must be at least 1, got %.0f", name, length)
    end
    return math.floor(length)
  end
  return view
end

---@param ctx gpu.Context
---@param entry gpu.shader.Entry
---@param options gpu.shader.Options
---@param started number
---@return gpu.shader.Module
local function specialize(ctx, entry, options, started)
  local name = sources.label(options.name or "")
  local list, bytes = constants.choose(entry.plain, options.constants, name)
  return {
    spirv = entry.spirv,
    entrypoint = entry.final.lists.entry[1].name or "",
    constants = list,
    threads = device.check(ctx, newView(entry.final, bytes, name)),
    view = newView(entry.plain, bytes, name),
    seconds = core.now() - started,
  }
end

---GLSL always starts at `main`, so another entry point is called from one.
---@param source string
---@param entrypoint string
---@param name string
---@return string
local function startAt(source, entrypoint, name)
  if not entrypoint:find "^[A-Za-z_][A-Za-z0-9_]*$" then
    check.refuse("the entry point of GLSL", "a function's name", entrypoint)
  end
  local start = '\n\n#undef main\n#line 1 "entrypoint"\nvoid main() { %s(); }\n'
  return sources.afterVersion(source, "#define main gpu_main", name) .. start:format(entrypoint)
end

---@param ctx gpu.Context
---@param source string
---@param options gpu.shader.Options
---@return gpu.shader.Module
function compile.glsl(ctx, source, options)
  local started, name = core.now(), options.name or "shader"
  sources.folders(options.include or {})
  source = sources.clean(source, name)
  if options.entrypoint and options.entrypoint ~= "main" then
    source = startAt(source, options.entrypoint, name)
  end
  local list, includes = sources.gather(source, options)
  local form = options.bare and "bare" or options.library and "optimised" or "plain"
  form = options.guarded and "guarded" or form
  local entry = fetch(
    form .. "\n" .. sources.fingerprint(list, includes),
    options,
    function(compiler)
      core.require("gpu.shader.macros").check(list)
      return compiler.compile(list, includes, form == "optimised", form == "guarded")
    end
  )
  local module = specialize(ctx, entry, options, started)
  if form ~= "plain" then
    module.spirv = floats.preserve(module.spirv, core.traits(ctx).keepsNaN)
  end
  return module
end

local MAGIC = "\3\2\35\7"

---Whether bytes begin as SPIR-V does, in either byte order.
---@param bytes string
---@return boolean
function compile.isSpirv(bytes)
  return bytes:sub(1, 4) == MAGIC or bytes:sub(1, 4) == MAGIC:reverse()
end

---@param ctx gpu.Context
---@param spirv string
---@param options gpu.shader.Options
---@return gpu.shader.Module
function compile.spirv(ctx, spirv, options)
  local started, entrypoint = core.now(), options.entrypoint
  sources.checkSize(#spirv, options.name or "shader")
  if entrypoint and entrypoint:find("\0", 1, true) then
    check.refuse("the entry point", "a name with no NUL byte", entrypoint)
  end
  if spirv:sub(1, 4) == MAGIC:reverse() then
    spirv = spirv:gsub("....", string.reverse)
  end
  local subject = "spirv\n" .. core.hash(spirv) .. (entrypoint and "\n" .. entrypoint or "")
  local entry = fetch(subject, options, function(compiler)
    return compiler.inspect(spirv, entrypoint)
  end)
  return specialize(ctx, entry, options, started)
end

---Adds a pipeline to a kernel, with the driver's own data for it from an earlier run.
---@param ctx gpu.Context
---@param kernel gpu.Kernel
---@param code gpu.core.Code
function compile.pipeline(ctx, kernel, code)
  if not disk.isOn() then
    core.addPipeline(kernel, code)
    return
  end
  local subject = { "pipeline", core.traits(ctx).identity, core.hash(code.spirv) }
  subject[4] = ("%d %d "):format(code.subgroupSize or 0, #code.entrypoint) .. code.entrypoint
  for _, constant in ipairs(code.constants or {}) do
    local bytes = core.encode(constant.type, constant.value, "a constant")
    subject[#subject + 1] = ("%d %d "):format(constant.id, #bytes) .. bytes
  end
  local key = core.hash(table.concat(subject, "\n"))
  local cached = disk.get(key)
  code.driverCache = cached and cached[1] or ""
  local data = core.addPipeline(kernel, code)
  if data and data ~= "" then
    disk.put(key, { data })
  end
end

---A kernel with its one pipeline.
---@param ctx gpu.Context
---@param description gpu.core.Description
---@param code gpu.core.Code
---@return gpu.Kernel
function compile.kernel(ctx, description, code)
  local kernel = core.newKernel(ctx, description)
  local ok, problem = pcall(compile.pipeline, ctx, kernel, code)
  if not ok then
    kernel:close()
    error(problem, 0)
  end
  return kernel
end

return compile
