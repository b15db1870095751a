// Sine, cosine and tangent. Whole quarter turns are taken from the angle: by subtracting pi / 2 in
// parts from a small one (Cody and Waite, "Software Manual for the Elementary Functions", 1980),
// and by multiplying a large one with just those bits of 2 / pi that matter (Payne and Hanek,
// "Radian reduction for trigonometric functions", 1983).
#include "real.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_TRIG_64) || !defined(GPU_DOUBLE) && !defined(GPU_TRIG_32)
#ifdef GPU_DOUBLE
#define GPU_TRIG_64
#else
#define GPU_TRIG_32
#endif

// The upper word of a product.
gpu_Bits gpu_multiplyHigh(gpu_Bits a, gpu_Bits b) {
#ifdef GPU_DOUBLE
  uint64_t aLow = uint(a), aHigh = a >> 32, bLow = uint(b), bHigh = b >> 32;
  uint64_t middle = aHigh * bLow + (aLow * bLow >> 32);
  return aHigh * bHigh + (middle >> 32) + (aLow * bHigh + uint(middle) >> 32);
#else
  return uint(uint64_t(a) * b >> 32);
#endif
}

// The word that starts `shift` bits into a pair of words.
gpu_Bits gpu_window(gpu_Bits first, gpu_Bits second, int shift) {
  return first << shift | second >> 1 >> (GPU_WIDTH - 1 - shift);
}

// Both reductions give the number of quarter turns in x, and what is left as high + low.
int gpu_reduceNearAngle(gpu_Real x, out gpu_Real high, out gpu_Real low) {
  gpu_Real turns = roundEven(x * GPU_CONSTANT(TWO_OVER_PI)), error;
  precise gpu_Real exact = x - turns * GPU_CONSTANT(HALF_PI).x - turns * GPU_CONSTANT(HALF_PI).y;
  high = gpu_sumAndError(exact, -turns * GPU_CONSTANT(HALF_PI).z, error);
  precise gpu_Real rest = error - turns * GPU_CONSTANT(HALF_PI).w;
  low = rest;
  return int(turns);
}

int gpu_reduceFarAngle(gpu_Real x, out gpu_Real high, out gpu_Real low) {
  gpu_Bits significand = gpu_toBits(x) % GPU_HIDDEN_BIT + GPU_HIDDEN_BIT;
  int exponent = max(int(gpu_toBits(x) / GPU_HIDDEN_BIT) - GPU_BIAS, 0);
  // Earlier bits of 2 / pi would add only whole turns.
  int start = exponent + GPU_WIDTH - GPU_PRECISION - 1;
  int word = start / GPU_WIDTH, shift = start & (GPU_WIDTH - 1);
  gpu_Bits table[] = GPU_CONSTANT(TWO_OVER_PI_BITS);
  gpu_Bits first = gpu_window(table[word], table[word + 1], shift);
  gpu_Bits second = gpu_window(table[word + 1], table[word + 2], shift);
  gpu_Bits third = gpu_window(table[word + 2], table[word + 3], shift);

  // The product has two bits of quarter turns, and then their fraction.
  gpu_Bits bottom = significand * third, carried = gpu_multiplyHigh(significand, third);
  gpu_Bits middle = significand * second + carried;
  gpu_Bits top = significand * first + gpu_multiplyHigh(significand, second) +
                 gpu_Bits(middle < carried);

  // Three quarters of a word convert exactly. No angle cancels more than two such digits.
  const int DIGIT = GPU_WIDTH * 3 / 4, SPARE = GPU_WIDTH - DIGIT;
  gpu_Real unit = GPU_POWER_OF_TWO(-DIGIT), error;
  gpu_Bits roundsUp = top >> (GPU_WIDTH - 3) & 1;
  precise gpu_Real coarse = gpu_Real(top << 2 >> SPARE) * unit - gpu_Real(roundsUp);
  gpu_Real fine = gpu_Real(gpu_window(top, middle, DIGIT + 2) >> SPARE) * unit * unit;
  gpu_Real finest = gpu_Real(gpu_window(middle, bottom, 2 * DIGIT + 2 - GPU_WIDTH) >> SPARE);
  gpu_Real fraction = gpu_sumAndError(coarse, fine, error);
  fraction = gpu_sumAndError(fraction, fma(finest, unit * unit * unit, error), error);

  gpu_Real piHigh = 2.0 * GPU_CONSTANT(QUARTER_PI).x, piLow = 2.0 * GPU_CONSTANT(QUARTER_PI).y;
  precise gpu_Real angle = fraction * piHigh;
  precise gpu_Real rest = fraction * piLow + error * piHigh - gpu_residual(angle, fraction, piHigh);
  high = gpu_isFinite(x) ? angle : GPU_NAN;
  low = rest;
  return int((top >> (GPU_WIDTH - 2)) + roundsUp);
}

// Gives the quarter turns in |x|, and the sine and cosine of what is left.
int gpu_sineAndCosine(gpu_Real x, out gpu_Real sine, out gpu_Real cosine) {
  gpu_Real high, low, tail;
  int turns = abs(x) < GPU_CONSTANT(NEAR_ANGLE)
                  ? gpu_reduceNearAngle(abs(x), high, low)
                  : gpu_reduceFarAngle(gpu_fromBits(gpu_magnitude(x)), high, low);
  gpu_Real r = gpu_sumAndError(high, low, tail), z = r * r;
  precise gpu_Real odd = r + fma(r * z, gpu_sinSeries(z), tail);
  precise gpu_Real even = fma(z, fma(z, gpu_cosSeries(z), -0.5), -r * tail) + 1.0;
  sine = odd;
  cosine = even;
  return turns;
}

gpu_Real gpu_sin(gpu_Real x) {
  gpu_Real sine, cosine;
  int turns = gpu_sineAndCosine(x, sine, cosine);
  return gpu_negateIf(((turns & 2) != 0) != gpu_hasSign(x), (turns & 1) == 0 ? sine : cosine);
}

gpu_Real gpu_cos(gpu_Real x) {
  gpu_Real sine, cosine;
  int turns = gpu_sineAndCosine(x, sine, cosine);
  return gpu_negateIf((turns + 1 & 2) != 0, (turns & 1) == 0 ? cosine : sine);
}

gpu_Real gpu_tan(gpu_Real x) {
  gpu_Real sine, cosine;
  bool odd = (gpu_sineAndCosine(x, sine, cosine) & 1) != 0;
  gpu_Real ratio = gpu_quotient(odd ? cosine : sine, odd ? sine : cosine);
  return abs(x) < 1e-9 ? x : gpu_negateIf(odd != gpu_hasSign(x), ratio);
}

#endif
