// Assembles one command, and holds the scratch that it needs until it is queued.
#ifndef GPU_RUNTIME_WORK_H
#define GPU_RUNTIME_WORK_H

#include "runtime/command.h"

enum { MAX_PUSH_BYTES = 4096, MAX_ACCESSES = 2 * MAX_DESCRIPTORS + 8, GRID_WIDTH = 65535 };

typedef struct Work {
  Context *context;
  Command command;
  uint32_t scratch_count;
  Block *scratch[MAX_DESCRIPTORS + 8];
  Access accesses[MAX_ACCESSES];
  Descriptor descriptors[MAX_DESCRIPTORS];
  _Alignas(8) uint8_t push[MAX_PUSH_BYTES];
} Work;

void work_begin(Work *work, Context *context);
// Queues the command if `status` is OK, and in any case releases the scratch.
Status work_end(Work *work, Status status);

// `push` may be null if the caller fills the work's own.
void work_set_pipeline(Work *work, Pipeline *pipeline, const void *push, size_t push_bytes);
Status work_set_builtin(Work *work, Builtin builtin, const void *push, size_t push_bytes);
// Sets a grid of at least `groups` workgroups, folded into rows of at most GRID_WIDTH. The rows are
// made as short as they can be, since a surplus workgroup takes time too.
void work_set_groups(Work *work, uint64_t groups);
// Makes the dispatch indirect, with its grid in the block's first three words.
void work_set_indirect(Work *work, Block *block);

void work_use(Work *work, Block *block, bool writes);
// Takes a scratch block that is released once the command is queued, and lists it as read.
Status work_take(Work *work, Pool pool, uint64_t bytes, Block **taken);
// Binds bytes of a block to a descriptor.
Status work_describe(Work *work, Slot slot, Block *block, uint64_t offset, uint64_t bytes);

#endif
