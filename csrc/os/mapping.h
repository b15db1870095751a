// A file's pages as read-only memory.
#ifndef GPU_OS_MAPPING_H
#define GPU_OS_MAPPING_H

#include "base/status.h"

// An empty file has no `data`.
typedef struct Mapping {
  void *data;
  uint64_t bytes;
} Mapping;

Status mapping_open(const char *path, Mapping *mapping);
// Lets the system drop pages that have been read.
void mapping_forget(const Mapping *mapping);
void mapping_close(const Mapping *mapping);

#endif
