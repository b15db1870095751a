// Counts samples by bin. A workgroup counts its share in shared memory, and adds the result to the
// output at the end, so that few atomics reach the device's memory. It assumes nothing of the
// device.
#version 460
#extension GL_KHR_memory_scope_semantics : require

layout(local_size_x = THREADS) in;

#define THREAD gl_LocalInvocationIndex
#define PER_VECTOR (16u / SAMPLE_BYTES)
#define CHUNK uint(THREADS * VECTORS)
#define NO_BIN 0xffffffffu

// Without edges a fraction has no bin. To ignore it would hide the caller's mistake.
#define REFUSES_FRACTIONS (SAMPLE_IS_FLOAT && !HAS_EDGES)
#if REFUSES_FRACTIONS
#include "fault.glsl"
const uint FAULT_OF_FRACTION = ~0u - 16u; // as in csrc/runtime/fault.c
bool metFraction = false;
#endif

layout(buffer_reference, buffer_reference_align = 4) buffer Counts { uint at[]; };

layout(push_constant, scalar) uniform Arguments {
#if REFUSES_FRACTIONS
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

#if HAS_EDGES

// Floats are compared by their bits, since a device may take a subnormal one for zero.
#if EDGE_IS_FLOAT && EDGE_BYTES <= 4
int ordinalOf(float value) {
  int bits = floatBitsToInt(value);
  return bits < 0 ? -(bits & 0x7fffffff) : bits;
}
#else
#define ordinalOf(value) (value)
#endif

Edge firstEdge, lastEdge;

// The edges alone decide, as in NumPy. Arithmetic only says where to look first, and is almost
// always within a bin of the answer; after three looks the search bisects.
uint binOf(Sample given) {
  Edge value = Edge(given);
  if (!(ordinalOf(value) >= ordinalOf(firstEdge) && ordinalOf(value) <= ordinalOf(lastEdge))) {
    return NO_BIN;
  }
  uint low = 0u, high = bins, probe = uint(float(value - firstEdge) * binsPerUnit);
  for (uint looks = 0u; high - low > 1u; looks++) {
    probe = looks < 3u ? clamp(probe, low + 1u, high - 1u) : (low + high) / 2u;
    if (ordinalOf(loadEdge(edges, probe)) <= ordinalOf(value)) low = probe;
    else high = probe;
  }
  return low;
}

#else

// Whatever is not a whole number from 0 to 2^32 - 1 does not survive the conversion to `uint` and
// back, or else becomes too great a bin.
uint binOf(Sample given) {
#if SAMPLE_IS_FLOAT
  metFraction = metFraction || floor(given) < given;
  if (!(given >= Sample(0) && given < Sample(bins))) return NO_BIN;
#endif
  return Sample(uint(given)) == given ? uint(given) : NO_BIN;
}

#endif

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
#if HAS_EDGES
  firstEdge = loadEdge(edges, 0ul), lastEdge = loadEdge(edges, bins);
#endif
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
#if REFUSES_FRACTIONS
  if (metFraction && gpu_claimFault(gpu_record)) {
    gpu_finishFault(gpu_record, 0u, FAULT_OF_FRACTION, 0u);
  }
#endif
}
