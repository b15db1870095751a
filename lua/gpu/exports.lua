-- Where the functions of the Lua layer live. A module is loaded when one of its functions is first
-- called, so a program pays only for those that it uses.
local core = require "gpu.core"

local exports = {}

---Each list is of names in the table that the module returns.
---@class gpu.exports.Module
---@field gpu string? functions of `gpu`
---@field both string? functions of `gpu` that are also methods of Buffer
---@field Buffer string? methods
---@field Context string?
---@field Kernel string?
---@field operators string? metamethods of Buffer

---@type table<string, gpu.exports.Module>
local MODULES = {
  ["gpu.kernel.body"] = { Context = "kernel" },
  ["gpu.kernel.shader"] = { Context = "shader" },
  ["gpu.kernel.generated"] = { Context = "compileGenerated" },
  ["gpu.kernel.registry"] = { Context = "define pipeline" },
  ["gpu.kernel.methods"] = { Kernel = "parameters spirv typeOf launchAndSynchronize" },
  ["gpu.stream"] = { Context = "stream" },
  ["gpu.hosts"] = { Context = "adopt" },
  ["gpu.profile"] = { Context = "profile" },
  ["gpu.io.npy"] = { Context = "load", Buffer = "save" },
  ["gpu.primitives.sort"] = { both = "sort argsort" },
  ["gpu.primitives.histogram"] = { both = "histogram" },
  ["gpu.primitives.scan"] = { both = "scan" },
  ["gpu.primitives.select"] = { both = "mask compact filter" },
  ["gpu.primitives.runs"] = { both = "runLengthEncode reduceByKey" },
  ["gpu.primitives.reduce"] = { both = "reduce argmin argmax argminByKey" },
  ["gpu.array.elementwise"] = {
    both = "abs sqrt exp log log1p sin cos tan atan2 tanh floor ceil round minimum maximum clamp "
      .. "isnan lt le gt ge eq ne where band bor bxor bnot lshift rshift floorDivide astype",
    Buffer = "assign",
    operators = "__add __sub __mul __div __mod __pow __unm __lt __le",
  },
  ["gpu.array.fuse"] = { gpu = "fuse" },
  ["gpu.array.reductions"] = { both = "sum min max mean any all dot" },
  ["gpu.array.matmul"] = { both = "matmul" },
  ["gpu.array.indexing"] = { both = "take", Buffer = "put", gpu = "concat" },
  ["gpu.array.making"] = { Context = "arange random" },
  ["gpu.array.show"] = { Buffer = "show" },
}

---@param targets table[]
---@param module string
---@param name string
local function defer(targets, module, name)
  local function first(...)
    local real = core.require(module)[name]
    for _, target in ipairs(targets) do
      target[name] = target[name] == first and real or target[name]
    end
    return real(...)
  end
  for _, target in ipairs(targets) do
    target[name] = first
  end
end

---Adds every function to its class, and those of the module to `gpu`.
---@param gpu table
function exports.install(gpu)
  for module, lists in pairs(MODULES) do
    for place, names in pairs(lists) do
      local targets = place == "both" and { gpu, core.classes.Buffer }
        or { place == "gpu" and gpu or core.classes[place] or core.operators }
      for name in names:gmatch "%S+" do
        defer(targets, module, name)
      end
    end
  end
end

return exports
