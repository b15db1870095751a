// A timeline semaphore, and the submissions that advance it.
#ifndef GPU_VULKAN_TIMELINE_H
#define GPU_VULKAN_TIMELINE_H

#include "base/hazard.h"
#include "vulkan/recorder.h"

typedef struct Timeline Timeline;

typedef struct Submission {
  const Recorder *recorders[2]; // the second may be null
  uint32_t wait_count;
  const Timeline *waits[LANE_COUNT];
  uint64_t wait_values[LANE_COUNT];
  uint64_t value; // what the timeline reaches when the work is done
} Submission;

Status timeline_new(Device *device, QueueKind kind, uint32_t queue, Timeline **made);
void timeline_free(Timeline *timeline);
Status timeline_submit(Timeline *timeline, const Submission *submission);
Status timeline_read(Timeline *timeline, uint64_t *value);
// Blocks until it reaches `value` or the time is up.
Status timeline_wait(Timeline *timeline, uint64_t value, uint64_t nanoseconds);

#endif
