// The edge rules, each of which turns any index into a position along an axis of up to 2^31 - 1.
//
// An unsigned index counts as a signed one, so that `t(i - 1)` lies before the start and not far past
// the end. An empty axis gives some position, which the caller must not use.
#define GPU_EDGE_RULES(gpu_Signed, gpu_Unsigned)                                                  \
  uint gpu_indexClamp(gpu_Signed gpu_at, uint gpu_length) {                                       \
    return uint(max(min(gpu_at, gpu_Signed(gpu_length) - 1), gpu_Signed(0)));                     \
  }                                                                                               \
  uint gpu_indexWrap(gpu_Signed gpu_at, uint gpu_length) {                                        \
    uint gpu_place = uint(gpu_at);                                                                \
    if (gpu_Unsigned(gpu_at) >= gpu_length) { /* Only reads past the edge pay for a division. */  \
      gpu_place = uint(gpu_Unsigned(gpu_at < 0 ? ~gpu_at : gpu_at) % max(gpu_length, 1u));        \
      gpu_place = gpu_at < 0 ? gpu_length - 1u - gpu_place : gpu_place;                           \
    }                                                                                             \
    return gpu_place;                                                                             \
  }                                                                                               \
  uint gpu_indexMirror(gpu_Signed gpu_at, uint gpu_length) {                                      \
    uint gpu_place = gpu_indexWrap(gpu_at < 0 ? ~gpu_at : gpu_at, 2u * gpu_length);               \
    return min(gpu_place, 2u * gpu_length - 1u - gpu_place);                                      \
  }                                                                                               \
  uint gpu_indexZero(gpu_Signed gpu_at, uint gpu_length) { /* One outside stays outside. */       \
    return uint(min(gpu_Unsigned(gpu_at), gpu_Unsigned(~0u)));                                    \
  }

#define GPU_UNSIGNED_RULE(gpu_rule)                                                               \
  uint gpu_rule(uint gpu_at, uint gpu_length) { return gpu_rule(int(gpu_at), gpu_length); }       \
  uint gpu_rule(uint64_t gpu_at, uint gpu_length) { return gpu_rule(int64_t(gpu_at), gpu_length); }

GPU_EDGE_RULES(int, uint)
GPU_EDGE_RULES(int64_t, uint64_t)
GPU_UNSIGNED_RULE(gpu_indexClamp)
GPU_UNSIGNED_RULE(gpu_indexWrap)
GPU_UNSIGNED_RULE(gpu_indexMirror)
GPU_UNSIGNED_RULE(gpu_indexZero)
#undef GPU_EDGE_RULES
#undef GPU_UNSIGNED_RULE

// Clamps an index that is not negative.
uint gpu_indexBelow(int gpu_at, uint gpu_length) { return min(uint(gpu_at), gpu_length - 1u); }

// Brings a position between elements to where an `int` can hold it. Unlike `clamp`, it keeps NaN.
float gpu_confine(float gpu_at, float gpu_first, float gpu_last) {
  return gpu_at < gpu_first ? gpu_first : gpu_at > gpu_last ? gpu_last : gpu_at;
}

// The same for a rule that repeats. A float that large no longer tells where in a period it lies.
float gpu_confine(float gpu_at) {
  return abs(gpu_at) < 2147483648.0 ? gpu_at : uintBitsToFloat(0x7fc00000u);
}
