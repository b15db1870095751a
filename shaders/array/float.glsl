// Float operations with NumPy's results where GLSL leaves them to the device. It gives the overloads
// for `double` if GPU_DOUBLE is defined, else those for `float`; include it once for each.
#ifdef GPU_DOUBLE
#define GPU_ARRAY_FLOAT double
#else
#define GPU_ARRAY_FLOAT float
#endif

// NaN wins.
GPU_ARRAY_FLOAT gpu_least(GPU_ARRAY_FLOAT a, GPU_ARRAY_FLOAT b) {
  return a < b || isnan(a) ? a : b;
}

GPU_ARRAY_FLOAT gpu_most(GPU_ARRAY_FLOAT a, GPU_ARRAY_FLOAT b) {
  return a > b || isnan(a) ? a : b;
}

// Ties go to even. Mesa 22's own roundEven takes them toward zero in a double.
GPU_ARRAY_FLOAT gpu_round(GPU_ARRAY_FLOAT a) {
#ifdef GPU_DOUBLE
  precise double low = floor(abs(a)), rest = abs(a) - low;
  bool isOdd = floor(low * 0.5) * 2.0 != low;
  double size = rest > 0.5 || rest == 0.5 && isOdd ? low + 1.0 : low;
  return uint64BitsToDouble(doubleBitsToUint64(size) | doubleBitsToUint64(a) & 1ul << 63);
#else
  return roundEven(a);
#endif
}

#undef GPU_ARRAY_FLOAT
