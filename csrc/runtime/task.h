// Compiling that may run on a context's worker threads: a job of the compiler module, or the
// driver's building of a pipeline. Closing a task, or its context, waits for a thread that has it.
#ifndef GPU_RUNTIME_TASK_H
#define GPU_RUNTIME_TASK_H

#include "runtime/kernel.h"

typedef struct Task {
  Object object;
  Errand errand;
} Task;

// What `runnable` and `source` point to must last until the task is closed, but for the source's
// constants. A new task is idle, and every scope spares it.
Status task_new(Context *context, Runnable *runnable, Task **made);
// `source` needs no slots or push size. With `caches`, the driver's data is kept for a later run.
Status task_new_pipeline(Kernel *kernel, const ProgramSource *source, bool caches, Task **made);

// Whether it is done. The first call hands it to a worker.
bool task_poll(Task *task);
// Finishes a task of `task_new_pipeline`, and gives its pipeline to the kernel. The task keeps
// `*cache`. After a failure, another call builds the pipeline anew. `compile_time` is what its
// SPIR-V took, in nanoseconds.
Status task_add_pipeline(Task *task, Kernel *kernel, const void *key, size_t key_bytes,
                         uint64_t compile_time, DriverCache *cache);

#endif
