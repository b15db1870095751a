// A chain of elementwise steps and of reductions along the last axis, as in a softmax or a norm,
// in one pass over memory. The 2^LANE_BITS threads that share a row keep its elements in registers,
// HELD of them each. lua/gpu/array/rowwise.lua writes ROW_STATEMENTS, which loads, computes and stores.
//
// Threads take the same elements as in primitives/reduce.comp, and row_total.glsl combines them in
// the same order, so the results have the bits that separate launches would give.
#version 460

layout(local_size_x = THREADS) in;

layout(ARGUMENTS_BLOCK, scalar) uniform Arguments {
  uint rowCount, rowLength;
  ROWS_ARGUMENTS;
  SOURCE_ARGUMENTS
  RESULT_ARGUMENTS
};

#include "op/rows.glsl"

// Runs the statements for each of a thread's vectors, which lies `ahead` elements after its first.
// Only the last can be past the row's end. The row's last vector is then taken in its place, so that
// loads need no branch, and all others lie at constant distances, which saves registers.
#define EACH_VECTOR(statements) \
  [[unroll]] for (uint held = 0u; held < HELD; held += VECTOR) { \
    uint apart = held / VECTOR << LANE_BITS; \
    bool isInside = held + VECTOR < HELD || apart + lane < vectors; \
    int ahead = int(isInside ? apart : vectors - 1u - lane) * VECTOR; \
    statements \
  }

void main() {
  uint lane = gl_LocalInvocationIndex & ((1u << LANE_BITS) - 1u);
  uint group = FOLDED != 0 ? groupNumber() : gl_WorkGroupID.x;
  if (group > (rowCount - 1u) / (THREADS >> LANE_BITS)) return;
  // A thread with no row of its own must still reach the barriers.
  uint ownRow = group * (THREADS >> LANE_BITS) + (gl_LocalInvocationIndex >> LANE_BITS);
  uint row = min(ownRow, rowCount - 1u), vectors = rowLength / VECTOR;
  uint64_t origins[VIEWS];
  findRow(origins, row);
  findElement(origins, lane * VECTOR);
  int64_t start = int64_t(row * rowLength) + lane * VECTOR; // of its elements, in a result
  ROW_STATEMENTS
}
