-- Makes a generated kernel from WGSL, on a context of the wgpu provider.
local check = require "gpu.check"
local core = require "gpu.core"
local declarations = require "gpu.wgsl.declarations"
local device = require "gpu.shader.device"
local generated = require "gpu.kernel.generated"
local newMeasure = require "gpu.wgsl.measure"
local tokens = require "gpu.wgsl.tokens"

local wgsl = {}

---Puts the line first, as compilers do, and drops the lines that only name wgpu's own call.
---@param refusal string?
local function raiseRefusal(refusal)
  if refusal then
    local reason = refusal:match "In wgpu%a+%s*(.*)" or refusal
    reason = reason:gsub("^Shader ?'?'? ", ""):gsub("%s+$", "")
    local line = reason:match "\n +\226\148\140\226\148\128 %a*(:%d+)"
    check.fail("compile", "wgsl%s: %s", line or "", reason)
  end
end

---@param module gpu.wgsl.Module
---@param name string
---@return gpu.wgsl.Declaration entry
---@return boolean isOnly
local function findEntry(module, name)
  local names, entries = {}, 0
  for _, declaration in ipairs(module.list) do
    local attributes = declaration.attributes
    names[#names + 1] = attributes.compute and declaration.name or nil
    entries = entries
      + ((attributes.compute or attributes.vertex or attributes.fragment) and 1 or 0)
  end
  local entry = module.named[name]
  if not (entry and entry.attributes.compute) then
    local message = "the WGSL has no compute entry point %s; it has %s"
    local known = #names > 0 and table.concat(names, ", ") or "none"
    check.fail("argument", message, check.describe(name), known)
  end
  return entry, entries == 1
end

---What a binding of group 0 is for, and how it must be declared.
---@param request gpu.kernel.Request
---@param binding number
---@return string? role
---@return string? declared
local function roleOf(request, binding)
  local slots = request.reads + request.writes
  if binding < request.reads then
    return ("read slot %d"):format(binding), "storage, read"
  elseif binding < slots then
    return ("write slot %d"):format(binding - request.reads), "storage, read_write"
  elseif binding == slots then
    return "the uniform block", "uniform"
  end
end

---@param variable gpu.wgsl.Declaration
---@param request gpu.kernel.Request
---@param measure gpu.wgsl.Measure
---@return integer binding
local function checkBinding(variable, request, measure)
  local attributes, space = variable.attributes, variable.space
  local group = attributes.group and measure:integer(attributes.group[1])
  local binding = attributes.binding and measure:integer(attributes.binding[1])
  local role, wanted
  if group == 0 then
    role, wanted = roleOf(request, binding)
  end
  local declared = space == "storage" and "storage, " .. (variable.access or "read") or space
  if not role then
    local message = "%s has the variable %s, which is not one of its %d read slots, %d write slots "
      .. "and one uniform block in group 0"
    check.fail("argument", message, request.name, variable.name, request.reads, request.writes)
  elseif declared ~= wanted then
    local message = "with %d reads and %d writes, binding %d of %s is %s, so %s must be var<%s>"
    local reads, writes, name = request.reads, request.writes, request.name
    check.fail("argument", message, reads, writes, binding, name, role, variable.name, wanted)
  end
  return math.floor(binding)
end

---@param variable gpu.wgsl.Declaration
---@param request gpu.kernel.Request
---@param measure gpu.wgsl.Measure
---@param parameters gpu.core.Parameter[]
local function describeBinding(variable, request, measure, parameters)
  local parameter = parameters[checkBinding(variable, request, measure) + 1]
  local layout = measure:layout(variable.type)
  if parameter then
    parameter.stride = layout.stride
    parameter.minimumBytes = layout.stride and layout.unsized and 0 or layout.size
  else
    -- A caller need not count a struct's last padding, within the 16 bytes that the block gets.
    local extent = layout.extent or layout.size
    local fits = layout.size <= extent + -extent % 16
    generated.checkUniformBytes(request, fits and extent or layout.size)
  end
end

---Those that an entry point uses come last, and so decide a binding that several share.
---@param module gpu.wgsl.Module
---@param used table<gpu.wgsl.Declaration, true>
---@param isOnly boolean with no other entry point, the buffers that it leaves unused count too
---@return gpu.wgsl.Declaration[]
local function variablesOf(module, used, isOnly)
  local list = {}
  for _, variable in ipairs(module.list) do
    local isBuffer = variable.space == "storage" or variable.space == "uniform"
    list[#list + 1] = isOnly and isBuffer and not used[variable] and variable or nil
  end
  for _, variable in ipairs(module.list) do
    list[#list + 1] = variable.keyword == "var" and used[variable] and variable or nil
  end
  return list
end

---@param list string[] the module's tokens
---@param request gpu.kernel.Request
---@param limits table<string, integer>
---@return gpu.core.Description
local function describe(list, request, limits)
  local module = declarations.read(list)
  local entry, isOnly = findEntry(module, request.name)
  local measure, used, threads = newMeasure(module), declarations.usedBy(module, entry), { 1, 1, 1 }
  for axis, size in ipairs(entry.attributes.workgroup_size) do
    threads[axis] = measure:integer(size)
  end
  local description, shared = generated.describe(request, threads), 0
  device.checkLimit(request.name, request.threads, limits.threads, "threads in a workgroup")
  for _, variable in ipairs(variablesOf(module, used, isOnly)) do
    if variable.space == "workgroup" then
      shared = shared + measure:layout(variable.type).size
    elseif variable.space ~= "private" then
      describeBinding(variable, request, measure, description.parameters)
    end
  end
  device.checkLimit(request.name, shared, limits.sharedBytes, "bytes of shared memory")
  return description
end

---@param ctx gpu.Context
---@param text string
---@param request gpu.kernel.Request
---@param limits table<string, integer> as in `ctx:info()`
---@return gpu.Kernel
function wgsl.compile(ctx, text, request, limits)
  local list = tokens.split(text)
  local described, kernel = pcall(function()
    return core.newKernel(ctx, describe(list, request, limits))
  end)
  if not described then
    -- A mistake in the code comes first, since it may be the cause.
    raiseRefusal(core.checkCode(ctx, text))
    error(kernel, 0)
  end
  local ok, problem = pcall(core.addCode, kernel, text)
  if problem then
    kernel:close()
    if not ok then
      error(problem, 0)
    end
    raiseRefusal(problem)
  end
  return kernel
end

return wgsl
