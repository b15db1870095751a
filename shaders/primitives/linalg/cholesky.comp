// The Cholesky factors of matrices of up to ORDER rows (Golub and Van Loan, "Matrix Computations",
// 4.2). A workgroup has SLOTS of them, and an invocation holds a row in registers. The result may
// be the very elements of `a`, of which only the lower triangle counts.
//
// Each step finishes a column, shares it from the diagonal down, and moves the other columns down
// by one register, so that every step is the same code. The roots are taken at the end and side by
// side, since every step waits for the one before.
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

// The spare vector spreads a row over the banks.
shared Quad columns[SLOTS][ORDER][ORDER / 4 + 1];

void main() {
  uint slot = gl_LocalInvocationID.x / ORDER, lane = gl_LocalInvocationID.x % ORDER;
  uint matrix = groupNumber() * SLOTS + slot, last = order - 1u;
  uint64_t start = indexOf(aSteps, min(matrix, matrices - 1u), min(lane, last), 0u);
  Value own[ORDER], line[ORDER];
  [[unroll]] for (uint column = 0u; column < ORDER; column++) {
    own[column] = loadValue(a, start + uint64_t(min(column, last)) * aSteps.z);
  }

  [[dont_unroll]] for (uint step = 0u; step < order; step++) {
    if (lane >= step) ITEM(columns[slot][step], lane - step) = own[0];
    barrier();
    READ_LINE(columns[slot][step], line)
    Value factor = divide(own[0], divisorOf(line[0]));
    [[unroll]] for (uint column = 1u; column < ORDER; column++) {
      own[column - 1u] = fma(-factor, line[column], own[column]);
    }
  }

  if (matrix >= matrices || lane > last) return;
  Value pivot = columns[slot][lane][0].x, root = gpu_sqrt(pivot);
  if (!(pivot > 0.0) || !gpu_isFinite(pivot)) {
    reportMatrix(gpu_record, FAULT_OF_DEFINITENESS, matrix, matrices);
  }
  Divisor divisor = divisorOf(root);
  start = indexOf(resultSteps, matrix, 0u, lane);
  [[unroll]] for (uint row = 0u; row < ORDER; row++) {
    Value value = divide(ITEM(columns[slot][lane], row - min(row, lane)), divisor);
    value = row > lane ? value : row == lane ? root : Value(0);
    if (row <= last) storeValue(result, start + uint64_t(row) * resultSteps.y, value);
  }
}
