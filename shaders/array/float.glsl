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

// The nearest f16, ties to even. A device's own conversion may round toward zero, but it stores this
// value exactly.
float gpu_roundToHalf(GPU_ARRAY_FLOAT a) {
  uint bits = floatBitsToUint(float(a)), sign = bits & 0x80000000u;
  // The spacing of f16 around `a`, as a float's exponent field: 10 bits down, and at least 2^-24.
  uint spacing = clamp(bits >> 23 & 0xffu, 127u - 14u, 127u + 16u) - 10u;
  precise GPU_ARRAY_FLOAT steps = gpu_round(abs(a) * uintBitsToFloat(254u - spacing << 23));
  precise float size = float(steps) * uintBitsToFloat(spacing << 23);
  return uintBitsToFloat(sign | (size > 65504.0 ? 0x7f800000u : floatBitsToUint(size)));
}

#undef GPU_ARRAY_FLOAT
