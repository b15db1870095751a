// Turns numbers that stay on the device into grids for indirect dispatches.
#ifndef GPU_RUNTIME_MEASURE_H
#define GPU_RUNTIME_MEASURE_H

#include "runtime/view.h"
#include "runtime/work.h"

// A plan is a grid of three words, and then a length.
enum { PLAN_BYTES = 16, PLAN_LENGTH_OFFSET = 12 };

typedef struct Measure {
  const Length *lengths; // the least applies
  uint32_t length_count;
  uint64_t scale;            // items of work for each unit of length
  uint32_t span;             // items that a group takes
  const View *const *copies; // counters that get the length
  uint32_t copy_count;
} Measure;

Status measure_lengths(Context *context, const Measure *measure, Block *plan, uint64_t plan_offset);
// Sizes the work's grid by the lengths, and gives the address at which its kernel finds the least.
Status measure_work(Work *work, const Measure *measure, uint64_t *length_address);
// Takes the work's grid from three `u32` on the device. One past the limits runs nothing and
// faults. `threads` is 0 if invocations are not limited in number.
Status measure_grid(Work *work, const View *groups, uint32_t threads);

#endif
