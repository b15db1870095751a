// How both matrix products see their arguments. The prelude names the types Left, Right and Result,
// and Sum, in which products are added, with its vector of four, Quad.
//
// The two operands are alike: each has an outer axis (the left's rows, the right's columns), and
// the inner axis that they share. A uvec2 holds something of each side. The inner axis is cut into
// parts of `span`, and the results of each part follow all those of the part before.
const uint LEFT = 0u, RIGHT = 1u, MAX_BATCH_RANK = 6u;
const uvec2 BYTES = uvec2(LEFT_BYTES, RIGHT_BYTES);

// Strides are in elements.
layout(push_constant, scalar) uniform Arguments {
  LeftIn left;
  RightIn right;
  ResultOut result;
  uint rows, columns, inner;
  // Two numbers share this word, since a device may have only 128 bytes for these arguments.
  uint spanAndLaunch;
  uint rowStride, columnStride, leftInnerStride, rightInnerStride;
  // For each axis, the fastest first, its length and each side's stride. A length of 0 ends them.
  uint batch[3u * MAX_BATCH_RANK];
};

layout(buffer_reference, scalar, buffer_reference_align = 16) writeonly buffer QuadOut {
  Quad value;
};

const uint SPAN_BITS = 21u;

// A huge product is several launches of one grid, each going on where the one before ended.
uint productGroup() {
  return (spanAndLaunch >> SPAN_BITS) * gl_NumWorkGroups.x * gl_NumWorkGroups.y + groupNumber();
}

uint64_t outerBytes(uint side) {
  return uint64_t(side == LEFT ? rowStride : columnStride) * BYTES[side];
}

uint64_t innerBytes(uint side) {
  return uint64_t(side == LEFT ? leftInnerStride : rightInnerStride) * BYTES[side];
}

// Finds where the operands of one result matrix start, and gives the length of its part of the
// inner axis, which is 0 past the last matrix.
uint locate(uint matrix, out uint64_t starts[2]) {
  starts = uint64_t[](uint64_t(left), uint64_t(right));
  [[unroll]] for (uint axis = 0u; axis < MAX_BATCH_RANK; axis++) {
    uint dimension = batch[3u * axis];
    if (dimension != 0u) {
      uint64_t index = matrix % dimension;
      starts[LEFT] += index * batch[3u * axis + 1u] * LEFT_BYTES;
      starts[RIGHT] += index * batch[3u * axis + 2u] * RIGHT_BYTES;
      matrix /= dimension;
    }
  }
  uint span = spanAndLaunch % (1u << SPAN_BITS);
  uint64_t first = uint64_t(matrix) * span;
  starts[LEFT] += first * innerBytes(LEFT);
  starts[RIGHT] += first * innerBytes(RIGHT);
  return first < inner ? min(span, inner - uint(first)) : 0u;
}

Sum loadOne(uint side, uint64_t address) {
  if (side == LEFT) return Sum(loadLeft(LeftIn(address), 0ul));
  return Sum(loadRight(RightIn(address), 0ul));
}

// Four adjacent elements, aligned to their whole size or to 16 bytes.
Quad loadQuad(uint side, uint64_t address) {
  uvec4 first = loadUnit(address, min(4u * BYTES[side], 16u));
  uvec4 second = BYTES[side] == 8u ? loadUnit(address + 16u, 16u) : first;
  Quad quad;
  [[unroll]] for (uint item = 0u; item < 4u; item++) {
    uvec4 words = item < 2u ? first : second;
    uint place = item % (16u / BYTES[side]);
    quad[item] = side == LEFT ? Sum(unpackLeft(words, place)) : Sum(unpackRight(words, place));
  }
  return quad;
}

void storeOne(uint64_t index, Sum sum) {
  storeResult(result, index, normalResult(toResult(sum)));
}
