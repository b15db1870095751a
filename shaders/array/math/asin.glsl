// The inverse sine and cosine. A series serves up to a half, and beyond that
// asin x = pi / 2 - 2 asin sqrt ((1 - x) / 2).
#include "sqrt.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_ASIN_64) || !defined(GPU_DOUBLE) && !defined(GPU_ASIN_32)
#ifdef GPU_DOUBLE
#define GPU_ASIN_64
#else
#define GPU_ASIN_32
#endif

// asin |x| for |x| up to a half, and else acos |x|. It is NaN where |x| passes 1.
gpu_Real gpu_smallAngle(gpu_Real x) {
  bool isFar = abs(x) > 0.5;
  precise gpu_Real z = isFar ? 0.5 - 0.5 * abs(x) : x * x;
  gpu_Real t = !isFar ? abs(x) : z > 0.0 ? gpu_moderateSqrt(z) : 0.0;
  precise gpu_Real angle = (isFar ? 2.0 : 1.0) * (t + t * z * gpu_asinSeries(z));
  return abs(x) <= 1.0 ? angle : GPU_NAN;
}

gpu_Real gpu_quarterTurnsLess(gpu_Real turns, gpu_Real angle) {
  precise gpu_Real result = (2.0 * turns * GPU_CONSTANT(QUARTER_PI).x - angle) +
                            2.0 * turns * GPU_CONSTANT(QUARTER_PI).y;
  return result;
}

gpu_Real gpu_asin(gpu_Real x) {
  gpu_Real angle = gpu_smallAngle(x);
  return gpu_negateIf(gpu_hasSign(x), abs(x) > 0.5 ? gpu_quarterTurnsLess(1.0, angle) : angle);
}

gpu_Real gpu_acos(gpu_Real x) {
  gpu_Real angle = gpu_smallAngle(x);
  bool isFar = abs(x) > 0.5;
  gpu_Real rest = gpu_quarterTurnsLess(isFar ? 2.0 : 1.0, gpu_negateIf(x < 0.0 && !isFar, angle));
  return x > 0.5 ? angle : rest;
}

#endif
