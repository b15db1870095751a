// Convolution by a kernel so small that registers hold it, whose sides are compiled in. An
// invocation makes RUN results along z, and uses each input that it loads for all of them that need
// it. Neighbouring invocations lie along x and then y, and share their inputs through the cache, so
// there is no shared memory and no barrier.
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

#define EACH(index, count) [[unroll]] for (uint index = 0u; index < (count); index++)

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

void store(uint64_t offset, Sum sum) {
  storeResult(result, offset, normalResult(toResult(sum)));
}

// For a run whose inputs all lie within the source.
void runInside(uvec4 corner, uint64_t target) {
  Sum sums[RUN];
  EACH(item, RUN) sums[item] = Sum(0);
  uint64_t plane = offsetOf(corner, sourceStrides);
  EACH(z, RUN + TAPS_Z - 1) {
    EACH(y, TAPS_Y) EACH(x, TAPS_X) {
      uint64_t along = IS_DENSE != 0 ? x : uint64_t(x) * sourceStrides.x;
      Sum value = loadInput(plane + uint64_t(y) * sourceStrides.y + along);
      EACH(tap, TAPS_Z) {
        uint item = (z - tap) % RUN;
        if (z - tap < RUN) sums[item] = addProduct(sums[item], factors[tap][y][x], value);
      }
    }
    plane += sourceStrides.z;
  }
  EACH(item, RUN) store(target + uint64_t(item) * resultStrides.z, sums[item]);
}

// For any other run. It adds in the same order. A product with a zero from beyond the source is
// left out, since a factor may be infinite.
void runAtEdge(uvec4 corner, uint64_t target, uint count) {
  uint xs[TAPS_X], ys[TAPS_Y], zs[TAPS_Z];
  EACH(x, TAPS_X) xs[x] = fold(corner.x + x, sizes.x, edge);
  EACH(y, TAPS_Y) ys[y] = fold(corner.y + y, sizes.y, edge);
  EACH(z, TAPS_Z - 1) zs[z] = fold(corner.z + z, sizes.z, edge);
  [[dont_unroll]] for (uint item = 0u; item < count; item++) {
    zs[TAPS_Z - 1] = fold(corner.z + item + TAPS_Z - 1u, sizes.z, edge);
    Sum sum = Sum(0);
    EACH(z, TAPS_Z) EACH(y, TAPS_Y) EACH(x, TAPS_X) {
      uvec3 at = uvec3(xs[x], ys[y], zs[z]);
      Sum value = loadInput(offsetOf(uvec4(min(at, sizes - 1u), corner.w), sourceStrides));
      sum = all(lessThan(at, sizes)) ? addProduct(sum, factors[z][y][x], value) : sum;
    }
    store(target + uint64_t(item) * resultStrides.z, sum);
    EACH(z, TAPS_Z - 1) zs[z] = zs[z + 1u];
  }
}

void main() {
  uint number = groupNumber() * THREADS + gl_LocalInvocationID.x, runs = divideUp(results.z, RUN);
  uint line = number / results.x, run = line / results.y, batch = run / runs;
  if (batch >= results.w) return;
  uvec4 first = uvec4(number % results.x, line % results.y, run % runs * RUN, batch);

  EACH(z, TAPS_Z) EACH(y, TAPS_Y) EACH(x, TAPS_X) {
    uvec4 at = uvec4(TAPS - 1u - uvec3(x, y, z), 0u);
    Weight weight = loadWeight(weights, offsetOf(at, uvec4(weightStrides, 0u)));
    factors[z][y][x] = SUM_OF_WEIGHT(weight);
  }

  uvec4 corner = first - uvec4(before, 0u);
  uvec3 last = corner.xyz + TAPS - 1u + uvec3(0u, 0u, RUN - 1);
  uint count = min(results.z - first.z, RUN);
  uint64_t target = offsetOf(first, resultStrides);
  if (count == RUN && all(lessThan(max(corner.xyz, last), sizes))) runInside(corner, target);
  else runAtEdge(corner, target, count);
}
