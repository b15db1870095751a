// Blocks of memory: carved from the driver's allocations, and cached by size when released.
//
// A block keeps its hazard from one user to the next, so work on recycled memory is ordered after
// the old work like any other, and reuse needs no wait.
#ifndef GPU_RUNTIME_ALLOCATOR_H
#define GPU_RUNTIME_ALLOCATOR_H

#include "os/mapping.h"
#include "runtime/lanes.h"

typedef enum Pool {
  POOL_DEVICE,
  POOL_PINNED,
  // The library's own, outside the limit. These come idle, so the host may write them at once.
  POOL_STAGING,
  POOL_ARGUMENTS,
  POOL_COUNT,
  POOL_IMPORTED = POOL_COUNT
} Pool;

// Eight sizes to each doubling, from 256 bytes to 2^49.
enum { BLOCK_ALIGNMENT = 256, CLASS_COUNT = 8 * 39 };

typedef struct Slab Slab;

// Stands for memory of the caller's. It leaves the list `returned` while a block needs that memory.
typedef struct Lease {
  Link link;
  Link *returned;
} Lease;

struct Block {
  Hazard hazard;
  Region region;
  uint64_t bytes; // that were asked for
  uint32_t references;
  uint32_t tape_place; // a hint for the graph being recorded
  bool exposed;        // its address was given out
  bool lent;           // to a function of the user's, by `map`
  bool shared;         // a host has its VkBuffer, and may use it in work of its own
  Slab *slab;          // null in a context on a backend
  Link in_class;       // when free
  Link by_age;         // when cached
  Memory *window;
  Block *sibling; // in the slab
};

// A free block is cached until the cache is trimmed, and vacant after. A slab with only vacant
// blocks goes back to the driver.
typedef struct SizeClass {
  Link cached, vacant; // oldest first
  Slab *carving;
  uint64_t slab_bytes; // of all its slabs
} SizeClass;

typedef struct Cache {
  Link by_age;
  uint64_t bytes;
} Cache;

typedef struct Allocator {
  uint64_t active, peak, mapped, peak_with_mapped, wired;
  uint64_t limit, cache_limit, wired_limit;
  uint64_t driver_allocations;
  uint64_t retiring;           // bytes that go back to the driver when their work is done
  uint32_t unfinished_imports; // of the caller's memory, that are released but still in use
  Cache buffers, scratch;
  void *imports; // their blocks, in a tree of tsearch
  SizeClass classes[POOL_COUNT][CLASS_COUNT];
} Allocator;

void allocator_init(Context *context);
// Every block must have been released, and all work finished.
void allocator_free(Context *context);
// Drops the oldest cached blocks of buffers until at most `bytes` are left.
void allocator_trim(Context *context, uint64_t bytes);
void allocator_reset_peak(Allocator *allocator);

Status block_take(Context *context, Pool pool, uint64_t bytes, Block **taken);
// Device memory whose first use needs no barrier, and so overlaps the work before it, if that can
// cheaply be had.
Status block_take_idle(Context *context, uint64_t bytes, Block **taken);
// A block over the host's memory. With no lease that is a file's mapping, which the block closes.
Status block_import(Context *context, const Mapping *memory, Lease *lease, Block **made);
// A block over some bytes of a host's VkBuffer.
Status block_adopt(Context *context, void *buffer, uint64_t offset, uint64_t bytes, Block **made);
void block_retain(Block *block);
// Takes null. It waits only if the last reference to the caller's own memory goes.
void block_release(Block *block);

Pool block_pool(const Block *block);
// Orders every later kernel of a user as if it wrote the block.
void block_expose(Block *block);
// Adds the work that a use of the block must follow.
void block_conflicts(const Context *context, const Block *block, bool writes, Steps *needed);
// The buffer and offset by which a descriptor reaches the block and nothing beside it.
Status block_window(Block *block, Memory **memory, uint64_t *offset);

#endif
