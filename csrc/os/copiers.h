// Threads that share a large copy from memory or a file, since one cannot keep a PCIe link busy.
#ifndef GPU_OS_COPIERS_H
#define GPU_OS_COPIERS_H

#include "os/file.h"

typedef struct Copiers Copiers;

// The bytes from `offset` on, of a file if there is one, and else of memory.
typedef struct Supply {
  const void *memory;
  const File *file;
  uint64_t offset;
} Supply;

// Copies like memcpy. The first large copy starts the threads into `*copiers`; if that fails, the
// caller's thread does all of the work.
void copiers_copy(Copiers **copiers, void *to, const void *from, size_t bytes);
// The same from any supply. Only a file can fail.
Status copiers_fetch(Copiers **copiers, void *to, const Supply *from, size_t bytes);
void copiers_stop(Copiers *copiers);

#endif
