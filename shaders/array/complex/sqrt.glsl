// The root whose real part is not negative, with the special cases of C99. Its larger part is found
// with no cancellation, and the other from that (Kahan, "Branch cuts for complex elementary
// functions", 1987).
#include "array/complex/multiply.glsl"
#include "array/math/divide.glsl"
#include "array/math/hypot.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_SQRT_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_SQRT_32)
#ifdef GPU_DOUBLE
#define GPU_COMPLEX_SQRT_64
#else
#define GPU_COMPLEX_SQRT_32
#endif

gpu_Complex gpu_sqrt(gpu_Complex a) {
  int exponent = gpu_safeExponent(a);
  precise gpu_Complex scaled = a * GPU_POWER_OF_TWO(exponent);
  precise gpu_Real mean = 0.5 * (abs(scaled.x) + gpu_hypot(scaled.x, scaled.y));
  precise gpu_Real larger = gpu_sqrt(mean) * GPU_POWER_OF_TWO(-exponent / 2);
  gpu_Real height = gpu_fromBits(gpu_magnitude(a.y));
  gpu_Real smaller = larger == 0.0 ? 0.0 : gpu_divide(height, 2.0 * larger);
  gpu_Complex root = gpu_hasSign(a.x) ? gpu_Complex(smaller, larger) : gpu_Complex(larger, smaller);
  if (isinf(a.y)) root = gpu_Complex(GPU_INFINITY);
  return gpu_Complex(root.x, gpu_negateIf(gpu_hasSign(a.y), root.y));
}

#endif
