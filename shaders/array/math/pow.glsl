// The power, as exp (y log |x|), with the special cases of C99. The exponential magnifies the
// logarithm's error up to 700 times, so the logarithm is carried as a sum of two numbers.
#include "exp.glsl"
#include "log.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_POW_64) || !defined(GPU_DOUBLE) && !defined(GPU_POW_32)
#ifdef GPU_DOUBLE
#define GPU_POW_64
#else
#define GPU_POW_32
#endif

// log |x| = k ln 2 + 2 s + s^3 (2 / 3 + z series(z)), as in log.glsl, keeping each rounding error.
gpu_Real gpu_wideLog(gpu_Real x, out gpu_Real low) {
  gpu_Real k, f = gpu_reduceLogarithm(x, k);
  gpu_Real divisorLow, divisor = gpu_sumAndError(2.0, f, divisorLow);
  gpu_Real inverse = gpu_reciprocal(divisor);
  precise gpu_Real s = f * inverse, z = s * s, cube = z * s;
  precise gpu_Real sLow = fma(-s, divisorLow, gpu_residual(f, s, divisor)) * inverse;
  precise gpu_Real cubeLow = fma(-gpu_residual(z, s, s), s, -gpu_residual(cube, z, s));

  gpu_Real factorLow;
  gpu_Real factor = gpu_sumAndError(GPU_CONSTANT(TWO_THIRDS).x, z * gpu_logSeries(z), factorLow);
  precise gpu_Real term = cube * factor;
  precise gpu_Real termLow = fma(cube, factorLow + GPU_CONSTANT(TWO_THIRDS).y,
                                 fma(cubeLow, factor, -gpu_residual(term, cube, factor)));

  gpu_Real firstLow, sum = gpu_sumAndError(k * GPU_CONSTANT(LN2).x, 2.0 * s, firstLow);
  gpu_Real secondLow;
  sum = gpu_sumAndError(sum, term, secondLow);
  // The derivative of 2 atanh s is 2 / (1 - z).
  precise gpu_Real rest = fma(k, GPU_CONSTANT(LN2).y,
                              fma(2.0 * sLow, 1.0 + fma(z, z, z), termLow) + firstLow + secondLow);
  return gpu_sumAndError(sum, rest, low);
}

gpu_Real gpu_pow(gpu_Real x, gpu_Real y) {
  precise gpu_Real square = x * x;
  if (y == 2.0) return square;
  // Every greater exponent is even, and gives 0, 1 or infinity as this one does.
  gpu_Real exponent = clamp(y, -1e20, 1e20), logLow, logHigh = gpu_wideLog(x, logLow);
  precise gpu_Real high = exponent * logHigh;
  precise gpu_Real low = fma(exponent, logLow, -gpu_residual(high, exponent, logHigh));
  if (x > 0.0 && gpu_isFinite(x) && abs(high) < GPU_EXP_NORMAL && !isnan(y)) {
    return gpu_normalExp(high, low);
  }
  gpu_Real result = gpu_expOfSum(high, abs(high) < GPU_EXP_LIMIT ? low : 0.0);

  bool whole = floor(exponent) == exponent, odd = floor(0.5 * exponent) != 0.5 * exponent;
  if (gpu_isZero(x) || !gpu_isFinite(x)) {
    result = gpu_isZero(x) == gpu_hasSign(y) ? GPU_INFINITY : 0.0;
  } else if (gpu_hasSign(x) && !whole) {
    result = GPU_NAN;
  }
  if (gpu_isZero(y) || x == 1.0) return 1.0;
  return isnan(x) || isnan(y) ? GPU_NAN : gpu_negateIf(gpu_hasSign(x) && whole && odd, result);
}

#endif
