// The nearest IEEE 754 binary16 value, with ties to even, as a float. A device's own conversion may
// round toward zero, but it stores this value exactly.
#ifndef GPU_TYPES_HALF
#define GPU_TYPES_HALF

float gpu_nearestHalf(float a) {
  uint bits = floatBitsToUint(a), sign = bits & 0x80000000u;
  // The spacing of f16 around `a`, as a float's exponent field: 10 bits down, and at least 2^-24.
  uint spacing = clamp(bits >> 23 & 0xffu, 127u - 14u, 127u + 16u) - 10u;
  precise float steps = roundEven(abs(a) * uintBitsToFloat(254u - spacing << 23));
  precise float size = steps * uintBitsToFloat(spacing << 23);
  return uintBitsToFloat(sign | (size > 65504.0 ? 0x7f800000u : floatBitsToUint(size)));
}

#endif
