// One allocation of the driver's, as allocator.c and import.c share it.
#ifndef GPU_RUNTIME_SLAB_H
#define GPU_RUNTIME_SLAB_H

#include "runtime/context.h"

struct Slab {
  Retired retired;
  Context *context;
  Pool pool;
  SizeClass *class;
  Region region;
  uint64_t bytes, block_bytes, carved;
  uint32_t held; // blocks in use or cached
  bool wired;
  Block *blocks;
  Mapping file;
  Lease *lease;
};

static inline bool slab_is_callers(const Slab *slab) {
  return slab->pool == POOL_IMPORTED && !slab->file.data;
}

// Makes `block` the slab's next.
void slab_carve(Slab *slab, Block *block);
// Gives it back to the driver once the work on its blocks is done.
void slab_retire(Slab *slab);
Status slabs_await_retired(Context *context);

Status allocator_check_size(const Context *context, uint64_t bytes);
Status allocator_check_limit(const Allocator *allocator, uint64_t bytes);
void allocator_note_peak(Allocator *allocator);

// For the last release of an imported block.
void import_end(Block *block);

#endif
