// Convolution by a kernel so small that registers hold it, whose sides are compiled in. An
// invocation makes RUN results along z, and uses each input that it loads for all of them that need
// it. Neighbouring invocations lie along x and then y, and share their inputs through the cache, so
// there is no shared memory and no barrier.
//
// The optimiser takes seconds to unroll loops over all of this, so the prelude writes them out.
// EACH_X(DO) is DO(0) DO(1) and so on for the taps along x, and likewise EACH_Y, EACH_Z and EACH_ITEM.
// EACH_IN_PLANE(DO, a, b) is DO(x, y, a, b) for the taps of one z.
#version 460
layout(local_size_x = THREADS) in;

#include "edges.glsl"
#include "product.glsl"

// Strides are in elements, and w is the batch.
layout(push_constant, scalar) uniform Arguments {
  SourceIn source;
  WeightIn weights;
  ResultOut result;
  uvec4 sourceStrides, resultStrides, results;
  uvec3 weightStrides, sizes, before;
  uint edge;
};

const uvec3 TAPS = uvec3(TAPS_X, TAPS_Y, TAPS_Z);

// They count from the kernel's end, so that tap t meets the input t places after a result's first.
Sum factors[TAPS_Z][TAPS_Y][TAPS_X];

uint64_t offsetOf(uvec4 at, uvec4 strides) {
  return uint64_t(at.x) * strides.x + uint64_t(at.y) * strides.y + uint64_t(at.z) * strides.z +
         uint64_t(at.w) * strides.w;
}

Sum loadInput(uint64_t offset) {
  Source value = loadSource(source, offset);
  return SUM_OF_SOURCE(value);
}

Sum loadFactor(uvec3 tap) {
  uvec3 steps = TAPS - 1u - tap;
  Weight weight = loadWeight(weights, offsetOf(uvec4(steps, 0u), uvec4(weightStrides, 0u)));
  return SUM_OF_WEIGHT(weight);
}

void store(uint64_t offset, Sum sum) {
  storeResult(result, offset, normalResult(toResult(sum)));
}

// SCHEDULE has a LOAD_PLANE for each z of the inputs, and after it an ADD_PLANE for each result that
// the plane is a part of.
#define LOAD_INPUT(column, row, a, b) \
  values[row][column] = loadInput(plane + uint64_t(row) * sourceStrides.y + column * strideX);
#define LOAD_PLANE EACH_IN_PLANE(LOAD_INPUT, 0, 0) plane += sourceStrides.z;
#define ADD_INPUT(x, y, item, z) sums[item] = ADD_PRODUCT(sums[item], factors[z][y][x], values[y][x]);
#define ADD_PLANE(item, z) EACH_IN_PLANE(ADD_INPUT, item, z)
#define CLEAR(item) sums[item] = Sum(0);
#define STORE(item) store(target + uint64_t(item) * resultStrides.z, sums[item]);

// For a run whose inputs all lie within the source.
void runInside(uvec4 corner, uint64_t target) {
  uint64_t plane = offsetOf(corner, sourceStrides), strideX = IS_DENSE != 0 ? 1u : sourceStrides.x;
  Sum sums[RUN], values[TAPS_Y][TAPS_X];
  EACH_ITEM(CLEAR)
  SCHEDULE
  EACH_ITEM(STORE)
}

// For any other run. It adds in the same order. A product with a zero from beyond the source is
// left out, since a factor may be infinite.
#define FOLD_X(tap) xs[tap] = fold(corner.x + tap, sizes.x, edge);
#define FOLD_Y(tap) ys[tap] = fold(corner.y + tap, sizes.y, edge);
#define ADD_IF_INSIDE(column, row, z, b) \
  isInside = all(lessThan(uvec3(xs[column], ys[row], at), sizes)); \
  value = loadInput(!isInside ? 0ul : plane + uint64_t(ys[row]) * sourceStrides.y + \
                                      uint64_t(xs[column]) * sourceStrides.x); \
  sum = isInside ? ADD_PRODUCT(sum, factors[z][row][column], value) : sum;
#define ADD_FOLDED_PLANE(tap) \
  at = fold(corner.z + item + tap, sizes.z, edge); \
  plane = offsetOf(uvec4(0u, 0u, at, corner.w), sourceStrides); \
  EACH_IN_PLANE(ADD_IF_INSIDE, tap, 0)

void runAtEdge(uvec4 corner, uint64_t target, uint count) {
  uint xs[TAPS_X], ys[TAPS_Y], at;
  EACH_X(FOLD_X)
  EACH_Y(FOLD_Y)
  [[dont_unroll]] for (uint item = 0u; item < count; item++) {
    Sum sum = Sum(0), value;
    uint64_t plane;
    bool isInside;
    EACH_Z(ADD_FOLDED_PLANE)
    store(target + uint64_t(item) * resultStrides.z, sum);
  }
}

#define LOAD_FACTOR(x, y, z, b) factors[z][y][x] = loadFactor(uvec3(x, y, z));
#define LOAD_FACTORS(z) EACH_IN_PLANE(LOAD_FACTOR, z, 0)

void main() {
  uint number = groupNumber() * THREADS + gl_LocalInvocationID.x, runs = divideUp(results.z, RUN);
  uint line = number / results.x, run = line / results.y, batch = run / runs;
  if (batch >= results.w) return;
  uvec4 first = uvec4(number % results.x, line % results.y, run % runs * RUN, batch);

  EACH_Z(LOAD_FACTORS)
  uvec4 corner = first - uvec4(before, 0u);
  uvec3 last = corner.xyz + TAPS - 1u + uvec3(0u, 0u, RUN - 1);
  uint count = min(results.z - first.z, RUN);
  uint64_t target = offsetOf(first, resultStrides);
  if (count == RUN && all(lessThan(max(corner.xyz, last), sizes))) runInside(corner, target);
  else runAtEdge(corner, target, count);
}
