#include "runtime/timing.h"

#include "base/arithmetic.h"

// A size is about the bytes touched, and the slowest devices manage one a nanosecond.
uint64_t timing_estimate(const Timing *timing, uint64_t size, uint64_t limit) {
  if (!timing_is_known(timing)) {
    return greatest(limit / MOST_UNTIMED, size);
  }
  return (uint64_t)(timing->rate * (double)size);
}

void load_add(Load *load, Timing *timing, uint64_t size) {
  if (timing->place >= load->count || load->kinds[timing->place].timing != timing) {
    timing->place = load->count++;
    load->kinds[timing->place].timing = timing;
    load->kinds[timing->place].size = 0;
  }
  load->kinds[timing->place].size += size;
  load->estimate += timing_estimate(timing, size, LONGEST_BATCH);
}

void load_learn(const Load *load, uint64_t now, uint64_t nanoseconds) {
  for (uint32_t place = 0; place < load->count; place++) {
    Timing *timing = load->kinds[place].timing;
    timing->size = (timing->seen_at == now ? timing->size : 0) + load->kinds[place].size;
    timing->seen_at = now;
    timing->rate = (double)nanoseconds / (double)timing->size;
  }
}
