// Moves rows as panel.comp has chosen. A workgroup takes a few columns, and an invocation one of
// the first `width` rows of one. All load before any stores.
#version 460
#include "common.glsl"
#include "moves.glsl"

layout(local_size_x = THREADS) in;

const uint COLUMNS = THREADS / BLOCK;

layout(push_constant, scalar) uniform Arguments {
  ValueOut rows;
  Moves moves;
  uvec3 steps;
  uint matrices, columns, width;
};

void main() {
  uint parts = divideUp(columns, COLUMNS), matrix = groupNumber() / parts;
  if (matrix >= matrices) return;
  uint row = gl_LocalInvocationID.x % BLOCK;
  uint column = groupNumber() % parts * COLUMNS + gl_LocalInvocationID.x / BLOCK;
  bool exists = row < width && column < columns;
  uint target = 0u;
  Value arriving = Value(0), leaving = Value(0);
  if (exists) {
    Moves list = movesOf(moves, matrix);
    target = list.targets[row];
    arriving = readValue(rows, indexOf(steps, matrix, list.sources[row], column));
    leaving = readValue(rows, indexOf(steps, matrix, row, column));
  }
  groupMemoryBarrier();
  barrier();
  if (exists) storeValue(rows, indexOf(steps, matrix, row, column), arriving);
  if (target >= width) storeValue(rows, indexOf(steps, matrix, target, column), leaving);
}
