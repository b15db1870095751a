// The Lua layer's sources, which tools/embed_modules.lua writes as C.
#ifndef GPU_STATIC_EMBEDDED_H
#define GPU_STATIC_EMBEDDED_H

#include <stddef.h>

typedef struct Embedded {
  const char *module, *chunk_name;
  const unsigned char *source;
  size_t bytes;
} Embedded;

// It ends with a null `module`.
extern const Embedded EMBEDDED[];

#endif
