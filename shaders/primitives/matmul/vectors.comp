// A few vectors by a matrix, which takes as long as reading the matrix does. The vectors are the
// left's rows, ROWS to a workgroup. SWAPPED says that the host exchanged the sides to make that so.
//
// The matrix is read in runs of WIDTH adjacent elements, which lie along its inner axis with
// ALONG_INNER and else across it. An invocation makes OWN_COLUMNS results for each vector, and
// 2^LEVELS invocations share them and add their sums in a fixed order. Each loads UNROLL steps of
// the inner axis before it uses any.
#version 460
#include "operands.glsl"

layout(local_size_x = THREADS) in;
const uint LANES = 1u << LEVELS, SLOTS = THREADS / LANES, SUMS = ROWS * OWN_COLUMNS;
// The terms in one step of an invocation, and the runs of the matrix that hold them.
const uint DEPTH = ALONG_INNER != 0 ? WIDTH : 1u, RUNS = ALONG_INNER != 0 ? OWN_COLUMNS : 1u;

Sum sums[SUMS];
uint64_t vectors[ROWS], runs[RUNS];

void addTerm(uint place, Sum factor, Sum other) {
#if RESULT_IS_FLOAT
  sums[place] = fma(factor, other, sums[place]);
#else
  sums[place] += factor * other;
#endif
}

// A step past the end loads the last one again, and gives zeros on both sides.
void multiplyStep(uvec4 words[RUNS], uint position, bool inside) {
  [[unroll]] for (uint run = 0u; run < RUNS; run++) words[run] = inside ? words[run] : uvec4(0u);
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
#if ALONG_INNER
    const uint UNIT = min(WIDTH * LEFT_BYTES, 16u), ITEMS = UNIT / LEFT_BYTES;
    uvec4 factors;
    [[unroll]] for (uint item = 0u; item < WIDTH; item++) {
      if (item % ITEMS == 0u) {
        factors = loadUnit(vectors[row] + (position + item) * LEFT_BYTES, UNIT);
        factors = inside ? factors : uvec4(0u);
      }
      Sum factor = Sum(unpackLeft(factors, item % ITEMS));
      [[unroll]] for (uint own = 0u; own < OWN_COLUMNS; own++) {
        addTerm(row * OWN_COLUMNS + own, factor, Sum(unpackRight(words[own], item)));
      }
    }
#else
    Sum factor = loadOne(LEFT, vectors[row] + position * innerBytes(LEFT));
    factor = inside ? factor : Sum(0);
    [[unroll]] for (uint own = 0u; own < OWN_COLUMNS; own++) {
      addTerm(row * OWN_COLUMNS + own, factor, Sum(unpackRight(words[0], own)));
    }
#endif
  }
}

#if LEVELS
shared Sum partial[SUMS][THREADS];

void addLanes(uint thread, uint lane) {
  for (uint reach = LANES / 2u; reach > 0u; reach /= 2u) {
    if (lane >= reach && lane < 2u * reach) {
      [[unroll]] for (uint own = 0u; own < SUMS; own++) partial[own][thread] = sums[own];
    }
    barrier();
    uint other = thread + reach * (ALONG_INNER != 0 ? 1u : SLOTS);
    if (lane < reach) {
      [[unroll]] for (uint own = 0u; own < SUMS; own++) sums[own] += partial[own][other];
    }
  }
}
#endif

void main() {
  uint thread = gl_LocalInvocationID.x;
  uint lane = ALONG_INNER != 0 ? thread % LANES : thread / SLOTS;
  uint slot = ALONG_INNER != 0 ? thread / LANES : thread % SLOTS;
  uvec2 tiles = uvec2(divideUp(rows, ROWS), divideUp(columns, SLOTS * OWN_COLUMNS));
  uint group = productGroup(), matrix = group / tiles.x / tiles.y;
  uvec2 corner = uvec2(group % tiles.x * ROWS, group / tiles.x % tiles.y * SLOTS * OWN_COLUMNS);
  uvec2 room = uvec2(rows, columns) - corner;
  uint64_t starts[2];
  uint terms = locate(matrix, starts);
  if (terms == 0u) return;

  // Past the edge, the tile's first line is read again, for results that are never stored.
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    vectors[row] = starts[LEFT] + (corner.x + (row < room.x ? row : 0u)) * outerBytes(LEFT);
  }
  [[unroll]] for (uint run = 0u; run < RUNS; run++) {
    uint column = slot * OWN_COLUMNS + run;
    runs[run] = starts[RIGHT] + (corner.y + (column < room.y ? column : 0u)) * outerBytes(RIGHT);
  }
  [[unroll]] for (uint own = 0u; own < SUMS; own++) sums[own] = Sum(0);

  const uint STEP = LANES * DEPTH;
  uint64_t termBytes = ALONG_INNER != 0 ? RIGHT_BYTES : innerBytes(RIGHT);
  [[dont_unroll]] for (uint first = lane * DEPTH; first < terms; first += UNROLL * STEP) {
    uvec4 words[UNROLL][RUNS];
    [[unroll]] for (uint load = 0u; load < UNROLL * RUNS; load++) {
      uint step = load / RUNS, position = min(first + step * STEP, terms - DEPTH);
      words[step][load % RUNS] =
          loadUnit(runs[load % RUNS] + position * termBytes, WIDTH * RIGHT_BYTES);
    }
    [[unroll]] for (uint step = 0u; step < UNROLL; step++) {
      uint position = first + step * STEP;
      multiplyStep(words[step], min(position, terms - DEPTH), position < terms);
    }
  }
#if LEVELS
  addLanes(thread, lane);
#endif

  if (lane > 0u) return;
  [[unroll]] for (uint own = 0u; own < SUMS; own++) {
    uvec2 within = uvec2(own / OWN_COLUMNS, slot * OWN_COLUMNS + own % OWN_COLUMNS);
    uvec2 at = corner + within;
    uint index = SWAPPED != 0 ? at.y * rows + at.x : at.x * columns + at.y;
    if (all(lessThan(within, room))) storeOne(uint64_t(matrix) * rows * columns + index, sums[own]);
  }
}
