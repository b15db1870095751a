// A hint to the processor's cache.
#ifndef GPU_BASE_PREFETCH_H
#define GPU_BASE_PREFETCH_H

#include <stddef.h>

// Asks the processor to fetch memory that will soon be written. The address need not be valid.
static inline void prefetch(const void *start, size_t bytes) {
  enum { LINE_BYTES = 64 };
  for (size_t offset = 0; offset < bytes + LINE_BYTES - 1; offset += LINE_BYTES) {
    __builtin_prefetch((const char *)start + offset, 1);
    __asm__ volatile(""); // or GCC drops a function that only prefetches
  }
}

#endif
