// The ground of the complex functions. Like those of array/math, each is written once, and is defined
// for `vec2`, or for `dvec2` while GPU_DOUBLE is defined.
#include "array/math/real.glsl"

#undef gpu_Complex
#ifdef GPU_DOUBLE
#define gpu_Complex dvec2
#else
#define gpu_Complex vec2
#endif

#if defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_MULTIPLY_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_COMPLEX_MULTIPLY_32)
#ifdef GPU_DOUBLE
#define GPU_COMPLEX_MULTIPLY_64
#else
#define GPU_COMPLEX_MULTIPLY_32
#endif

gpu_Complex gpu_multiply(gpu_Complex a, gpu_Complex b) {
  precise gpu_Complex product = gpu_Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
  return product;
}

gpu_Complex gpu_conjugate(gpu_Complex a) {
  return gpu_Complex(a.x, gpu_negateIf(true, a.y));
}

// The greater magnitude of the two parts, or NaN if either is that.
gpu_Real gpu_largerPart(gpu_Complex a) {
  return gpu_fromBits(max(gpu_magnitude(a.x), gpu_magnitude(a.y)));
}

// An even exponent by which to scale `a`, so that the sum of its parts cannot overflow, and what
// underflows beside the larger one is too small to matter. It is 0 for all but extreme numbers.
int gpu_safeExponent(gpu_Complex a) {
  gpu_Real size = gpu_largerPart(a);
  bool isTiny = size < GPU_POWER_OF_TWO(GPU_PRECISION + 2 - GPU_BIAS);
  return size > GPU_POWER_OF_TWO(GPU_BIAS - 2) ? -2 : isTiny ? 2 * GPU_PRECISION : 0;
}

// x 2^exponent, for any x.
gpu_Real gpu_scaleAny(gpu_Real x, int exponent) {
  int own;
  gpu_Real significand = gpu_split(x, own);
  gpu_Real scaled = gpu_negateIf(gpu_hasSign(x), gpu_scale(significand, own + exponent));
  return gpu_isZero(x) || !gpu_isFinite(x) ? x : scaled;
}

gpu_Complex gpu_scaleAny(gpu_Complex a, int exponent) {
  return gpu_Complex(gpu_scaleAny(a.x, exponent), gpu_scaleAny(a.y, exponent));
}

#endif
