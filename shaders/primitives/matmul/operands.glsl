// Loads and stores of the products that do without tensor cores. The prelude names the types Left,
// Right and Result, and Sum, in which products are added, with its vector of four, Quad.
#include "arguments.glsl"

layout(buffer_reference, scalar, buffer_reference_align = 16) writeonly buffer QuadOut {
  Quad value;
};

// The library's shaders fuse a product with a sum only where they say so.
#if RESULT_IS_FLOAT
#define multiplyAdd fma
#else
#define multiplyAdd(a, b, c) ((a) * (b) + (c))
#endif

Sum loadOne(uint side, uint64_t address) {
#ifdef LEFT_IS_ONES
  if (side == LEFT) return Sum(1);
#endif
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

#ifdef SUBTRACTS
uint64_t findResult(uint64_t matrix, uint64_t row, uint64_t column) {
  return matrix * batch[MATRIX_STRIDE] + row * batch[ROW_STRIDE] + column * batch[COLUMN_STRIDE];
}

Sum loadEarlier(uint64_t index) {
  return Sum(loadResult(ResultIn(uint64_t(result)), index));
}
#endif
