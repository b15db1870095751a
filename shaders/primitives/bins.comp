// Lists the bin of each sample, or NO_BIN, for a histogram with weights. It assumes nothing of the
// device.
#version 460
#include "fault.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant, scalar) uniform Arguments {
#if REPORTS
  gpu_FaultRecord gpu_record;
#endif
  SampleIn samples;
  BinOut found;
  EdgeIn edges; // one more than there are bins
  uint bins;
  float binsPerUnit;
  LENGTH_ARGUMENTS;
  uint scale; // the samples for each unit of LENGTH
};

#include "primitives/bins.glsl"

void main() {
  uint count = LENGTH * scale, group = groupNumber();
  if (group >= divideUp(count, THREADS * ITEMS)) return;
  uint first = group * (THREADS * ITEMS), last = count - first - 1u;
  loadRange();
  // Past the end, a thread takes the last sample again. With no branch, its loads all overlap.
  Sample loaded[ITEMS];
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    loaded[item] = loadSample(samples, first + min(gl_LocalInvocationIndex + item * THREADS, last));
  }
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    uint place = gl_LocalInvocationIndex + item * THREADS;
    if (place <= last) storeBin(found, first + place, binOf(loaded[item]));
  }
  reportMistake();
}
