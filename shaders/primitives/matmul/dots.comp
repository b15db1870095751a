// A matrix product as separate dot products, for shapes that would leave tiles nearly empty and do
// not suit vectors.comp, such as two vectors or a batch of tiny matrices. 2^LEVELS invocations share
// each one, and add their sums in a fixed order.
//
// With ALONG_INNER, neighbouring invocations take neighbouring terms; without, neighbouring
// results. With VECTORS, a term is four elements, which both sides load at once.
#version 460
#include "operands.glsl"

layout(local_size_x = THREADS) in;
const uint LANES = 1u << LEVELS, RESULTS = THREADS / LANES, UNROLL = 4u;
const uint WIDTH = VECTORS != 0 ? 4u : 1u;

shared Sum partial[THREADS];

Sum term(uint64_t starts[2], uint position) {
#if VECTORS
  Quad products = loadQuad(LEFT, starts[LEFT] + position * LEFT_BYTES) *
                  loadQuad(RIGHT, starts[RIGHT] + position * RIGHT_BYTES);
  return (products.x + products.y) + (products.z + products.w);
#else
  return loadOne(LEFT, starts[LEFT] + position * innerBytes(LEFT)) *
         loadOne(RIGHT, starts[RIGHT] + position * innerBytes(RIGHT));
#endif
}

void main() {
  uint thread = gl_LocalInvocationID.x;
  uint lane = ALONG_INNER != 0 ? thread % LANES : thread / RESULTS;
  uint index = productGroup() * RESULTS + (ALONG_INNER != 0 ? thread / LANES : thread % RESULTS);
  uint64_t starts[2];
  uint terms = locate(index / columns / rows, starts);
  starts[LEFT] += index / columns % rows * outerBytes(LEFT);
  starts[RIGHT] += index % columns * outerBytes(RIGHT);

  // Several loads are in flight at once only where no branch stands between them.
  const uint STEP = LANES * WIDTH;
  Sum sum = Sum(0);
  uint position = lane * WIDTH;
  for (; position + (UNROLL - 1) * STEP < terms; position += UNROLL * STEP) {
    Sum some = Sum(0);
    [[unroll]] for (uint item = 0u; item < UNROLL; item++) {
      some += term(starts, position + item * STEP);
    }
    sum += some;
  }
  for (; position < terms; position += STEP) sum += term(starts, position);

  [[unroll]] for (uint level = 1u; level <= LEVELS; level++) {
    uint reach = LANES >> level;
    if (lane >= reach && lane < 2u * reach) partial[thread] = sum;
    barrier();
    if (lane < reach) sum += partial[thread + reach * (ALONG_INNER != 0 ? 1u : RESULTS)];
  }
#ifdef SUBTRACTS
  uint64_t target = findResult(index / columns / rows, index / columns % rows, index % columns);
  if (lane == 0u && terms > 0u) storeOne(target, loadEarlier(target) - sum);
#else
  if (lane == 0u && terms > 0u) storeOne(index, sum);
#endif
}
