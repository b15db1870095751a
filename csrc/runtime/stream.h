// Queues of work that may overlap. Each is a name for one of its context's lanes.
#ifndef GPU_RUNTIME_STREAM_H
#define GPU_RUNTIME_STREAM_H

#include "runtime/context.h"

struct Stream {
  Object object;
  unsigned lane;
  bool ordered;
};

Status stream_new(Context *context, bool ordered, Stream **made);
// The lane of a stream, or every lane of a context.
uint32_t stream_lanes(const Object *queue);

#endif
