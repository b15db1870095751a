// Running a body or a whole shader on a caller's arguments.
#ifndef GPU_RUNTIME_LAUNCH_H
#define GPU_RUNTIME_LAUNCH_H

#include "runtime/buffer.h"
#include "runtime/variant.h"
#include "runtime/work.h"

typedef enum Extent {
  EXTENT_IMPLIED, // by the per-element arguments
  EXTENT_RANGE,
  EXTENT_GROUPS,
  EXTENT_INDIRECT
} Extent;

// A buffer, or some bytes, or neither where the caller gave nothing.
typedef struct Argument {
  Buffer *buffer;
  const void *bytes;
  size_t size;
  const Type *type; // of a body's parameter, with letters resolved
  bool made;        // an `out` that the launch made, which the caller now owns
  Buffer *counter;  // and the counter made with it
} Argument;

// A dense copy that takes the place of a view which a kernel cannot reach.
typedef struct DenseCopy {
  const View *original;
  View dense;
  bool written;
} DenseCopy;

typedef struct Launch {
  Kernel *kernel;
  Extent extent;
  Axes size; // the range or the groups
  Buffer *indirect;
  Argument arguments[MAX_PARAMETERS];
  Sampling samplings[MAX_PARAMETERS]; // of those that are images or samplers

  bool probes; // whether a body is only to find its variant, and to run and make nothing
  // If a body has no pipeline for its arguments, nothing runs, and this says which is needed.
  bool missed;
  Variant variant;

  Work work;
  uint32_t dense_copy_count;
  DenseCopy dense_copies[MAX_PARAMETERS];
} Launch;

// The kernel is not a generated one. All of the buffers are open and of its context.
Status launch_run(Launch *launch);

// launch_run calls the one of these two that suits the kernel, to fill in the work. The functions
// after them are their shared helpers.
Status launch_body(Launch *launch);
Status launch_shader(Launch *launch);

Status launch_dense_copy(Launch *launch, const View *original, bool written, const View **dense);
// Sets the grid of a `dispatch`, once the work has its pipeline. `threads` is as in measure_grid.
Status launch_set_groups(Launch *launch, const Axes *groups, uint32_t threads);
// Checks a buffer against a shader's array stride and fixed members.
Status launch_check_storage(const Parameter *parameter, const Buffer *buffer);

#endif
