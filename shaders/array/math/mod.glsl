// NumPy's `%` and `//`, which rest on the exact remainder. That comes from a long division of the
// significands, in digits of nearly a whole significand each: its loop runs once for a quotient
// below 2^19, and at most 15 times for `float` and 44 for `double`.
#include "divide.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_MOD_64) || !defined(GPU_DOUBLE) && !defined(GPU_MOD_32)
#ifdef GPU_DOUBLE
#define GPU_MOD_64
#else
#define GPU_MOD_32
#endif

// The remainder of a 2^shift by b, for significands a and b.
gpu_Real gpu_remainder(gpu_Real a, gpu_Real b, int shift) {
  const int DIGIT = GPU_PRECISION - 5;
  gpu_Bits rest = gpu_Bits(a * GPU_HIDDEN_BIT), divisor = gpu_Bits(b * GPU_HIDDEN_BIT);
  gpu_Real inverse = gpu_reciprocal(b);
  do {
    int bits = min(shift, DIGIT);
    // Rounded to the nearest, the digit is right or one too great. The difference is therefore
    // small, and survives the wrapping of both products.
    gpu_Real digit = gpu_Real(rest) * inverse * GPU_POWER_OF_TWO(bits + 1 - GPU_PRECISION);
    rest = (rest << bits) - gpu_Bits(digit + 0.5) * divisor;
    rest += rest >= GPU_SIGN_BIT ? divisor : gpu_Bits(0);
    shift -= bits;
  } while (shift > 0);
  return gpu_Real(rest) * GPU_POWER_OF_TWO(1 - GPU_PRECISION);
}

// Whether the quotient is a finite number of at least 1 in magnitude.
bool gpu_goesInto(gpu_Real b, gpu_Real a) {
  return gpu_magnitude(a) >= gpu_magnitude(b) && gpu_isFinite(a) && !gpu_isZero(b);
}

// It has the sign of b.
gpu_Real gpu_mod(gpu_Real a, gpu_Real b) {
  bool opposed = gpu_hasSign(a) != gpu_hasSign(b);
  if (!gpu_goesInto(b, a)) {
    if (!gpu_isFinite(a) || gpu_isZero(b) || isnan(b)) return GPU_NAN;
    precise gpu_Real wrapped = a + b;
    return gpu_isZero(a) ? gpu_negateIf(opposed, a) : opposed ? wrapped : a;
  }
  int aExponent, bExponent;
  gpu_Real dividend = gpu_split(a, aExponent), divisor = gpu_split(b, bExponent);
  precise gpu_Real rest = gpu_remainder(dividend, divisor, aExponent - bExponent);
  rest = opposed && rest != 0.0 ? divisor - rest : rest;
  return gpu_negateIf(gpu_hasSign(b), gpu_scale(rest, bExponent));
}

// It rounds where NumPy does, so the two agree even on quotients too great to be exact.
gpu_Real gpu_floorDivide(gpu_Real a, gpu_Real b) {
  bool opposed = gpu_hasSign(a) != gpu_hasSign(b);
  if (!gpu_goesInto(b, a)) {
    if (gpu_isZero(b)) return gpu_divide(a, b);
    if (!gpu_isFinite(a) || isnan(b)) return GPU_NAN;
    return gpu_negateIf(opposed, opposed && !gpu_isZero(a) ? gpu_Real(1.0) : gpu_Real(0.0));
  }
  int aExponent, bExponent;
  gpu_Real dividend = gpu_split(a, aExponent), divisor = gpu_split(b, bExponent);
  int shift = aExponent - bExponent;
  gpu_Real rest = gpu_remainder(dividend, divisor, shift);
  precise gpu_Real multiple = dividend - gpu_scale(rest, -shift);
  precise gpu_Real quotient = gpu_scale(gpu_nearestQuotient(multiple, divisor), shift);
  quotient = opposed ? -quotient - (rest != 0.0 ? 1.0 : 0.0) : quotient;
  precise gpu_Real whole = floor(quotient);
  whole += quotient - whole > 0.5 ? 1.0 : 0.0;
  return whole;
}

#endif
