// Householder QR of a panel: up to WIDTH columns of a matrix, from the diagonal down (Golub and Van
// Loan, "Matrix Computations", 5.2). R takes the place of its upper triangle. A reflection is
// I - v v', whose v goes to `vectors`; it has the squared length 2, or is 0.
//
// A reflection needs the products of its column with the others, below the diagonal. So round k
// applies reflection k - 1, and on the way adds up those for reflection k. If one workgroup has all
// the rows, it runs every round. Otherwise each of `parts` workgroups has some, a round is a
// launch, and the partial sums pass through memory. Only one invocation reads and writes a row.
//
// The host has scaled each column to a largest element near 1, so no square overflows.
#version 460
#include "array/math/sqrt.glsl"
#include "common.glsl"

layout(local_size_x = THREADS) in;

// The rows of `panel` and `vectors` are adjacent. For each matrix, `earlier` and `later` hold a row
// of sums for each part, and then the row on the diagonal.
layout(push_constant, scalar) uniform Arguments {
  ValueOut panel, vectors;
  ValueIn earlier;
  ValueOut later;
  uvec3 panelSteps, vectorsSteps;
  uint matrices, height, width, parts, firstRound, lastRound;
};

// Squares below this may have lost digits to underflow. What they stand for is far less than the
// column's rounding error, and counts as zero.
#define NEGLIGIBLE GPU_POWER_OF_TWO(-GPU_BIAS * 5 / 8)

shared Value terms[WIDTH][THREADS + 1], totals[WIDTH], diagonalRows[2][WIDTH];

Value sums[WIDTH];
uint matrix, part;

#define THREAD gl_LocalInvocationID.x
#define EACH_COLUMN [[unroll]] for (uint column = 0u; column < WIDTH; column++)

// Adds up every invocation's sums, as `totals`.
void addSums() {
  uint own = THREAD % WIDTH, first = THREAD - own;
  EACH_COLUMN terms[column][THREAD] = sums[column];
  barrier();
  Value sum = Value(0);
  [[unroll]] for (uint term = 0u; term < WIDTH; term++) sum += terms[own][first + term];
  terms[own][first] = sum;
  barrier();
  if (first == 0u) {
    [[unroll]] for (uint term = WIDTH; term < THREADS; term += WIDTH) sum += terms[own][term];
    totals[own] = sum;
  }
  barrier();
}

uint64_t postOf(uint row, uint column) {
  return (uint64_t(matrix) * (parts + 1u) + row) * WIDTH + column;
}

void readEarlierRound() {
  EACH_COLUMN sums[column] = Value(0);
  for (uint other = THREAD; other < parts; other += THREADS) {
    EACH_COLUMN sums[column] += loadValue(earlier, postOf(other, column));
  }
  if (THREAD < WIDTH) {
    diagonalRows[(firstRound - 1u) % 2u][THREAD] = loadValue(earlier, postOf(parts, THREAD));
  }
  addSums();
}

// The reflection takes the column x to `diagonal` e, and its v is (x - diagonal e) `scale`. The
// sign is LAPACK's, with which nothing cancels. `products` are those of v with each column.
Value diagonal, scale, products[WIDTH];

void findReflection(uint step) {
  Value top = diagonalRows[step % 2u][step], squares = totals[step];
  bool reflects = !(squares < NEGLIGIBLE);
  diagonal = reflects ? gpu_negateIf(!gpu_hasSign(top), gpu_sqrt(fma(top, top, squares))) : top;
  scale = reflects ? divide(Value(1), divisorOf(gpu_sqrt(diagonal * (diagonal - top)))) : Value(0);
  EACH_COLUMN {
    products[column] = fma(top - diagonal, diagonalRows[step % 2u][column], totals[column]) * scale;
  }
}

void passRow(uint row, uint round) {
  Value own[WIDTH];
  uint64_t start = indexOf(panelSteps, matrix, 0u, 0u) + row;
  EACH_COLUMN {
    bool isNeeded = column >= round && column < width;
    own[column] = isNeeded ? readValue(panel, start + uint64_t(column) * panelSteps.z) : Value(0);
  }
  if (round > 0u) {
    uint step = round - 1u;
    uint64_t at = start + uint64_t(step) * panelSteps.z;
    Value v = (readValue(panel, at) - (row == step ? diagonal : Value(0))) * scale;
    storeValue(vectors, indexOf(vectorsSteps, matrix, 0u, step) + row, v);
    if (row == step) storeValue(panel, at, diagonal);
    EACH_COLUMN if (column >= round && column < width) {
      own[column] = fma(-v, products[column], own[column]);
      storeValue(panel, start + uint64_t(column) * panelSteps.z, own[column]);
    }
  }
  Value leading = Value(0);
  EACH_COLUMN leading = column == round ? own[column] : leading;
  if (row == round) EACH_COLUMN diagonalRows[round % 2u][column] = own[column];
  if (row > round) EACH_COLUMN sums[column] = fma(leading, own[column], sums[column]);
}

void main() {
  matrix = groupNumber() / parts, part = groupNumber() % parts;
  if (matrix >= matrices) return;
  if (firstRound > 0u) readEarlierRound();
  uint first = part * THREADS + THREAD;
  uint count = divideUp(height - min(first, height), parts * THREADS);
  for (uint round = firstRound; round <= lastRound; round++) {
    if (round > 0u) findReflection(round - 1u);
    EACH_COLUMN sums[column] = Value(0);
    for (uint own = 0u; own < count; own++) {
      uint row = first + own * parts * THREADS;
      if (row + 1u >= round) passRow(row, round);
    }
    addSums();
  }
  if (lastRound < width && THREAD < WIDTH) {
    storeValue(later, postOf(part, THREAD), totals[THREAD]);
    if (part == 0u) storeValue(later, postOf(parts, THREAD), diagonalRows[lastRound % 2u][THREAD]);
  }
}
