// Which earlier work a use of some memory must follow.
//
// Work runs in lanes. A lane numbers its work by steps: commands of one step may run together, and
// a barrier or the end of a batch begins the next. A lane's timeline semaphore counts in the same
// steps, so one number says both where a barrier is missing and what to wait for.
#ifndef GPU_BASE_HAZARD_H
#define GPU_BASE_HAZARD_H

#include <stdbool.h>
#include <stdint.h>

enum { LANE_COUNT = 8 };

// A step in each of some lanes. `at` means nothing for a lane whose bit is clear.
typedef struct Steps {
  uint32_t lanes;
  uint64_t at[LANE_COUNT];
} Steps;

// The last uses of one piece of memory. `used` includes `written`.
typedef struct Hazard {
  Steps used, written;
} Hazard;

// Removes the lowest lane from a set, and gives it.
static inline unsigned lanes_take(uint32_t *lanes) {
  unsigned lane = (unsigned)__builtin_ctz(*lanes);
  *lanes &= *lanes - 1;
  return lane;
}

// Steps start at 1, so 0 is no step at all.
static inline uint64_t steps_at(const Steps *steps, unsigned lane) {
  return steps->lanes >> lane & 1 ? steps->at[lane] : 0;
}

static inline void steps_add(Steps *steps, unsigned lane, uint64_t step) {
  if (step > steps_at(steps, lane)) {
    steps->lanes |= 1U << lane;
    steps->at[lane] = step;
  }
}

static inline void steps_merge(Steps *steps, const Steps *other) {
  for (uint32_t lanes = other->lanes; lanes;) {
    unsigned lane = lanes_take(&lanes);
    steps_add(steps, lane, other->at[lane]);
  }
}

// A write follows every earlier use; a read follows only writes.
static inline const Steps *hazard_conflicts(const Hazard *hazard, bool writes) {
  return writes ? &hazard->used : &hazard->written;
}

// Notes a use that has been ordered after its conflicts, so a write stands for all before it.
static inline void hazard_note(Hazard *hazard, bool writes, unsigned lane, uint64_t step) {
  if (writes) {
    hazard->used.lanes = hazard->written.lanes = 1U << lane;
    hazard->used.at[lane] = hazard->written.at[lane] = step;
  } else {
    steps_add(&hazard->used, lane, step);
  }
}

#endif
