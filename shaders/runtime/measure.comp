// Works out a counted view's length, and the grid that covers it.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "runtime/memory.glsl"

layout(local_size_x = 1) in;
const uint GRID_WIDTH = 65535u;

layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Plan {
  uvec3 grid;
  uint least;
};

layout(push_constant, scalar) uniform Arguments {
  Plan plan;
  uint64_t counter, copy; // either may be 0
  uint64_t scale;         // items of work for each of the length
  uint skip, step, capacity;
  uint span;    // items that a group takes
  uint chained; // whether the plan holds another view's length, which also bounds this one
};

void main() {
  uint length = chained != 0u ? plan.least : capacity;
  uint value = loadOptional(counter, uint64_t(plan), 0u);
  if (counter != 0ul) length = min(length, value > skip ? (value - skip - 1u) / step + 1u : 0u);
  uint64_t groups = (length * scale + span - 1ul) / span;
  uint rows = uint((groups + GRID_WIDTH - 1ul) / GRID_WIDTH);
  // Rows are even, since idle groups cost.
  uint width = rows > GRID_WIDTH ? GRID_WIDTH : (uint(groups) + rows - 1u) / max(rows, 1u);
  plan.grid = uvec3(rows > 0u ? width : 0u, clamp(rows, 1u, GRID_WIDTH),
                    rows > GRID_WIDTH ? 2u : 1u);
  plan.least = length;
  if (copy != 0ul) Bytes4(copy).value = length;
}
