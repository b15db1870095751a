// Integer helpers that C lacks.
#ifndef GPU_BASE_ARITHMETIC_H
#define GPU_BASE_ARITHMETIC_H

#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)

static inline uint64_t least(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

// By how much `a` is greater than `b`, or 0.
static inline uint64_t excess(uint64_t a, uint64_t b) {
  return a > b ? a - b : 0;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// `alignment` is a power of two.
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

// The greatest power of two, up to `cap`, that divides `value`.
static inline uint32_t alignment_of(uint64_t value, uint32_t cap) {
  value |= cap;
  return (uint32_t)(value & (~value + 1));
}

#endif
