// Copies and fills on the device, between any views of one element size.
#ifndef GPU_RUNTIME_COPY_H
#define GPU_RUNTIME_COPY_H

#include "runtime/view.h"

// Positions are row-major in each view. The two must share no element.
typedef struct Move {
  const View *to, *from;
  uint32_t to_first, from_first, count;
  const char *name; // for traces
  uint64_t began;   // from trace_clock, if the host began to prepare it earlier
} Move;

Status copy_elements(Context *context, const Move *move);
Status copy_all(Context *context, const View *to, const View *from);
// Copies the first `length` rows, a number that is read on the device, and writes that number to
// `counter`.
Status copy_counted(Context *context, const View *to, const View *from, const Length *length,
                    const View *counter);
// `element` is null for zeros.
Status copy_fill(Context *context, const View *to, const void *element);

#endif
