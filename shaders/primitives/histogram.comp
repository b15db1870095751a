// Counts samples by bin. A workgroup counts its share in shared memory, and adds the result to the
// output at the end, so that few atomics reach the device's memory. It assumes nothing of the
// device.
#version 460
#extension GL_KHR_memory_scope_semantics : require
#include "fault.glsl"

layout(local_size_x = THREADS) in;

#define THREAD gl_LocalInvocationIndex
#define PER_VECTOR (16u / SAMPLE_BYTES)
#define CHUNK uint(THREADS * VECTORS)

layout(buffer_reference, buffer_reference_align = 4) buffer Counts { uint at[]; };

layout(push_constant, scalar) uniform Arguments {
#if REPORTS
  gpu_FaultRecord gpu_record;
#endif
  SampleIn samples;
  Counts counts; // zeros, unless one workgroup holds all the bins
  EdgeIn edges;  // one more than there are bins
  uint bins;
  float binsPerUnit;
  LENGTH_ARGUMENTS;
  uint scale; // the samples for each unit of LENGTH
};

#include "primitives/bins.glsl"

shared uint tallies[SLOTS];

#if BINS_FIT
#define USED_SLOTS bins
#define BIN_IN(slot) (slot)
#else
#define USED_SLOTS uint(SLOTS)
#define BIN_IN(slot) holders[slot]
shared uint holders[SLOTS];
#endif

void tally(Sample given) {
  uint bin = binOf(given);
  if (bin >= bins) return;
#if BINS_FIT
  atomicAdd(tallies[bin], 1u);
#else
  // The first bin to come to a slot keeps it. A bin that is common, whose atomics would all queue
  // for one word of the device's memory, is likely to be first.
  uint slot = (bin * 0x9e3779b9u >> 16) % SLOTS;
  uint holder = atomicLoad(holders[slot], gl_ScopeWorkgroup, gl_StorageSemanticsNone,
                           gl_SemanticsRelaxed);
  if (holder == NO_BIN) holder = atomicCompSwap(holders[slot], NO_BIN, bin);
  if (holder == NO_BIN || holder == bin) atomicAdd(tallies[slot], 1u);
  else atomicAdd(counts.at[bin], 1u);
#endif
}

void tallyVector(uvec4 words) {
  UNROLL for (uint place = 0u; place < PER_VECTOR; place++) tally(unpackSample(words, place));
}

void main() {
  // The samples are a head, then aligned vectors of 16 bytes, then a tail.
  uint length = LENGTH * scale, group = gl_WorkGroupID.x;
  uint head = min(length, (0u - uint(uint64_t(samples))) % 16u / SAMPLE_BYTES);
  uint vectors = (length - head) / PER_VECTOR, tail = head + vectors * PER_VECTOR;
  if (group > vectors / CHUNK) return;

  for (uint slot = THREAD; slot < USED_SLOTS; slot += THREADS) {
    tallies[slot] = 0u;
#if !BINS_FIT
    holders[slot] = NO_BIN;
#endif
  }
  loadRange();
  barrier();

  if (group == 0u && THREAD < head + (length - tail)) {
    tally(loadSample(samples, THREAD < head ? THREAD : tail + (THREAD - head)));
  }
  for (uint first = group * CHUNK; first < vectors; first += gl_NumWorkGroups.x * CHUNK) {
    uint64_t address = uint64_t(samples) + head * SAMPLE_BYTES + (first + THREAD) * 16ul;
    int left = int(min(vectors - first, CHUNK) - THREAD);
    uvec4 loaded[VECTORS];
    UNROLL for (uint row = 0u; row < VECTORS; row++) {
      if (int(row * THREADS) < left) loaded[row] = Bytes16(address + row * THREADS * 16u).value;
    }
    UNROLL for (uint row = 0u; row < VECTORS; row++) {
      if (int(row * THREADS) < left) tallyVector(loaded[row]);
    }
  }
  barrier();

  for (uint slot = THREAD; slot < USED_SLOTS; slot += THREADS) {
    if (BINS_FIT != 0 && gl_NumWorkGroups.x == 1u) counts.at[slot] = tallies[slot];
    else if (tallies[slot] > 0u) atomicAdd(counts.at[BIN_IN(slot)], tallies[slot]);
  }
  reportMistake();
}
