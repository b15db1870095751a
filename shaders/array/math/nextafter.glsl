// The neighbour of a in the direction of b. It works on the bits, which a device that takes
// subnormal numbers as zero leaves alone.
#include "real.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_NEXTAFTER_64) || \
    !defined(GPU_DOUBLE) && !defined(GPU_NEXTAFTER_32)
#ifdef GPU_DOUBLE
#define GPU_NEXTAFTER_64
#else
#define GPU_NEXTAFTER_32
#endif

gpu_Real gpu_nextafter(gpu_Real a, gpu_Real b) {
  gpu_Bits bits = gpu_toBits(a);
  bool grows = gpu_hasSign(a) == gpu_hasSign(b) && gpu_magnitude(b) > gpu_magnitude(a);
  gpu_Bits next = gpu_isZero(a) ? gpu_toBits(b) & GPU_SIGN_BIT | 1 : grows ? bits + 1 : bits - 1;
  bool isThere = bits == gpu_toBits(b) || gpu_isZero(a) && gpu_isZero(b);
  return isnan(a) || isnan(b) ? GPU_NAN : isThere ? b : gpu_fromBits(next);
}

#ifndef GPU_DOUBLE
// The same in f16. The next float tells the direction, and the spacing on that side.
float gpu_nextHalf(float a, float b) {
  float next = gpu_nextafter(a, b);
  uint own = gpu_magnitude(a), other = gpu_magnitude(next);
  float spacing = uintBitsToFloat(clamp(min(own, other) >> 23, 127u - 14u, 127u + 15u) - 10u << 23);
  precise float size = min(abs(a), 65536.0) + (other > own ? spacing : -spacing);
  return isnan(next) || own == other ? next : gpu_negateIf(gpu_hasSign(next), size);
}

// And in bf16, whose bits are the upper half of a float's.
float gpu_nextBfloat(float a, float b) {
  float next = gpu_nextafter(a, b);
  uint carry = gpu_magnitude(next) > gpu_magnitude(a) ? 0xffffu : 0u;
  return isnan(next) ? next : uintBitsToFloat(floatBitsToUint(next) + carry & 0xffff0000u);
}
#endif

#endif
