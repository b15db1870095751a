// Copies elements between any two layouts, in row-major order on each side. An element moves in
// equal units of up to 16 bytes, so neighbouring invocations touch neighbouring bytes.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "runtime/memory.glsl"

layout(local_size_x = 256) in;
const uint ITEMS = 4u;

layout(buffer_reference, scalar, buffer_reference_align = 8) readonly buffer Side {
  uint64_t address;
  uint first, rank;
  uint64_t strides[8]; // in bytes
  uint dims[8];
};
const uint64_t SIDE_BYTES = 112ul;

layout(push_constant, scalar) uniform Arguments {
  uint64_t sides;  // the target's, then the source's
  uint64_t length; // the address of a counted length, or 0 for a length of 1
  uint64_t scale;  // the units to move for each of that length
  uint unit, units;
};

void locate(Side side, uint elements[ITEMS], inout uint64_t addresses[ITEMS]) {
  uint64_t base = side.address;
  uint first = side.first;
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    elements[item] += first;
    addresses[item] += base;
  }
  for (uint axis = side.rank - 1u; axis > 0u; axis--) {
    uint dim = side.dims[axis];
    uint64_t stride = side.strides[axis];
    [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
      uint rest = elements[item] / dim;
      addresses[item] += uint64_t(elements[item] - rest * dim) * stride;
      elements[item] = rest;
    }
  }
  uint64_t stride = side.strides[0];
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    addresses[item] += uint64_t(elements[item]) * stride;
  }
}

void main() {
  const uint threads = gl_WorkGroupSize.x;
  uint64_t total = scale * loadOptional(length, sides, 1u);
  uint64_t start = uint64_t(groupNumber()) * (threads * ITEMS) + gl_LocalInvocationID.x;
  uint elements[ITEMS];
  uint64_t to[ITEMS], from[ITEMS];
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    uint64_t place = start + item * threads;
    elements[item] = uint(place);
    // Division in 64 bits is slow, and seldom needed.
    if (units > 1u) {
      if (total <= 0xfffffffful) elements[item] /= units;
      else elements[item] = uint(place / units);
    }
    to[item] = from[item] = (uint(place) - elements[item] * units) * unit;
  }
  locate(Side(sides), elements, to);
  locate(Side(sides + SIDE_BYTES), elements, from);
  // All loads come before any store, so that they are in flight together.
  uvec4 values[ITEMS];
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    if (start + item * threads < total) values[item] = loadUnit(from[item], unit);
  }
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    if (start + item * threads < total) storeUnit(to[item], unit, values[item]);
  }
}
