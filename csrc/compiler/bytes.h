// A run of bytes that grows. Running out of memory is remembered, and checked once at the end.
#ifndef GPU_COMPILER_BYTES_H
#define GPU_COMPILER_BYTES_H

#include "base/status.h"

typedef struct Bytes {
  char *data;
  size_t size;
  size_t capacity;
  bool failed;
} Bytes;

void bytes_append(Bytes *bytes, const void *data, size_t size);
// Appends at most 255 characters.
FORMATS(2, 3) void bytes_print(Bytes *bytes, const char *format, ...);
Status bytes_status(const Bytes *bytes);
void bytes_free(Bytes *bytes);

#endif
