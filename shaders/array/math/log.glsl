// Logarithms. With x = 2^k (1 + f) and s = f / (2 + f), log (1 + f) = 2 atanh s, an odd series. It
// is arranged as in Sun's fdlibm, so that the error of s touches only a small term.
#include "real.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_LOG_64) || !defined(GPU_DOUBLE) && !defined(GPU_LOG_32)
#ifdef GPU_DOUBLE
#define GPU_LOG_64
#else
#define GPU_LOG_32
#endif

// Gives f, such that |x| = 2^k (1 + f) and 1 + f is within a factor of the root of 2 from 1.
gpu_Real gpu_reduceLogarithm(gpu_Real x, out gpu_Real k) {
  int exponent;
  gpu_Real significand = gpu_split(x, exponent);
  bool halve = significand > 1.41421356;
  k = gpu_Real(exponent + int(halve));
  precise gpu_Real f = (halve ? 0.5 * significand : significand) - 1.0;
  return f;
}

// k ln 2 + log (1 + f) + correction, which is the logarithm of x unless x is a special case.
gpu_Real gpu_finishLogarithm(gpu_Real x, gpu_Real k, gpu_Real f, gpu_Real correction) {
  precise gpu_Real s = f * gpu_reciprocal(2.0 + f), z = s * s, halfSquare = 0.5 * f * f;
  gpu_Real series = fma(z, fma(z, gpu_logSeries(z), GPU_CONSTANT(TWO_THIRDS).x), halfSquare);
  gpu_Real small = fma(s, series, fma(k, GPU_CONSTANT(LN2).y, correction));
  precise gpu_Real result = k * GPU_CONSTANT(LN2).x + (f - (halfSquare - small));
  return gpu_isZero(x) ? -GPU_INFINITY : gpu_hasSign(x) ? GPU_NAN : gpu_isFinite(x) ? result : x;
}

gpu_Real gpu_log(gpu_Real x) {
  gpu_Real k, f = gpu_reduceLogarithm(x, k);
  return gpu_finishLogarithm(x, k, f, 0.0);
}

// What rounding takes from 1 + x is added back through the derivative.
gpu_Real gpu_log1p(gpu_Real x) {
  gpu_Real k, error, sum = gpu_sumAndError(max(x, 1.0), min(x, 1.0), error);
  gpu_Real f = gpu_reduceLogarithm(sum, k);
  gpu_Real correction = k != 0.0 && sum < 1e20 ? error * gpu_reciprocal(sum) : 0.0;
  gpu_Real result = gpu_finishLogarithm(sum, k, k == 0.0 ? x : f, correction);
  return abs(x) < 1e-18 || isnan(x) ? x : result;
}

#endif
