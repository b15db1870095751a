// 1 / (1 + exp -x). For a negative x it is exp x / (1 + exp x), so that nothing overflows.
#include "exp.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_SIGMOID_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_SIGMOID_32)
#ifdef GPU_DOUBLE
#define GPU_SIGMOID_64
#else
#define GPU_SIGMOID_32
#endif

gpu_Real gpu_sigmoid(gpu_Real x) {
  precise gpu_Real small = gpu_expOfSum(-abs(x), 0.0), divisor = 1.0 + small;
  gpu_Real result = gpu_quotient(x < 0.0 ? small : 1.0, divisor);
  return isnan(x) ? x : x < -40.0 ? small : result;
}

#endif
