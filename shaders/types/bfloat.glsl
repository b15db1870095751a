// Rounding to bfloat16, which is the upper half of a float, with ties to even. It works on the bits,
// so it keeps subnormal numbers on a device that takes them as zero.
#ifndef GPU_TYPES_BFLOAT
#define GPU_TYPES_BFLOAT

// A carry out of the fraction raises the exponent, up to infinity. A NaN is made quiet, since its
// payload might lie only in the lower half.
uint gpu_bfloatBits(float a) {
  uint bits = floatBitsToUint(a);
  return (isnan(a) ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}

uvec2 gpu_bfloatBits(vec2 a) {
  return uvec2(gpu_bfloatBits(a.x), gpu_bfloatBits(a.y));
}

uvec3 gpu_bfloatBits(vec3 a) {
  return uvec3(gpu_bfloatBits(a.xy), gpu_bfloatBits(a.z));
}

uvec4 gpu_bfloatBits(vec4 a) {
  return uvec4(gpu_bfloatBits(a.xy), gpu_bfloatBits(a.zw));
}

float gpu_nearestBfloat(float a) {
  return uintBitsToFloat(gpu_bfloatBits(a) << 16);
}

// The wider types are first rounded to odd, for the reason that odd.glsl gives.
uint gpu_shiftToOdd(uint64_t bits, int shift) {
  uint64_t kept = bits >> shift;
  return uint(kept) | uint(kept << shift != bits);
}

float gpu_bfloatOfDouble(uint64_t bits) {
  const uint64_t HIDDEN = 1ul << 52;
  int exponent = int(bits >> 52 & 0x7fful) - 1023 + 127;
  uint significand = gpu_shiftToOdd(bits % HIDDEN + HIDDEN, 29 + clamp(1 - exponent, 0, 31));
  uint size = min((uint(clamp(exponent, 1, 255) - 1) << 23) + significand, 0x7f800000u);
  size = bits << 1 > 0x7fful << 53 ? 0x7fc00000u : size;
  return gpu_nearestBfloat(uintBitsToFloat(uint(bits >> 63) << 31 | size));
}

float gpu_bfloatOfInteger(uint64_t a) {
  uvec2 words = unpackUint2x32(a);
  int shift = max((words.y != 0u ? 32 + findMSB(words.y) : findMSB(words.x)) - 23, 0);
  return gpu_nearestBfloat(float(gpu_shiftToOdd(a, shift)) * uintBitsToFloat(127 + shift << 23));
}

float gpu_bfloatOfInteger(int64_t a) {
  float size = gpu_bfloatOfInteger(uint64_t(a < 0l ? -a : a));
  return a < 0l ? -size : size;
}

float gpu_bfloatOfInteger(uint a) {
  return gpu_bfloatOfInteger(uint64_t(a));
}

float gpu_bfloatOfInteger(int a) {
  float size = gpu_bfloatOfInteger(a < 0 ? 0u - uint(a) : uint(a));
  return a < 0 ? -size : size;
}

#endif
