// exp (b log a). As in NumPy, a whole exponent below 100 is taken by multiplying, so that a power of
// small whole numbers is exact.
#include "array/complex/divide.glsl"
#include "array/complex/exp.glsl"
#include "array/complex/log.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_POW_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_POW_32)
#ifdef GPU_DOUBLE
#define GPU_COMPLEX_POW_64
#else
#define GPU_COMPLEX_POW_32
#endif

// The base is first scaled to within a factor of the root of 2 from 1, so no product overflows.
gpu_Complex gpu_wholePower(gpu_Complex a, int n) {
  int exponent;
  gpu_split(gpu_largerPart(a), exponent);
  gpu_Complex base = gpu_scaleAny(a, -exponent);
  if (base.x * base.x + base.y * base.y > 2.0) base *= 0.5, exponent++;
  if (!gpu_isFinite(gpu_largerPart(a))) base = a, exponent = 0;
  gpu_Complex power = base;
  for (int bit = findMSB(abs(n)) - 1; bit >= 0; bit--) {
    power = gpu_multiply(power, power);
    if ((abs(n) >> bit & 1) != 0) power = gpu_multiply(power, base);
  }
  return gpu_scaleAny(n < 0 ? gpu_divide(gpu_Complex(1.0, 0.0), power) : power, exponent * n);
}

gpu_Complex gpu_pow(gpu_Complex a, gpu_Complex b) {
  if (gpu_isZero(gpu_largerPart(b))) return gpu_Complex(1.0, 0.0);
  if (gpu_isZero(gpu_largerPart(a))) return gpu_Complex(b.x > 0.0 ? 0.0 : GPU_NAN);
  if (b == gpu_Complex(1.0, 0.0)) return a;
  if (b.y == 0.0 && abs(b.x) >= 1.0 && abs(b.x) < 100.0 && b.x == floor(b.x)) {
    return gpu_wholePower(a, int(b.x));
  }
  return gpu_exp(gpu_multiply(b, gpu_log(a)));
}

#endif
