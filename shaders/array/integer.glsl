// Integer operations with NumPy's results where GLSL's are undefined: a zero or negative divisor,
// the least value divided by -1, and a shift by the width or more. It assumes 64-bit integers.
#ifndef GPU_ARRAY_INTEGER
#define GPU_ARRAY_INTEGER

#define GPU_UNSIGNED_OPERATIONS(T, BITS)                                                           \
  T gpu_floorDivide(T a, T b) { return b == T(0) ? T(0) : a / b; }                                 \
  T gpu_mod(T a, T b) { return b == T(0) ? T(0) : a % b; }                                         \
  T gpu_shiftLeft(T a, T b) { return b < T(BITS) ? a << uint(b) : T(0); }                          \
  T gpu_shiftRight(T a, T b) { return b < T(BITS) ? a >> uint(b) : T(0); }                         \
  T gpu_pow(T a, T b) {                                                                            \
    T product = T(1);                                                                              \
    for (; b != T(0); b >>= 1, a *= a) {                                                           \
      product *= (b & T(1)) != T(0) ? a : T(1);                                                    \
    }                                                                                              \
    return product;                                                                                \
  }

// The quotient rounds down, so the remainder has the divisor's sign. A negative power is the true
// one cut to an integer.
#define GPU_SIGNED_OPERATIONS(T, U, BITS)                                                          \
  U gpu_magnitude(T a) { return a < T(0) ? U(0) - U(a) : U(a); }                                   \
  T gpu_floorDivide(T a, T b) {                                                                    \
    U size = gpu_magnitude(a), divisor = gpu_magnitude(b);                                         \
    bool negative = (a ^ b) < T(0);                                                                \
    U quotient = gpu_floorDivide(negative ? size + divisor - U(1) : size, divisor);                \
    return T(negative ? U(0) - quotient : quotient);                                               \
  }                                                                                                \
  T gpu_mod(T a, T b) { return b == T(0) ? T(0) : T(U(a) - U(gpu_floorDivide(a, b)) * U(b)); }     \
  T gpu_shiftLeft(T a, T b) { return T(gpu_shiftLeft(U(a), U(b))); }                               \
  T gpu_shiftRight(T a, T b) { return a >> uint(min(U(b), U(BITS - 1))); }                         \
  T gpu_pow(T a, T b) {                                                                            \
    bool vanishes = b < T(0) && gpu_magnitude(a) != U(1);                                          \
    return vanishes ? T(0) : T(gpu_pow(U(a), gpu_magnitude(b)));                                   \
  }

GPU_UNSIGNED_OPERATIONS(uint, 32)
GPU_UNSIGNED_OPERATIONS(uint64_t, 64)
GPU_SIGNED_OPERATIONS(int, uint, 32)
GPU_SIGNED_OPERATIONS(int64_t, uint64_t, 64)

// The sign of a - b.
int gpu_order(int64_t a, uint64_t b) {
  return a < 0 || uint64_t(a) < b ? -1 : int(uint64_t(a) > b);
}

int gpu_order(uint64_t a, int64_t b) {
  return -gpu_order(b, a);
}

#endif
