// A buffer's contents at one point in the order, copied to host memory to be read later.
#ifndef GPU_RUNTIME_SNAPSHOT_H
#define GPU_RUNTIME_SNAPSHOT_H

#include "runtime/buffer.h"

struct Snapshot {
  View elements;
  View length; // of a counted view; else it has no block
  Steps steps; // after which it can be read
};

// Takes the first `count` elements. All of them keep the buffer's shape.
Status snapshot_take(Buffer *buffer, uint32_t count, Snapshot **made);
// What it holds, once its steps are reached.
const void *snapshot_contents(const Snapshot *snapshot, Shape *shape);
// Takes null.
void snapshot_free(Snapshot *snapshot);

#endif
