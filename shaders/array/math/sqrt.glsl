// The correctly rounded square root, from the device's inverse root.
#include "real.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_SQRT_64) || !defined(GPU_DOUBLE) && !defined(GPU_SQRT_32)
#ifdef GPU_DOUBLE
#define GPU_SQRT_64
#else
#define GPU_SQRT_32
#endif

gpu_Real gpu_moderateSqrt(gpu_Real x) {
  precise gpu_Real inverse = inversesqrt(float(x));
#ifdef GPU_DOUBLE
  inverse = fma(fma(-x * inverse, inverse, 1.0), 0.5 * inverse, inverse);
  inverse = fma(fma(-x * inverse, inverse, 1.0), 0.5 * inverse, inverse);
#endif
  precise gpu_Real estimate = x * inverse;
#if defined(GPU_FUSES_FMA) && !defined(GPU_DOUBLE)
  precise gpu_Real root = fma(fma(-estimate, estimate, x), 0.5 * inverse, estimate);
  return root;
#else
  return gpu_nearest(x, estimate, true, estimate, 0.5 * inverse);
#endif
}

gpu_Real gpu_sqrt(gpu_Real x) {
  if (x > 0.0 && gpu_isModerate(x)) return gpu_moderateSqrt(x);
  int exponent;
  gpu_Real significand = gpu_split(x, exponent);
  gpu_Real root = gpu_moderateSqrt((exponent & 1) == 0 ? significand : 2.0 * significand);
  if (gpu_hasSign(x) && !gpu_isZero(x)) return GPU_NAN;
  return gpu_isZero(x) || !gpu_isFinite(x) ? x : root * GPU_POWER_OF_TWO(exponent >> 1);
}

#endif
