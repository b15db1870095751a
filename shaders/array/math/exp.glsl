// The exponential, as 2^k exp r with |r| at most ln 2 / 2 (Cody and Waite, "Software Manual for the
// Elementary Functions", 1980).
#include "real.glsl"

// Beyond this, either way, the result is zero or infinite.
#define GPU_EXP_LIMIT (0.7 * (GPU_BIAS + GPU_PRECISION + 1))

#if defined(GPU_DOUBLE) && !defined(GPU_EXP_64) || !defined(GPU_DOUBLE) && !defined(GPU_EXP_32)
#ifdef GPU_DOUBLE
#define GPU_EXP_64
#else
#define GPU_EXP_32
#endif

// Gives k, such that exp (high + low) = 2^k (1 + head + rest). `head` has no rounding error.
int gpu_reduceExponential(gpu_Real high, gpu_Real low, out gpu_Real head, out gpu_Real rest) {
  gpu_Real k = roundEven(high * GPU_CONSTANT(LOG2_E));
  precise gpu_Real exact = high - k * GPU_CONSTANT(LN2).x, tail = low - k * GPU_CONSTANT(LN2).y;
  precise gpu_Real r = exact + tail;
  head = exact;
  rest = fma(r * r, gpu_expSeries(r), tail);
  return int(k);
}

// exp (high + low). Before the last rounding its error is under half an ULP.
gpu_Real gpu_expOfSum(gpu_Real high, gpu_Real low) {
  gpu_Real head, rest, error;
  int k = gpu_reduceExponential(clamp(high, -GPU_EXP_LIMIT, GPU_EXP_LIMIT), low, head, rest);
  gpu_Real sum = gpu_sumAndError(1.0, head, error);
  precise gpu_Real significand = sum + (error + rest);
  return gpu_scale(significand, k);
}

gpu_Real gpu_exp(gpu_Real x) {
  gpu_Real result = gpu_expOfSum(x, 0.0);
  return isnan(x) ? x : result;
}

#endif
