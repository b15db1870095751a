// The arguments that every kernel of a matrix product takes, and how a workgroup finds its share.
//
// The two operands are alike: each has an outer axis (the left's rows, the right's columns), and
// the inner axis that they share. A uvec2 holds something of each side. The inner axis is cut into
// parts of `span`, and the results of each part follow all those of the part before.
const uint LEFT = 0u, RIGHT = 1u, BATCH_WORDS = 18u;
const uvec2 BYTES = uvec2(LEFT_BYTES, RIGHT_BYTES);

// A product that is subtracted from a view has one batch axis, and then that view's strides.
#ifdef SUBTRACTS
const uint MAX_BATCH_RANK = 1u, MATRIX_STRIDE = 3u, ROW_STRIDE = 4u, COLUMN_STRIDE = 5u;
#else
const uint MAX_BATCH_RANK = BATCH_WORDS / 3u;
#endif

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
  uint batch[BATCH_WORDS];
};

const uint SPAN_BITS = 21u;

uint partSpan() {
  return spanAndLaunch % (1u << SPAN_BITS);
}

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
  uint64_t first = uint64_t(matrix) * partSpan();
  starts[LEFT] += first * innerBytes(LEFT);
  starts[RIGHT] += first * innerBytes(RIGHT);
  return first < inner ? min(partSpan(), inner - uint(first)) : 0u;
}

// Tiles go down bands of rows, so that those which run together share lines in the cache.
uvec2 findTile(uint tile, uvec2 tiles) {
  const uint BAND = 8u;
  uint top = tile / (BAND * tiles.y) * BAND, height = min(BAND, tiles.x - top);
  uint within = tile - top * tiles.y;
  return uvec2(top + within % height, within / height);
}
