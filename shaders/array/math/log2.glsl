// Logarithms to the bases 2 and 10, from the series of log.glsl. As in FreeBSD's msun, the leading
// products are exact, so a power of the base gives a whole number.
#include "log.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_LOG2_64) || !defined(GPU_DOUBLE) && !defined(GPU_LOG2_32)
#ifdef GPU_DOUBLE
#define GPU_LOG2_64
#else
#define GPU_LOG2_32
#endif

// k `ofTwo` + log (1 + f) `ofE`. Those are the logarithms of 2 and e, each in two parts.
gpu_Real gpu_logToBase(gpu_Real x, gpu_Real ofTwo[2], gpu_Real ofE[2]) {
  gpu_Real k, f = gpu_reduceLogarithm(x, k);
  precise gpu_Real s = f * gpu_reciprocal(2.0 + f), z = s * s, halfSquare = 0.5 * f * f;
  gpu_Real series = fma(z, fma(z, gpu_logSeries(z), GPU_CONSTANT(TWO_THIRDS).x), halfSquare);
  precise gpu_Real high = gpu_highHalf(f - halfSquare), low = f - high - halfSquare + s * series;
  gpu_Real error, sum = gpu_sumAndError(k * ofTwo[0], high * ofE[0], error);
  precise gpu_Real result = sum + (k * ofTwo[1] + (low + high) * ofE[1] + low * ofE[0] + error);
  return gpu_isZero(x) ? -GPU_INFINITY : gpu_hasSign(x) ? GPU_NAN : gpu_isFinite(x) ? result : x;
}

#define GPU_PARTS(name) gpu_Real[](GPU_CONSTANT(name).x, GPU_CONSTANT(name).y)

gpu_Real gpu_log2(gpu_Real x) {
  return gpu_logToBase(x, gpu_Real[](1.0, 0.0), GPU_PARTS(INVERSE_LN2));
}

gpu_Real gpu_log10(gpu_Real x) {
  return gpu_logToBase(x, GPU_PARTS(LOG10_2), GPU_PARTS(INVERSE_LN10));
}

#endif
