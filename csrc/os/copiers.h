// Threads that share a large copy between host memories, since one cannot keep a PCIe link busy.
#ifndef GPU_OS_COPIERS_H
#define GPU_OS_COPIERS_H

#include <stddef.h>

typedef struct Copiers Copiers;

// Copies like memcpy. The first large copy starts the threads into `*copiers`; if that fails, the
// caller's thread does all of the work.
void copiers_copy(Copiers **copiers, void *to, const void *from, size_t bytes);
void copiers_stop(Copiers *copiers);

#endif
