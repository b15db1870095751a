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
  precise gpu_Real inverse = gpu_reciprocal(b);
#if defined(GPU_FUSES_FMA) && !defined(GPU_DOUBLE)
  // From an inverse this close, one correction rounds correctly (Markstein).
  inverse = fma(fma(-b, inverse, 1.0), inverse, inverse);
  precise gpu_Real estimate = a * inverse, quotient = fma(fma(-b, estimate, a), inverse, estimate);
  return quotient;
#else
  precise gpu_Real estimate = a * inverse;
  return gpu_nearest(a, b, false, estimate, inverse);
#endif
}

gpu_Real gpu_divide(gpu_Real a, gpu_Real b) {
  // This comes before the test, so that a divisor which many elements share is inverted only once.
  gpu_Real quotient = gpu_nearestQuotient(a, b);
  if (abs(a) > 1e-20 && abs(a) < 1e20 && gpu_isModerate(b)) return quotient;
  int aExponent, bExponent;
  quotient = gpu_nearestQuotient(gpu_split(a, aExponent), gpu_split(b, bExponent));
  quotient = gpu_scale(quotient, aExponent - bExponent);
  bool vanishes = gpu_isZero(a) || !gpu_isFinite(b), explodes = gpu_isZero(b) || !gpu_isFinite(a);
  quotient = vanishes ? 0.0 : explodes ? GPU_INFINITY : quotient;
  if (vanishes && explodes || isnan(a) || isnan(b)) return GPU_NAN;
  return gpu_negateIf(gpu_hasSign(a) != gpu_hasSign(b), quotient);
}

#endif
