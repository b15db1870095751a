// Timing what a context does, for profiles and cost records.
#ifndef GPU_RUNTIME_TRACE_H
#define GPU_RUNTIME_TRACE_H

#include <stdio.h>

#include "runtime/label.h"
#include "runtime/lanes.h"

struct Event {
  Link link;
  Event *next_in_batch;
  const char *operation;
  const char *name; // of a transfer; kernels have a label
  Label *label;
  uint64_t sequence, bytes;
  uint64_t host_time, start, end; // nanoseconds; the last two on the device's clock
  uint32_t stamp;
  bool on_device, pending;
};

typedef struct Trace {
  FILE *costs;
  uint32_t profiles; // that are under way
  uint64_t sequence;
  Link events; // in order, from the oldest that is pending
  Link spans;  // finished events of the device, kept while a profile runs
} Trace;

static inline bool trace_is_on(const Trace *trace) {
  return trace->costs || trace->profiles > 0;
}

void trace_init(Trace *trace);
void trace_free(Trace *trace);

// The time, or 0 if nothing is traced.
uint64_t trace_clock(const Trace *trace);
// Adds an event for host work that ends now. `began` is from trace_clock, and 0 adds nothing.
void trace_note(Trace *trace, const char *operation, Label *label, uint64_t bytes, uint64_t began);
// Takes over an event from malloc. With a `batch`, the event waits for that batch's timestamps
// `stamp` and `stamp + 1`, which are its start and end on the device.
void trace_add(Trace *trace, Event *event, Batch *batch);
Status trace_collect(Trace *trace, const Batch *batch);

// Appends cost records to a file from now on, or with null stops. Those of pending work are lost.
Status trace_set_costs(Trace *trace, const char *path);

void trace_begin_profile(Trace *trace);
void trace_end_profile(Trace *trace);

#endif
