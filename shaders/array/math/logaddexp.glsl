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
  precise gpu_Real result = high + gpu_log1p(gpu_expOfSum(gap, gap > -GPU_EXP_LIMIT ? error : 0.0));
  return isnan(a) || isnan(b) ? GPU_NAN : gpu_isFinite(high) ? result : high;
}

#endif
