// e^x (cos y + i sin y), with the special cases of C99. The power of two in e^x is applied last, so a
// part overflows only if it must.
#include "array/complex/multiply.glsl"
#include "array/math/exp.glsl"
#include "array/math/trig.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_EXP_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_EXP_32)
#ifdef GPU_DOUBLE
#define GPU_COMPLEX_EXP_64
#else
#define GPU_COMPLEX_EXP_32
#endif

gpu_Complex gpu_exp(gpu_Complex a) {
  gpu_Real sine, cosine;
  int turns = gpu_sineAndCosine(a.y, sine, cosine), k;
  gpu_Complex unit = (turns & 1) == 0 ? gpu_Complex(cosine, sine) : gpu_Complex(sine, cosine);
  unit.x = gpu_negateIf((turns + 1 & 2) != 0, unit.x);
  unit.y = gpu_negateIf(((turns & 2) != 0) != gpu_hasSign(a.y), unit.y);
  // Past twice the limit, even the least sine cannot bring a part back into range.
  gpu_Real size = gpu_expSignificand(clamp(a.x, -2.0 * GPU_EXP_LIMIT, 2.0 * GPU_EXP_LIMIT), 0.0, k);
  gpu_Complex result = gpu_scaleAny(size * unit, k);
  if (isnan(a.x) || !gpu_isFinite(a.y)) result = gpu_Complex(GPU_NAN);
  if (isinf(a.x) && !gpu_isFinite(a.y)) {
    gpu_Real zero = gpu_fromBits(gpu_toBits(a.y) & GPU_SIGN_BIT);
    result = a.x > 0.0 ? gpu_Complex(a.x, GPU_NAN) : gpu_Complex(0.0, zero);
  }
  return gpu_Complex(result.x, gpu_isZero(a.y) ? a.y : result.y);
}

#endif
