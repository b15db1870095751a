// The error function: a series below 1, and from there 1 - erfc x. What is left of erfc x without
// its factor exp -x^2 is smooth in (x - 2.5) / (x + 2.5) (Shepherd and Laframboise, "Chebyshev
// approximation of (1 + 2x) exp(x^2) erfc x in 0 <= x < infinity", 1981).
#include "exp.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_ERF_64) || !defined(GPU_DOUBLE) && !defined(GPU_ERF_32)
#ifdef GPU_DOUBLE
#define GPU_ERF_64
#else
#define GPU_ERF_32
#endif

gpu_Real gpu_erf(gpu_Real x) {
  // The result rounds to 1 before 6.
  precise gpu_Real size = min(abs(x), 6.0), z = size * size;
  precise gpu_Real u = (size - 2.5) * gpu_reciprocal(size + 2.5);
  // The first form has no term that is subnormal while the result is not.
  gpu_Real excess = gpu_erfSeries(z);
  precise gpu_Real near = size < 1e-30 ? size * (1.0 + excess) : size + size * excess;
  precise gpu_Real far = 1.0 - gpu_expOfSum(-z, 0.0) * gpu_erfcSeries(u);
  return isnan(x) ? x : gpu_negateIf(gpu_hasSign(x), size < 1.0 ? near : far);
}

#endif
