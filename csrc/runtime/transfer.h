// Moving a buffer's elements to and from the host, and between buffers.
#ifndef GPU_RUNTIME_TRANSFER_H
#define GPU_RUNTIME_TRANSFER_H

#include "os/file.h"
#include "runtime/buffer.h"

// Some elements in row-major order.
typedef struct Range {
  uint64_t first, count;
} Range;

// The bytes are taken before it returns.
Status transfer_write(Buffer *buffer, Range range, const void *data);
// The same from a file, whose bytes go straight into staging. It fails with `io` if that does.
Status transfer_load(Buffer *buffer, Range range, const File *file, uint64_t offset);
// Waits for the elements. It ignores a counter, so the range may reach a counted view's capacity.
Status transfer_read(Buffer *buffer, Range range, void *data);
// Waits, and gives the shape that a counted view has now. Any other's is given at once.
Status transfer_shape(Buffer *buffer, Shape *shape);

// The two buffers may overlap.
Status transfer_copy(Buffer *to, Range range, Buffer *from);
// `element` is null for zeros.
Status transfer_fill(Buffer *buffer, const void *element);
// A dense copy in any context. `*counter` is set for a counted one.
Status transfer_clone(Buffer *source, Context *context, Buffer **made, Buffer **counter);
// Fails as work on the buffer would now: if it is mapped, or busy on another stream.
Status transfer_admit(Buffer *buffer, bool writes);

#endif
