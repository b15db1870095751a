// The inverse hyperbolic functions. Each is log1p of a sum whose terms do not cancel, as in Sun's
// fdlibm. Past 1e9, asinh x and acosh x are both log x + ln 2.
#include "log.glsl"
#include "sqrt.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_ASINH_64) || !defined(GPU_DOUBLE) && !defined(GPU_ASINH_32)
#ifdef GPU_DOUBLE
#define GPU_ASINH_64
#else
#define GPU_ASINH_32
#endif

gpu_Real gpu_logOfTwiceIf(bool isLarge, gpu_Real x, gpu_Real excess) {
  const gpu_Real LN2 = GPU_CONSTANT(LN2).x + GPU_CONSTANT(LN2).y;
  precise gpu_Real result = gpu_log1p(isLarge ? x - 1.0 : excess) + (isLarge ? LN2 : 0.0);
  return result;
}

gpu_Real gpu_asinh(gpu_Real x) {
  precise gpu_Real size = abs(x), square = x * x, radicand = 1.0 + square;
  precise gpu_Real divisor = 1.0 + gpu_moderateSqrt(radicand);
  precise gpu_Real excess = size + gpu_quotient(square, divisor);
  gpu_Real result = gpu_negateIf(gpu_hasSign(x), gpu_logOfTwiceIf(size > 1e9, size, excess));
  return size < 1e-9 || isnan(x) ? x : result;
}

gpu_Real gpu_acosh(gpu_Real x) {
  precise gpu_Real t = x - 1.0, radicand = 2.0 * t + t * t;
  precise gpu_Real excess = t + gpu_moderateSqrt(radicand);
  gpu_Real result = gpu_logOfTwiceIf(x > 1e9, x, excess);
  return x > 1.0 ? result : x == 1.0 ? 0.0 : GPU_NAN;
}

// log1p (2 x / (1 - x)) / 2. The quotient is written so that a small x keeps all its bits.
gpu_Real gpu_atanh(gpu_Real x) {
  precise gpu_Real size = abs(x), square = x * x, divisor = 1.0 - size;
  precise gpu_Real excess = 2.0 * (size + gpu_quotient(square, divisor));
  precise gpu_Real result = 0.5 * gpu_log1p(excess);
  result = size < 1.0 ? result : size == 1.0 ? GPU_INFINITY : GPU_NAN;
  return size < 1e-9 ? x : gpu_negateIf(gpu_hasSign(x), result);
}

#endif
