// The exponential, as 2^k exp r with |r| at most ln 2 / 2 (Cody and Waite, "Software Manual for the
// Elementary Functions", 1980).
#include "real.glsl"

// Beyond this, either way, the result is zero or infinite.
#define GPU_EXP_LIMIT (0.7 * (GPU_BIAS + GPU_PRECISION + 1))
// Within this, either way, it is a normal number.
#define GPU_EXP_NORMAL (0.68 * GPU_BIAS)

#if defined(GPU_DOUBLE) && !defined(GPU_EXP_64) || !defined(GPU_DOUBLE) && !defined(GPU_EXP_32)
#ifdef GPU_DOUBLE
#define GPU_EXP_64
#else
#define GPU_EXP_32
#endif

// Gives k, such that exp (high + low) = 2^k (1 + head + rest). `head` has no rounding error.
int gpu_reduceExponential(gpu_Real high, gpu_Real low, out gpu_Real head, out gpu_Real rest) {
  // Adding this rounds to a whole number, which then stands in the sum's lowest bits.
  const gpu_Real SHIFT = gpu_Real(GPU_HIDDEN_BIT) * 1.5;
  precise gpu_Real shifted = fma(high, GPU_CONSTANT(LOG2_E), SHIFT), k = shifted - SHIFT;
  precise gpu_Real exact = fma(-k, GPU_CONSTANT(LN2).x, high);
  precise gpu_Real tail = fma(-k, GPU_CONSTANT(LN2).y, low);
  precise gpu_Real r = exact + tail;
  head = exact;
  rest = fma(r * r, gpu_expSeries(r), tail);
  return int(gpu_toBits(shifted) - gpu_toBits(SHIFT));
}

// exp (high + low) / 2^k. Before the last rounding its error is under half an ULP.
gpu_Real gpu_expSignificand(gpu_Real high, gpu_Real low, out int k) {
  gpu_Real head, rest, error;
  k = gpu_reduceExponential(high, low, head, rest);
  gpu_Real sum = gpu_sumAndError(1.0, head, error);
  precise gpu_Real significand = sum + (error + rest);
  return significand;
}

// exp (high + low), for a `high` within GPU_EXP_NORMAL.
gpu_Real gpu_normalExp(gpu_Real high, gpu_Real low) {
  int k;
  gpu_Real significand = gpu_expSignificand(high, low, k);
  return gpu_fromBits(gpu_toBits(significand) + gpu_Bits(k) * GPU_HIDDEN_BIT);
}

gpu_Real gpu_expOfSum(gpu_Real high, gpu_Real low) {
  int k;
  gpu_Real significand = gpu_expSignificand(clamp(high, -GPU_EXP_LIMIT, GPU_EXP_LIMIT), low, k);
  return gpu_scaleWithin(significand, k);
}

gpu_Real gpu_exp(gpu_Real x) {
  gpu_Real result = gpu_expOfSum(x, 0.0);
  return isnan(x) ? x : result;
}

#endif
