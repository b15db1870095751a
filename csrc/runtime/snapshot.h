// A buffer's contents at one point in the order, copied to host memory to be read later.
#ifndef GPU_RUNTIME_SNAPSHOT_H
#define GPU_RUNTIME_SNAPSHOT_H

#include "runtime/buffer.h"

struct Snapshot {
  View elements;
  View length;               // of a counted view; else it has no block
  uint64_t synchronizations; // of its context when it was taken
};

// Takes the first `count` elements. All of them keep the buffer's shape.
Status snapshot_take(Buffer *buffer, uint32_t count, Snapshot **made);
// What it holds, once the work that was queued with it is done.
const void *snapshot_contents(const Snapshot *snapshot, Shape *shape);
// Takes null.
void snapshot_free(Snapshot *snapshot);

// Takes the one snapshot that a root can hold.
Status snapshot_enqueue(Buffer *buffer);
// Copies it out and frees it, once the context has synchronized.
Status snapshot_dequeue(Buffer *buffer, void *data, uint32_t *count);

#endif
