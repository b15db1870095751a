// Buffers over the host's own memory, and the host's direct use of a buffer's.
#ifndef GPU_RUNTIME_HOST_H
#define GPU_RUNTIME_HOST_H

#include "runtime/buffer.h"

Status host_wrap(Context *context, const Type *type, void *data, const Shape *shape, Lease *lease,
                 Buffer **made);
Status host_map_file(Context *context, const Type *type, const char *path, Buffer **made);
// Borrows elements of a host's VkBuffer.
Status host_adopt(Context *context, const Type *type, void *native, uint64_t offset,
                  const Shape *shape, Buffer **made);
// Gives a buffer's VkBuffer and its offset there, for a host's own work.
Status host_share(Buffer *buffer, void **native, uint64_t *offset);

// For `map`: waits for all queued uses of a buffer, and refuses new ones until host_give_back.
Status host_borrow(Buffer *buffer, Block **block);
void host_give_back(Block *block);

#endif
