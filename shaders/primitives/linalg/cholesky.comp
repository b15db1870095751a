// The Cholesky factors of matrices of up to ORDER rows (Golub and Van Loan, "Matrix Computations",
// 4.2). A workgroup has SLOTS of them, and an invocation holds a row in registers. The result may
// be the very elements of `a`, of which only the lower triangle counts.
//
// Each step shares a column through a tile, as a row of it. The roots are taken at the end and side
// by side, since every step waits for the one before.
#version 460
#include "array/math/sqrt.glsl"
#include "common.glsl"

layout(local_size_x = ORDER * SLOTS) in;

layout(push_constant, scalar) uniform Arguments {
  gpu_FaultRecord gpu_record;
  ValueIn a;
  ValueOut result;
  uvec3 aSteps, resultSteps;
  uint matrices, order;
};

// The spare elements spread a column over the banks.
shared Value tiles[SLOTS][ORDER][ORDER + 4];

void main() {
  uint slot = gl_LocalInvocationID.x / ORDER, lane = gl_LocalInvocationID.x % ORDER;
  uint matrix = groupNumber() * SLOTS + slot, last = order - 1u;
  Value own[ORDER];
  [[unroll]] for (uint row = 0u; row < ORDER; row++) {
    uint64_t index = indexOf(aSteps, min(matrix, matrices - 1u), min(row, last), min(lane, last));
    own[row] = loadValue(a, index);
  }
  [[unroll]] for (uint row = 0u; row < ORDER; row++) tiles[slot][lane][row] = own[row];
  barrier();
  [[unroll]] for (uint item = 0u; item < ORDER; item++) own[item] = tiles[slot][item][lane];

  [[unroll]] for (uint step = 0u; step < ORDER; step++) {
    tiles[slot][step][lane] = own[step];
    barrier();
    Value factor = divide(own[step], divisorOf(tiles[slot][step][step]));
    [[unroll]] for (uint column = step + 1u; column < ORDER; column++) {
      own[column] = fma(-factor, tiles[slot][step][column], own[column]);
    }
  }

  if (matrix >= matrices || lane > last) return;
  Value pivot = tiles[slot][lane][lane], root = gpu_sqrt(pivot);
  if (!(pivot > 0.0) || !gpu_isFinite(pivot)) {
    reportMatrix(gpu_record, FAULT_OF_DEFINITENESS, matrix, matrices);
  }
  Divisor divisor = divisorOf(root);
  [[unroll]] for (uint row = 0u; row < ORDER; row++) {
    Value value = divide(tiles[slot][lane][row], divisor);
    value = row > lane ? value : row == lane ? root : Value(0);
    if (row <= last) storeValue(result, indexOf(resultSteps, matrix, row, lane), value);
  }
}
