// Division that squares nothing (Smith, "Algorithm 116: Complex division", 1962), as NumPy's. Extreme
// operands are scaled first (Baudin and Smith, "A robust complex division in Scilab", 2012).
#include "array/complex/multiply.glsl"
#include "array/math/divide.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_DIVIDE_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_DIVIDE_32)
#ifdef GPU_DOUBLE
#define GPU_COMPLEX_DIVIDE_64
#else
#define GPU_COMPLEX_DIVIDE_32
#endif

gpu_Complex gpu_divide(gpu_Complex a, gpu_Complex b) {
  int aExponent = gpu_safeExponent(a), bExponent = gpu_safeExponent(b);
  precise gpu_Complex top = a * GPU_POWER_OF_TWO(aExponent);
  precise gpu_Complex bottom = b * GPU_POWER_OF_TWO(bExponent);
  // Dividing both by i brings the divisor's larger part first.
  if (abs(bottom.x) < abs(bottom.y)) top = gpu_conjugate(top.yx), bottom = gpu_conjugate(bottom.yx);
  gpu_Real ratio = gpu_divide(bottom.y, bottom.x);
  precise gpu_Real divisor = bottom.x + bottom.y * ratio;
  precise gpu_Complex parts = gpu_Complex(top.x + top.y * ratio, top.y - top.x * ratio);
  if (bottom.x == 0.0 && bottom.y == 0.0) parts = top, divisor = 0.0;
  parts = gpu_Complex(gpu_divide(parts.x, divisor), gpu_divide(parts.y, divisor));
  return parts * GPU_POWER_OF_TWO(bExponent - aExponent);
}

#endif
