// A double as a float, rounded to odd: the bits that do not fit are cut off, and the last bit is set
// if any of them was. Rounding that float to a format of at most 22 bits gives what rounding the
// double would, where the nearest float could land on a tie (Boldo and Melquiond, 2005).
#ifndef GPU_TYPES_ODD
#define GPU_TYPES_ODD

float gpu_oddFloat(double a) {
  const uint64_t CUT = (1ul << 29) - 1ul;
  uint64_t bits = doubleBitsToUint64(a);
  return float(uint64BitsToDouble((bits | (bits & CUT) + CUT) & ~CUT));
}

#endif
