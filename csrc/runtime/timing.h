// How long work takes on this device, learnt from the batches that finish.
//
// A driver resets a device whose submission runs for too long: AMD's and Windows after 2 seconds.
// Timestamps would slow every batch, so the host's clock is used, as it sees batches end. All of a
// batch's time is put down to each kind of work in it, so an estimate errs on the long side.
#ifndef GPU_RUNTIME_TIMING_H
#define GPU_RUNTIME_TIMING_H

#include <stdbool.h>
#include <stdint.h>

// A batch is submitted once its estimate reaches this, in nanoseconds.
#define LONGEST_BATCH ((uint64_t)200000000)
// So many commands that were never timed fill a submission.
enum { MOST_UNTIMED = 4 };

// Time is not linear in a command's size (a matrix product's is not), so a pipeline has a Timing
// for each range of sizes. Each range ends at four times its start.
enum { LEAST_SIZE_BITS = 16, SIZE_RANGES = 12 };

// What is known of one kind of work. All zero is nothing.
typedef struct Timing {
  double rate;            // nanoseconds for each unit of size
  uint64_t seen_at, size; // the latest time that some was seen to end, and how much did
  uint32_t place;         // a hint for the Load that it was last added to
} Timing;

enum { MOST_KINDS = 64 };

// How much of each kind of work a batch holds.
typedef struct Load {
  uint32_t count;
  uint64_t estimate; // in nanoseconds
  struct {
    Timing *timing;
    uint64_t size;
  } kinds[MOST_KINDS];
} Load;

// `size` is at least 2^LEAST_SIZE_BITS.
static inline Timing *timing_for(Timing ranges[SIZE_RANGES], uint64_t size) {
  int range = (63 - __builtin_clzll(size) - LEAST_SIZE_BITS) / 2;
  return &ranges[range < SIZE_RANGES ? range : SIZE_RANGES - 1];
}

static inline bool timing_is_known(const Timing *timing) {
  return timing->seen_at != 0;
}

// In nanoseconds. `limit` is that of the submission, of which untimed work is taken to need a
// share.
uint64_t timing_estimate(const Timing *timing, uint64_t size, uint64_t limit);

// There must be room for another kind. The Timing must last until the batch has been learnt from.
void load_add(Load *load, Timing *timing, uint64_t size);
// Learns from a batch that ran within the `nanoseconds` before `now`. Batches that are seen to end
// at the same `now` share that time.
void load_learn(const Load *load, uint64_t now, uint64_t nanoseconds);

#endif
