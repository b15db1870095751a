-- Artifacts in both forms, from one description. It opens no device.
local compiler = require "gpu.compiler"

local artifacts = {}

local GLSL = {
  slot = "layout(set = $set, binding = $slot) $access buffer B$name { $type $name[]; };",
  access = { "readonly", "" },
  word = "uint $name;",
  module = [[
#version 450
layout(local_size_x = $threads) in;
$slots
layout(set = 2, binding = 0) uniform Block { $words } block;
#define length(slot) uint(slot.length())
void main() {
  uvec3 groups = gl_NumWorkGroups;
  uint i = (gl_WorkGroupID.y * groups.x + gl_WorkGroupID.x) * $threads + gl_LocalInvocationID.x;
  if (i < block.count) { $body }
}]],
  types = { u32 = "uint", vec3 = "vec3" },
}

local WGSL = {
  slot = "@group(0) @binding($place) var<storage, $access> $name: array<$type>;",
  access = { "read", "read_write" },
  word = "$name: u32,",
  module = [[
$slots
struct Block { $words }
@group(0) @binding($count) var<uniform> block: Block;
@compute @workgroup_size($threads)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) lane: u32) {
  let i = (group.y * groups.x + group.x) * $threads + lane;
  if (i < block.count) { $body }
}]],
  types = { u32 = "u32", vec3 = "vec3f" },
}

local function fill(template, values)
  return (template:gsub("%$(%a+)", values))
end

local function write(language, options, body)
  local names, slots, words = {}, {}, { fill(language.word, { name = "count" }) }
  for set, prefix in ipairs { "r", "w" } do
    for slot = 0, (set == 1 and options.reads or options.writes) - 1 do
      local values = { set = set - 1, slot = slot, place = #names, name = prefix .. slot }
      values.access, values.type = language.access[set], language.types[options.element or "u32"]
      names[#names + 1] = values.name
      slots[#slots + 1] = values.name ~= options.omit and fill(language.slot, values) or nil
    end
  end
  for _, suffix in ipairs { "Extent", "Offset" } do
    for _, name in ipairs(names) do
      words[#words + 1] = fill(language.word, { name = name .. suffix })
    end
  end
  for scalar = 0, (options.scalars or 0) - 1 do
    words[#words + 1] = fill(language.word, { name = "s" .. scalar })
  end
  local text = fill(language.module, {
    threads = options.threads or 256,
    slots = table.concat(slots, "\n"),
    words = table.concat(words, " "),
    count = #names,
    body = body,
  })
  return text, 4 * #words
end

-- The artifacts and block size of a shader whose slots are arrays r0, r1, ... and w0, w1, ..., and
-- whose `block` has count, r0Extent, r0Offset and so on. `options` has `reads`, `writes` and a
-- `body` that both languages take, in which `i` is the position, `groups` the grid, and
-- `length(slot)` a slot's length. It may have `scalars` (a count of words s0, s1, ...), `threads`,
-- `element` ("u32" or "vec3") and `omit` (a slot's name).
function artifacts.new(options)
  local glsl, bytes = write(GLSL, options, options.body)
  local wgsl = write(WGSL, options, (options.body:gsub("length%(", "arrayLength(&")))
  local spirv, problem = compiler.results(compiler.glsl({ { name = "artifact", text = glsl } }, {}))
  return { spirv = assert(spirv, problem), wgsl = wgsl, entrypoint = "main" }, bytes
end

-- w0 = r0 + s0 on `u32`. Its block has 24 bytes.
artifacts.ADD = {
  reads = 1,
  writes = 1,
  scalars = 1,
  body = "w0[block.w0Offset + i] = r0[block.r0Offset + i] + block.s0;",
}

return artifacts
