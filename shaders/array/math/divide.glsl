// Correctly rounded division. Vulkan's own is loose by 2.5 ULP, so that 49 / 49 need not be 1,
// and is promised only for divisors from 2^-126 to 2^126.
#include "real.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_DIVIDE_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_DIVIDE_32)
#ifdef GPU_DOUBLE
#define GPU_DIVIDE_64
#else
#define GPU_DIVIDE_32
#endif

gpu_Real gpu_nearestQuotient(gpu_Real a, gpu_Real b) {
  gpu_Real inverse = gpu_reciprocal(b);
  precise gpu_Real estimate = a * inverse;
  return gpu_nearest(a, b, false, estimate, inverse);
}

gpu_Real gpu_divide(gpu_Real a, gpu_Real b) {
  if (gpu_isModerate(a) && gpu_isModerate(b)) return gpu_nearestQuotient(a, b);
  int aExponent, bExponent;
  gpu_Real quotient = gpu_nearestQuotient(gpu_split(a, aExponent), gpu_split(b, bExponent));
  quotient = gpu_scale(quotient, aExponent - bExponent);
  bool vanishes = gpu_isZero(a) || !gpu_isFinite(b), explodes = gpu_isZero(b) || !gpu_isFinite(a);
  quotient = vanishes ? 0.0 : explodes ? GPU_INFINITY : quotient;
  if (vanishes && explodes || isnan(a) || isnan(b)) return GPU_NAN;
  return gpu_negateIf(gpu_hasSign(a) != gpu_hasSign(b), quotient);
}

#endif
