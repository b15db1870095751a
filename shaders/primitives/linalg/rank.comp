// Reports a matrix A = Q R of which some column nearly lies in the span of the others. The distance
// of column k from that span is 1 over the length of row k of R's inverse. R's diagonal alone would
// miss a column that is the small difference of two large ones.
#version 460
#include "common.glsl"

layout(local_size_x = THREADS) in;

// `tolerance` is the least distance, as a share of the column's own length.
layout(push_constant, scalar) uniform Arguments {
  gpu_FaultRecord gpu_record;
  ValueIn r, inverse;
  uvec3 rSteps, inverseSteps;
  uint matrices, order;
  float tolerance;
};

void main() {
  uint job = groupNumber() * THREADS + gl_LocalInvocationID.x;
  uint matrix = job / order, line = job % order;
  if (matrix >= matrices) return;
  Value ofColumn = Value(0), ofRow = Value(0);
  for (uint other = 0u; other < order; other++) {
    Value above = loadValue(r, indexOf(rSteps, matrix, other, line));
    Value beside = loadValue(inverse, indexOf(inverseSteps, matrix, line, other)) * tolerance;
    if (other <= line) ofColumn = fma(above, above, ofColumn);
    ofRow = fma(beside, beside, ofRow);
  }
  Value nearness = ofColumn * ofRow;
  if (nearness >= 1.0 || !gpu_isFinite(nearness)) {
    reportMatrix(gpu_record, FAULT_OF_RANK, matrix, matrices);
  }
}
