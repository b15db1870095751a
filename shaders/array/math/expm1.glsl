// exp x - 1 without cancellation, and from it the hyperbolic sine and cosine.
#include "exp.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_EXPM1_64) || !defined(GPU_DOUBLE) && !defined(GPU_EXPM1_32)
#ifdef GPU_DOUBLE
#define GPU_EXPM1_64
#else
#define GPU_EXPM1_32
#endif

// (exp x - 1) / 4, which is still finite where exp x / 2 is.
gpu_Real gpu_quarterExpm1(gpu_Real x) {
  gpu_Real head, rest;
  int k = gpu_reduceExponential(clamp(x, -40.0, 0.6932 * (GPU_BIAS + 2)), 0.0, head, rest);
  gpu_Real power = GPU_POWER_OF_TWO(k - 2);
  precise gpu_Real quarter = (power - 0.25 + power * head) + power * rest;
  return quarter;
}

gpu_Real gpu_expm1(gpu_Real x) {
  precise gpu_Real result = 4.0 * gpu_quarterExpm1(x);
  return abs(x) < 1e-18 || isnan(x) ? x : result;
}

// (t + t / (t + 1)) / 2, with t = exp |x| - 1. Past 1e18 the quotient is 1.
gpu_Real gpu_sinh(gpu_Real x) {
  precise gpu_Real quarter = gpu_quarterExpm1(abs(x)), t = 4.0 * min(quarter, 1e18);
  precise gpu_Real divisor = t + 1.0, size = 2.0 * quarter + 0.5 * gpu_quotient(t, divisor);
  return abs(x) < 1e-9 || isnan(x) ? x : gpu_negateIf(gpu_hasSign(x), size);
}

gpu_Real gpu_cosh(gpu_Real x) {
  precise gpu_Real halfExp = 2.0 * gpu_quarterExpm1(abs(x)) + 0.5;
  precise gpu_Real result = halfExp + gpu_quotient(gpu_Real(0.25), min(halfExp, 1e18));
  return isnan(x) ? x : result;
}

#endif
