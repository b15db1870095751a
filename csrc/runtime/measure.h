// Turns numbers that stay on the device into grids for indirect dispatches.
#ifndef GPU_RUNTIME_MEASURE_H
#define GPU_RUNTIME_MEASURE_H

#include "runtime/view.h"
#include "runtime/work.h"

// A plan is the three words of an indirect dispatch's grid, and then the length that it covers.
enum { PLAN_BYTES = 16, PLAN_LENGTH_OFFSET = 12 };

typedef struct Measure {
  const Length *lengths; // the shortest of them counts
  uint32_t length_count;
  uint64_t scale;            // items of work for each unit of length
  uint32_t span;             // items that a group takes
  const View *const *copies; // counters that get the length
  uint32_t copy_count;
} Measure;

Status measure_lengths(Context *context, const Measure *measure, Block *plan, uint64_t plan_offset);
// Makes the work an indirect dispatch that covers the shortest length, and gives the device address
// at which its kernel can read that length.
Status measure_work(Work *work, const Measure *measure, uint64_t *length_address);
// Makes the work an indirect dispatch of the three `u32` in `groups`. If they pass the device's
// limits, nothing runs and a fault is reported. `threads` is the workgroup's size if the
// invocations must number less than 2^32, and else 0.
Status measure_grid(Work *work, const View *groups, uint32_t threads);

#endif
