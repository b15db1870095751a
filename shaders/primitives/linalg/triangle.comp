// Solves `triangle x = b` in place of `b`, for triangles of up to BLOCK rows. An invocation holds
// one column of `b` in registers. An upper triangle is a lower one whose rows and columns are both
// counted from the end. A unit triangle has ones on its diagonal, whatever is stored there.
#version 460
#include "common.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant, scalar) uniform Arguments {
  ValueIn triangle;
  ValueOut b;
  uvec3 triangleSteps, bSteps;
  uint matrices, order, columns, isUpper, isUnit;
};

// By column, and then by row.
shared Value tile[BLOCK][PITCH];
shared Divisor divisors[BLOCK];

// Past the edge, the last line is read again, for results that are never stored.
uint placeOf(uint line) {
  line = min(line, order - 1u);
  return isUpper != 0u ? order - 1u - line : line;
}

void main() {
  uint thread = gl_LocalInvocationID.x, parts = divideUp(columns, THREADS);
  uint matrix = groupNumber() / parts, column = groupNumber() % parts * THREADS + thread;
  if (matrix >= matrices) return;
  Value x[BLOCK];
  [[unroll]] for (uint row = 0u; row < BLOCK; row++) {
    x[row] = readValue(b, indexOf(bSteps, matrix, placeOf(row), min(column, columns - 1u)));
  }
  [[unroll]] for (uint first = 0u; first < BLOCK * BLOCK; first += THREADS) {
    // Neighbours load what lies nearest in memory.
    uvec2 at = uvec2(thread % BLOCK, (first + thread) / BLOCK);
    at = triangleSteps.y < triangleSteps.z ? at : at.yx;
    tile[at.y][at.x] = loadValue(triangle, indexOf(triangleSteps, matrix, placeOf(at.x), placeOf(at.y)));
  }
  barrier();
  if (thread < BLOCK) divisors[thread] = divisorOf(tile[thread][thread]);
  barrier();

  [[unroll]] for (uint step = 0u; step < BLOCK; step++) {
    x[step] = isUnit != 0u ? x[step] : divide(x[step], divisors[step]);
    [[unroll]] for (uint row = step + 1u; row < BLOCK; row++) {
      x[row] = fma(-tile[step][row], x[step], x[row]);
    }
  }
  [[unroll]] for (uint row = 0u; row < BLOCK; row++) {
    if (row < order && column < columns) storeValue(b, indexOf(bSteps, matrix, placeOf(row), column), x[row]);
  }
}
