// Copies between layouts that run fastest along different axes. A tile is read along the source's
// axis and written along the target's, turning in shared memory, so both sides move whole lines.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "runtime/memory.glsl"

layout(local_size_x = 256) in;
const uint TILE = 32u, ITEMS = 4u, PITCH = TILE / ITEMS;

layout(push_constant, scalar) uniform Arguments {
  uint64_t to, from;
  // In bytes, for a batch, the source's fastest axis and the target's.
  uint64_t toStrides[3], fromStrides[3];
  uint dims[3], unit;
};

// The odd width puts a column's words in different banks.
shared uint tile[TILE][TILE + 1u];

void main() {
  uint across = (dims[1] - 1u) / TILE + 1u, down = (dims[2] - 1u) / TILE + 1u;
  uint group = groupNumber();
  uint batch = group / (across * down);
  if (batch >= dims[0]) return;
  uvec2 corner = uvec2(group / down % across, group % down) * TILE;
  uvec2 room = uvec2(dims[1], dims[2]) - corner;
  uint lane = gl_LocalInvocationID.x % TILE, line = gl_LocalInvocationID.x / TILE;

  uint64_t source = from + batch * fromStrides[0] + (corner.x + lane) * fromStrides[1] +
                    (corner.y + line) * fromStrides[2];
  uvec4 values[ITEMS];
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    values[item] = uvec4(0u);
    if (lane < room.x && line + item * PITCH < room.y) {
      values[item] = loadUnit(source + item * PITCH * fromStrides[2], unit);
    }
  }

  // A word at a time, so that the tile is as small as most elements need.
  [[unroll]] for (uint word = 0u; word < 4u; word++) {
    if (word * 4u >= unit) break;
    if (word > 0u) barrier();
    [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
      tile[line + item * PITCH][lane] = values[item][word];
    }
    barrier();
    [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
      values[item][word] = tile[lane][line + item * PITCH];
    }
  }

  uint64_t target = to + batch * toStrides[0] + (corner.x + line) * toStrides[1] +
                    (corner.y + lane) * toStrides[2];
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    if (lane < room.y && line + item * PITCH < room.x) {
      storeUnit(target + item * PITCH * toStrides[1], unit, values[item]);
    }
  }
}
