// Gathers what kernels print. Each batch that prints has a log, which is emptied into the context's
// when the batch has finished. The lines wait there until Lua takes them, after a wait.
#ifndef GPU_RUNTIME_PRINTING_H
#define GPU_RUNTIME_PRINTING_H

#include "base/log.h"
#include "runtime/lanes.h"

typedef struct Printed {
  bool is_due; // whether there was a wait since the lines were last taken
  uint32_t count;
  uint64_t dropped;
  Line lines[LOG_LINES];
} Printed;

// Gives a batch a log, unless it has one. It has its fault record.
Status printing_prepare(Context *context, Batch *batch);
// For a finished batch that printed.
void printing_collect(Context *context, const Batch *batch);

#endif
