-- Shaders that follow the protocol of generated kernels, as a compiler would write them.
local helper = require "spec.support.helper"

local generated = {}

-- The most that every device allows. The conformance spec tries the default.
local THREADS = 128

local TEMPLATE = [[
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = $threads) in;
$slots
layout(set = 2, binding = 0) uniform Block { $block };
void main() {
  uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
  uint i = group * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
  if (i < count) { $body }
}
]]

-- The artifacts and block size of a shader whose slots are arrays r0, r1, ... and w0, w1, ...,
-- with r0Extent, r0Offset and so on. `options` has `reads`, `writes`, `body`, and may have
-- `scalars` (a count of words s0, s1, ...), `threads`, `element` and `omit` (a slot's name).
function generated.artifacts(options)
  local slots, extents, offsets = {}, {}, {}
  for set, prefix in ipairs { "r", "w" } do
    for binding = 0, (set == 1 and options.reads or options.writes) - 1 do
      local name = prefix .. binding
      if name ~= options.omit then
        slots[#slots + 1] = ("layout(set = %d, binding = %d) %s buffer B%s { %s %s[]; };"):format(
          set - 1,
          binding,
          set == 1 and "readonly" or "",
          name,
          options.element or "uint",
          name
        )
      end
      extents[#extents + 1] = ("uint %sExtent;"):format(name)
      offsets[#offsets + 1] = ("uint %sOffset;"):format(name)
    end
  end
  local scalars = helper.sequence(options.scalars or 0, function(place)
    return ("uint s%d;"):format(place)
  end)
  local glsl = TEMPLATE:gsub("%$(%a+)", {
    threads = options.threads or THREADS,
    slots = table.concat(slots, "\n"),
    block = "uint count;" .. table.concat(extents) .. table.concat(offsets) .. table.concat(
      scalars
    ),
    body = options.body,
  })
  return { spirv = helper.spirv(glsl), entrypoint = "main" }, 4 * (1 + 2 * #extents + #scalars)
end

function generated.compile(ctx, options)
  local artifacts, bytes = generated.artifacts(options)
  return ctx:compileGenerated(
    artifacts,
    options.reads,
    options.writes,
    bytes,
    options.threads or THREADS
  )
end

local addArtifacts

-- The artifacts of w0 = r0 + s0 on `u32`: one read slot, one write slot, a block of 24 bytes.
function generated.addArtifacts()
  addArtifacts = addArtifacts
    or generated.artifacts {
      reads = 1,
      writes = 1,
      scalars = 1,
      body = "w0[w0Offset + i] = r0[r0Offset + i] + s0;",
    }
  return { spirv = addArtifacts.spirv, entrypoint = "main" }
end

function generated.add(ctx)
  return ctx:compileGenerated(generated.addArtifacts(), 1, 1, 24, THREADS)
end

-- A binding of a kernel with one slot of each kind, over all of `target`.
function generated.bind(kernel, source, target)
  local binding = target.context:bindKernel(kernel, target.count)
  binding:setRead(0, source, true)
  binding:setWrite(0, target, true)
  return binding
end

return generated
