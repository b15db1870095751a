// Buffers over the host's own memory, and the host's direct use of a buffer's.
#ifndef GPU_RUNTIME_HOST_H
#define GPU_RUNTIME_HOST_H

#include "runtime/buffer.h"

Status host_wrap(Context *context, const Type *type, void *data, const Shape *shape, Lease *lease,
                 Buffer **made);

// `count` elements of a file from `offset` bytes on. TO_THE_END takes all that follow.
typedef struct FilePart {
  const char *path;
  uint64_t offset, count;
} FilePart;

#define TO_THE_END UINT64_MAX

Status host_map_file(Context *context, const Type *type, const FilePart *part, Buffer **made);

// The host's reading or writing of some of its own memory.
typedef struct HostUse {
  const void *data;
  uint64_t bytes;
  bool writes;
} HostUse;

// Waits for at most so long for the context's work on wrapped memory that `use` must follow. Once
// that is `*done`, it fails with a fault in it.
Status host_await(Context *context, const HostUse *use, uint64_t nanoseconds, bool *done);
// If the context has wrapped some of the memory of another context's block, makes both synchronous.
void host_wrap_twice(Context *context, Block *foreign);

// Borrows elements of a host's VkBuffer.
Status host_adopt(Context *context, const Type *type, void *native, uint64_t offset,
                  const Shape *shape, Buffer **made);
// Gives a buffer's VkBuffer and its offset there, for a host's own work.
Status host_share(Buffer *buffer, void **native, uint64_t *offset);

// For `map`: waits for all queued uses of a buffer, and refuses new ones until host_give_back.
Status host_borrow(Buffer *buffer, Block **block);
void host_give_back(Block *block);

#endif
