// Passes on a grid that was computed on the device, unless it is past the limits.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "runtime/memory.glsl"
#include "fault.glsl"

layout(local_size_x = 1) in;
const uint FAULT_IN_GRID = 0xffffffffu;

layout(buffer_reference, scalar, buffer_reference_align = 4) writeonly buffer Plan { uvec3 grid; };

layout(push_constant, scalar) uniform Arguments {
  gpu_FaultRecord record;
  Plan plan;
  uint64_t groups, stride;
  uint kernel;
  uint threads; // 0 if any number of invocations may run
  uvec3 limits;
};

void main() {
  uvec3 grid = uvec3(Bytes4(groups).value, Bytes4(groups + stride).value,
                     Bytes4(groups + 2ul * stride).value);
  const uint64_t most = 0xfffffffful;
  uint64_t count = min(min(uint64_t(grid.x) * grid.y, most + 1ul) * grid.z, most + 1ul);
  bool fits = all(lessThanEqual(grid, limits)) && count * threads <= most;
  plan.grid = fits ? grid : uvec3(0u);
  if (!fits && gpu_claimFault(record)) {
    [[unroll]] for (int axis = 0; axis < 3; axis++) {
      record.gpu_index[axis] = int64_t(grid[axis]);
      record.gpu_shape[axis] = limits[axis];
    }
    gpu_finishFault(record, kernel, FAULT_IN_GRID, 3u);
  }
}
