// log |a| + i angle(a), with the special cases of C99. Near the unit circle, where a rounded |a| would
// lose the digits, it takes log1p of |a|^2 - 1 with the errors of both squares.
#include "array/complex/multiply.glsl"
#include "array/math/atan2.glsl"
#include "array/math/hypot.glsl"
#include "array/math/log.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_LOG_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_LOG_32)
#ifdef GPU_DOUBLE
#define GPU_COMPLEX_LOG_64
#else
#define GPU_COMPLEX_LOG_32
#endif

gpu_Complex gpu_log(gpu_Complex a) {
  gpu_Real larger = gpu_largerPart(a), angle = gpu_atan2(a.y, a.x);
  if (larger > 0.5 && larger < 1.4) {
    gpu_Real smaller = min(abs(a.x), abs(a.y));
    precise gpu_Real first = larger * larger, second = smaller * smaller;
    precise gpu_Real excess = first - 1.0 + second - (gpu_residual(first, larger, larger) +
                                                      gpu_residual(second, smaller, smaller));
    return gpu_Complex(0.5 * gpu_log1p(excess), angle);
  }
  int exponent = gpu_safeExponent(a);
  precise gpu_Complex scaled = a * GPU_POWER_OF_TWO(exponent);
  gpu_Real size = gpu_hypot(scaled.x, scaled.y), k, f = gpu_reduceLogarithm(size, k);
  return gpu_Complex(gpu_finishLogarithm(size, k - gpu_Real(exponent), f, 0.0), angle);
}

#endif
