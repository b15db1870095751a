// A buffer's contents at one point in the order, copied to host memory to be read later.
#ifndef GPU_RUNTIME_SNAPSHOT_H
#define GPU_RUNTIME_SNAPSHOT_H

#include "runtime/buffer.h"

struct Snapshot {
  View elements;
  View length;               // of a counted view; else it has no block
  uint64_t synchronizations; // of its context when it was taken
};

// Queues a copy of the first `count` elements. It has the buffer's shape if that is all of them,
// and is flat if not.
Status snapshot_take(Buffer *buffer, uint32_t count, Snapshot **made);
// What it holds, once the work that was queued with it is done.
const void *snapshot_contents(const Snapshot *snapshot, Shape *shape);
// Takes null.
void snapshot_free(Snapshot *snapshot);

// For enqueueDownload. The snapshot is kept in the root buffer, which holds one at a time.
Status snapshot_enqueue(Buffer *buffer);
// Copies it out and frees it, once the context has synchronized.
Status snapshot_dequeue(Buffer *buffer, void *data, uint32_t *count);

#endif
