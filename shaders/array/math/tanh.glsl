// The hyperbolic tangent, as t / (t + 2) with t = exp 2x - 1, which is found without cancellation.
#include "exp.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_TANH_64) || !defined(GPU_DOUBLE) && !defined(GPU_TANH_32)
#ifdef GPU_DOUBLE
#define GPU_TANH_64
#else
#define GPU_TANH_32
#endif

gpu_Real gpu_tanh(gpu_Real x) {
  gpu_Real head, rest;
  // The result rounds to 1 before 20.
  int k = gpu_reduceExponential(2.0 * min(abs(x), 20.0), 0.0, head, rest);
  gpu_Real power = GPU_POWER_OF_TWO(k);
  precise gpu_Real t = fma(power, rest, fma(power, head, power - 1.0)), divisor = t + 2.0;
  gpu_Real result = gpu_negateIf(gpu_hasSign(x), gpu_quotient(t, divisor));
  return abs(x) < 1e-9 || isnan(x) ? x : result;
}

#endif
