// log (exp a + exp b), as the greater of the two plus log1p exp -|a - b|.
#include "exp.glsl"
#include "log.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_LOGADDEXP_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_LOGADDEXP_32)
#ifdef GPU_DOUBLE
#define GPU_LOGADDEXP_64
#else
#define GPU_LOGADDEXP_32
#endif

gpu_Real gpu_logaddexp(gpu_Real a, gpu_Real b) {
  gpu_Real high = max(a, b), low = min(a, b), error;
  // The exponential would magnify the error of rounding the difference, so that is kept.
  bool isLowLarger = abs(low) > abs(high);
  gpu_Real gap = gpu_sumAndError(isLowLarger ? low : -high, isLowLarger ? -high : low, error);
  gpu_Real head, rest;
  bool vanishes = !(gap > -GPU_EXP_LIMIT);
  int k = gpu_reduceExponential(vanishes ? 0.0 : gap, error, head, rest);
  // Tiny terms are added at a larger scale, since a device may take a subnormal one as zero.
  int lift = abs(high) < 1e-30 && k < -100 ? 32 : 0;
  precise gpu_Real term = vanishes ? 0.0 : gpu_scale(1.0 + (head + rest), k + lift);
  precise gpu_Real sum = high * GPU_POWER_OF_TWO(lift) + gpu_log1p(term);
  precise gpu_Real result = sum * GPU_POWER_OF_TWO(-lift);
  return isnan(a) || isnan(b) ? GPU_NAN : gpu_isFinite(high) ? result : high;
}

#endif
