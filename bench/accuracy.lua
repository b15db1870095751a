-- Prints the worst error of each math function on the default device, in ULP:
--
--   eval "$(make -s env)"; luajit bench/accuracy.lua [SAMPLES [STEP]]
--
-- Both types are sampled (a million inputs by default) against the C library's `long double`,
-- through the specs' NumPy 2. Then every STEPth `f32` (all 2^32 of them, except on a CPU) goes
-- through each function of one operand, against the `f64` form that was just checked.
local accuracy = require "spec.support.accuracy"
local body = require "gpu.kernel.body"
local gpu = require "gpu"
local operations = require "gpu.array.operations"

local ctx = gpu.open()
local samples = tonumber(arg[1]) or 1e6
local step = tonumber(arg[2]) or ctx:info().kind == "cpu" and 61 or 1

local HEADER = [[
#include "array/FILE.glsl"
#define GPU_DOUBLE
#include "array/FILE.glsl"

float errorAt(float x) {
  float got = SINGLE;
  double wanted = DOUBLE;
  if (got == float(wanted) && isinf(got) || isnan(got) && isnan(wanted)) return 0.0;
  if (gpu_magnitude(x) < 0x800000u || abs(wanted) < GPU_POWER_OF_TWO(-126)) return 0.0;
  int exponent;
  gpu_split(wanted, exponent);
  return float(abs(got - wanted) * GPU_POWER_OF_TWO(23 - exponent));
}
]]

-- The bits of positive floats order as they do, with NaN last.
local BODY = [[
uint error = gpu_magnitude(errorAt(uintBitsToFloat(first + i * step)));
if (error > worst(0)) atomicMax(worst(0), error);
]]

---@param name string
---@return number
local function sweep(name)
  local row = operations[name]
  local single, double = row.float:gsub("$a", "x"), row.float:gsub("$a", "double(x)")
  local header =
    HEADER:gsub("%f[%w_]%u+%f[^%w_]", { FILE = row.file, SINGLE = single, DOUBLE = double })
  local kernel =
    body.library(ctx, "u32 first, u32 step, inout u32 worst[]", BODY, { header = header })
  local worst = ctx:zeros("u32", 1)
  for first = 0, 2 ^ 32 - 1, 2 ^ 28 do
    kernel:launch(math.ceil(2 ^ 28 / step), first, step, worst)
  end
  return worst:reinterpret("f32"):item()
end

---@param command string
---@return string
local function shell(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "*a"
  pipe:close()
  return output
end

---@param source string
---@param folder string
---@return string
local function runPython(source, folder)
  local file = assert(io.open(folder .. "/script.py", "w"))
  file:write(source)
  file:close()
  return shell(([[python=$(sh tools/numpy.sh) && cd '%s' && "$python" script.py]]):format(folder))
end

print(ctx:driver())
local folder = shell("mktemp -d"):match "[^\n]+"
for _, typeName in ipairs { "f32", "f64" } do
  for _, result in
    ipairs(accuracy.measure(ctx, typeName, math.ceil(samples / 12), folder, runPython))
  do
    print(("%s %-12s %6.3f  %s"):format(typeName, result.name, result.error, result.example))
  end
end
shell(("rm -r '%s'"):format(folder))
for name in accuracy.UNARY:gmatch "%S+" do
  print(("f32 %-12s %6.3f  over one input in every %d"):format(name, sweep(name), step))
end
