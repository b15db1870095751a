// Work that will finish, and perhaps the contents that it brings to the host.
#ifndef GPU_RUNTIME_FUTURE_H
#define GPU_RUNTIME_FUTURE_H

#include "runtime/fault.h"
#include "runtime/snapshot.h"

typedef struct Future {
  Object object;
  Steps steps;
  Claim claim;
  Snapshot *snapshot; // until it is delivered
  void *destination;  // where it goes, if not into a table
  uint32_t count;     // the elements that fit there
} Future;

// Of the work so far in some lanes, which it starts.
Status future_mark(Context *context, uint32_t lanes, Future **made);
// Of a buffer's first `count` elements. `destination` may be null.
Status future_read(Buffer *buffer, uint32_t count, void *destination, Future **made);
// Waits for at most so long. Once the work has finished, this either fails with its fault or sets
// `*ready` and writes the destination.
Status future_wait(Future *future, uint64_t nanoseconds, bool *ready);
void future_drop_snapshot(Future *future);

#endif
