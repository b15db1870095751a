// The root of a^2 + b^2. Both are first scaled by the greater one's exponent, so that no square
// overflows or vanishes.
#include "sqrt.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_HYPOT_64) || !defined(GPU_DOUBLE) && !defined(GPU_HYPOT_32)
#ifdef GPU_DOUBLE
#define GPU_HYPOT_64
#else
#define GPU_HYPOT_32
#endif

gpu_Real gpu_hypot(gpu_Real a, gpu_Real b) {
  gpu_Real larger = gpu_fromBits(max(gpu_magnitude(a), gpu_magnitude(b)));
  gpu_Real smaller = gpu_fromBits(min(gpu_magnitude(a), gpu_magnitude(b)));
  int exponent, smallerExponent;
  precise gpu_Real x = gpu_split(larger, exponent), y = gpu_split(smaller, smallerExponent);
  y *= GPU_POWER_OF_TWO(max(smallerExponent - exponent, -40));
  precise gpu_Real sum = x * x + y * y;
  gpu_Real result = gpu_scale(gpu_moderateSqrt(sum), exponent);
  // As in C99, an infinity wins over NaN.
  return isinf(smaller) ? smaller : gpu_isZero(smaller) || !gpu_isFinite(larger) ? larger : result;
}

#endif
