// Solves `triangle x = b` in place of `b`, for triangles of up to BLOCK rows. An upper triangle is
// a lower one whose rows and columns are both counted from the end. A unit triangle has ones on its
// diagonal, whatever is stored there.
//
// An invocation holds one column of `b` in registers. Each step finishes the first of them and
// moves the others down by one, so that every step is the same code.
#version 460
#include "common.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant, scalar) uniform Arguments {
  ValueIn triangle;
  ValueOut b;
  uvec3 triangleSteps, bSteps;
  uint matrices, order, columns, isUpper, isUnit;
};

// The triangle's columns, each from the diagonal down. A spare vector spreads a row over the banks.
shared Quad lines[BLOCK][BLOCK / 4 + 1];

// Past the edge, the last line is read again, for results that are never stored.
uint placeOf(uint line) {
  line = min(line, order - 1u);
  return isUpper != 0u ? order - 1u - line : line;
}

// Neighbours load what lies nearest in memory. All loads come first, so that they overlap.
void shareTriangle(uint matrix) {
  const uint APART = THREADS / BLOCK, LOADS = BLOCK / APART;
  uint near = gl_LocalInvocationID.x % BLOCK, far = gl_LocalInvocationID.x / BLOCK;
  bool isByColumns = triangleSteps.y < triangleSteps.z;
  uvec3 steps = isByColumns ? triangleSteps : triangleSteps.xzy;
  Value loaded[LOADS];
  [[unroll]] for (uint load = 0u; load < LOADS; load++) {
    uint64_t index = indexOf(steps, matrix, placeOf(near), placeOf(far + load * APART));
    loaded[load] = loadValue(triangle, index);
  }
  [[unroll]] for (uint load = 0u; load < LOADS; load++) {
    uvec2 at = isByColumns ? uvec2(near, far + load * APART) : uvec2(far + load * APART, near);
    ITEM(lines[at.y], (at.x - at.y) % BLOCK) = loaded[load];
  }
  barrier();
}

void main() {
  uint parts = divideUp(columns, THREADS), matrix = groupNumber() / parts;
  uint column = groupNumber() % parts * THREADS + gl_LocalInvocationID.x;
  if (matrix >= matrices) return;
  uint64_t start = indexOf(bSteps, matrix, 0u, min(column, columns - 1u));
  Value x[BLOCK], line[BLOCK];
  [[unroll]] for (uint row = 0u; row < BLOCK; row++) {
    x[row] = readValue(b, start + uint64_t(placeOf(row)) * bSteps.y);
  }
  shareTriangle(matrix);
  if (column >= columns) return;
  [[dont_unroll]] for (uint step = 0u; step < order; step++) {
    READ_LINE(lines[step], line)
    Value known = x[0];
    if (isUnit == 0u) known = divide(known, divisorOf(line[0]));
    storeValue(b, start + uint64_t(placeOf(step)) * bSteps.y, known);
    [[unroll]] for (uint row = 1u; row < BLOCK; row++) x[row - 1u] = fma(-line[row], known, x[row]);
  }
}
