// Compiled code on the device, shared by kernels and graphs and kept while queued work needs it.
#ifndef GPU_RUNTIME_PIPELINE_H
#define GPU_RUNTIME_PIPELINE_H

#include "runtime/label.h"
#include "runtime/lanes.h"

// The runtime's own kernels, in shaders/runtime.
typedef enum Builtin {
  BUILTIN_LINEAR,
  BUILTIN_STRIDED,
  BUILTIN_TRANSPOSE,
  BUILTIN_MEASURE,
  BUILTIN_GRID,
  BUILTIN_COUNT
} Builtin;

typedef struct Pipeline {
  Retired retired; // keeps it until the work that uses it has finished
  Link in_context;
  Context *context;
  Program *program;
  Label *label;
  uint32_t id, references;
  bool library; // ours, so it touches only the blocks that it is given
  bool reports; // its push constants have the address of a fault record, at `record_offset`
  bool waits;   // they start with the address of the context's alarm
  bool prints;  // through that fault record
  uint32_t record_offset;
  Timing timings[SIZE_RANGES];
} Pipeline;

// The pipeline takes over the program, unless this fails.
Status pipeline_new(Context *context, Program *program, Label *label, Pipeline **made);
// The context keeps the reference.
Status pipeline_builtin(Context *context, Builtin builtin, Pipeline **found);
// Takes null.
void pipeline_release(Pipeline *pipeline);
const Pipeline *pipeline_find(const Context *context, uint32_t id);

#endif
