// Convolution by direct sums over three axes, of which x is the fastest, and a batch along w.
//
// A workgroup makes one tile of the result. It takes the kernel's elements, or taps, a chunk at a
// time, and copies that chunk and the inputs which it reaches to shared memory. An invocation makes
// RUN neighbouring results, and slides a window of RUN inputs along each line of the chunk. So two
// loads from shared memory serve RUN products. All sizes are arguments, and only the types make a
// variant.
#version 460
layout(local_size_x = THREADS) in;

#include "arguments.glsl"
#include "product.glsl"
#include "results.glsl"
#include "staging.glsl"

// Adds `count` taps of a line from `tap`, which is a multiple of that, and slides the window on.
void addTaps(inout Sum sums[RUN], inout Sum window[2 * RUN], uint inputs, uint factors,
             inout uint tap, uint count) {
  uint next = inputs + spread(tap + RUN);
  [[unroll]] for (uint step = 0u; step < RUN; step++) {
    if (step < count) {
      window[RUN + step] = staged[next + step];
      Sum factor = staged[factors + tap + step];
      [[unroll]] for (uint item = 0u; item < RUN; item++) {
        sums[item] = ADD_PRODUCT(sums[item], factor, window[step + item]);
      }
    }
  }
  [[unroll]] for (uint item = 0u; item < RUN; item++) window[item] = window[item + count];
  tap += count;
}

// Adds one line of taps. `inputs` and `factors` are places in shared memory. The line is not padded
// with zeros, since zero times infinity would be NaN.
void addLine(inout Sum sums[RUN], uint inputs, uint factors, uint width) {
  Sum window[2 * RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) window[item] = staged[inputs + item];
  uint tap = 0u;
  [[dont_unroll]] while (tap + RUN <= width) addTaps(sums, window, inputs, factors, tap, RUN);
  [[dont_unroll]] while (tap + 4u <= width) addTaps(sums, window, inputs, factors, tap, 4u);
  [[dont_unroll]] while (tap < width) addTaps(sums, window, inputs, factors, tap, 1u);
}

// The same for taps that are not all finite, which must not meet the zeros beyond the source.
void addLineInside(inout Sum sums[RUN], uint inputs, uint factors, uint width, uint firstColumn) {
  [[dont_unroll]] for (uint tap = 0u; tap < width; tap++) {
    [[unroll]] for (uint item = 0u; item < RUN; item++) {
      Sum sum = ADD_PRODUCT(sums[item], staged[factors + tap], staged[inputs + spread(tap + item)]);
      sums[item] = firstColumn + tap + item < sizes.x ? sum : sums[item];
    }
  }
}

void addChunk(inout Sum totals[RUN], uvec3 firstTap) {
  uvec3 box = min(chunk, taps - firstTap), reach = tile + box - 1u;
  uint found = stageChunk(firstTap, box);
  if (found == 0u) return;

  // Rounding errors grow less if each chunk has sums of its own.
  Sum sums[RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) sums[item] = Sum(0);
  uvec3 own = withinTile(gl_LocalInvocationID.x * RUN);
  uint factors = reach.y * reach.z * pitch;
  for (uint z = 0u; z < box.z; z++) {
    for (uint y = 0u; y < box.y; y++, factors += box.x) {
      uint line = (own.z + z) * reach.y + own.y + y, inputs = line * pitch + spread(own.x);
      if (found < NOT_FINITE || edge != ZERO) {
        addLine(sums, inputs, factors, box.x);
      } else if (lineStarts[line] != NO_LINE) {
        addLineInside(sums, inputs, factors, box.x, firstInput.x + firstTap.x + own.x);
      }
    }
  }
  [[unroll]] for (uint item = 0u; item < RUN; item++) totals[item] += sums[item];
}

void main() {
  if (!findTile()) return;
#if RESULT_IS_FLOAT || RESULT_IS_COMPLEX
  if (uint64_t(notes) != 0ul && !needsRepair()) return;
#endif
  Sum totals[RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) totals[item] = Sum(0);
  uvec2 chunks = (taps.xy - 1u) / chunk.xy + 1u;
  for (uint number = firstChunk; number < endChunk; number++) {
    addChunk(totals, unravel(number, chunks) * chunk);
  }
  storeTile(totals);
}
