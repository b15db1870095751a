// A few vectors by a matrix, which takes as long as reading the matrix does. The vectors are the
// left's rows, ROWS to a workgroup. SWAPPED says that the host exchanged the sides to make that so.
//
// The matrix is read in runs of WIDTH adjacent elements, which lie along its inner axis with
// ALONG_INNER and else across it. An invocation makes OWN_COLUMNS results for each vector, and
// LANES invocations share them and add their sums in a fixed order. Each loads UNROLL steps of the
// inner axis before it uses any, since only many loads in flight keep the memory busy.
//
// ONE_VECTOR says that there is no batch, and that the inner axis is whole. That spares divisions
// before the first load, which delay a small product by up to a microsecond.
#version 460
#include "operands.glsl"

layout(local_size_x = THREADS) in;
const uint SLOTS = THREADS / LANES, COLUMNS = SLOTS * OWN_COLUMNS, RESULTS = ROWS * COLUMNS;
// The terms in one step of an invocation, and the runs of the matrix that hold them.
const uint DEPTH = ALONG_INNER != 0 ? WIDTH : 1u, RUNS = ALONG_INNER != 0 ? OWN_COLUMNS : 1u;
const uint STEP = LANES * DEPTH;

// A line of results for each lane. The odd length spreads the lanes over the banks.
shared Sum partial[LANES][RESULTS | 1u];

Sum sums[ROWS][OWN_COLUMNS];
uint64_t vectors[ROWS], runs[RUNS];

// A step past the end loads the last one again, so that no branch stands between the loads. Both
// sides then become zero, since either may hold an infinity.
void multiplyRound(uint first, uint terms) {
  uvec4 words[UNROLL][RUNS], factors[UNROLL][ROWS];
  [[unroll]] for (uint step = 0u; step < UNROLL; step++) {
    uint position = min(first + step * STEP, terms - DEPTH);
    uint kept = first + step * STEP < terms ? ~0u : 0u;
    uint64_t offset = position * (DEPTH > 1u ? RIGHT_BYTES : innerBytes(RIGHT));
    [[unroll]] for (uint run = 0u; run < RUNS; run++) {
      words[step][run] = loadUnit(runs[run] + offset, WIDTH * RIGHT_BYTES) & kept;
    }
    offset = position * (DEPTH > 1u ? LEFT_BYTES : innerBytes(LEFT));
    [[unroll]] for (uint row = 0u; row < ROWS; row++) {
      factors[step][row] = loadUnit(vectors[row] + offset, DEPTH * LEFT_BYTES) & kept;
    }
  }
  [[unroll]] for (uint term = 0u; term < UNROLL * DEPTH; term++) {
    uint step = term / DEPTH, item = term % DEPTH;
    [[unroll]] for (uint row = 0u; row < ROWS; row++) {
#ifdef LEFT_IS_ONES
      Sum factor = Sum(1);
#else
      Sum factor = Sum(unpackLeft(factors[step][row], item));
#endif
      [[unroll]] for (uint own = 0u; own < OWN_COLUMNS; own++) {
        Sum other = Sum(unpackRight(words[step][own % RUNS], ALONG_INNER != 0 ? item : own));
        sums[row][own] = multiplyAdd(factor, other, sums[row][own]);
      }
    }
  }
}

Sum addLanes(uint place, uint first, uint count) {
  Sum sum = partial[first][place];
  [[unroll]] for (uint lane = 1u; lane < count; lane++) sum += partial[first + lane][place];
  return sum;
}

// Adds up the lanes. Where there are more invocations than results, each first adds a share.
void storeSums(uint matrix, uvec2 corner) {
  const uint SHARES = max(min(THREADS / RESULTS, LANES / 8u), 1u), SHARE = LANES / SHARES;
  uint thread = gl_LocalInvocationID.x;
  if (SHARES > 1u) {
    uint place = thread % RESULTS, share = thread / RESULTS;
    Sum sum = addLanes(place, share % SHARES * SHARE, SHARE);
    barrier();
    if (share < SHARES) partial[share][place] = sum;
    barrier();
  }
  [[dont_unroll]] for (uint place = thread; place < RESULTS; place += THREADS) {
    uvec2 within = uvec2(place / COLUMNS, place % COLUMNS), at = corner + within;
    uint index = SWAPPED != 0 ? at.y * rows + at.x : at.x * columns + at.y;
    if (all(lessThan(within, uvec2(rows, columns) - corner))) {
      Sum sum = addLanes(place, 0u, SHARES > 1u ? SHARES : LANES);
      storeOne(uint64_t(matrix) * rows * columns + index, sum);
    }
  }
}

void main() {
  uint thread = gl_LocalInvocationID.x;
  uint lane = ALONG_INNER != 0 ? thread % LANES : thread / SLOTS;
  uint slot = ALONG_INNER != 0 ? thread / LANES : thread % SLOTS;
#if ONE_VECTOR
  uint matrix = 0u, terms = inner;
  uvec2 corner = uvec2(0u, productGroup() * COLUMNS);
  uint64_t starts[2] = uint64_t[](uint64_t(left), uint64_t(right));
  if (corner.y >= columns) return;
#else
  uvec2 tiles = uvec2(divideUp(rows, ROWS), divideUp(columns, COLUMNS));
  uint group = productGroup(), matrix = group / (tiles.x * tiles.y);
  uvec2 corner = uvec2(group % tiles.x * ROWS, group / tiles.x % tiles.y * COLUMNS);
  uint64_t starts[2];
  uint terms = locate(matrix, starts);
  if (terms == 0u) return;
#endif
  uvec2 room = uvec2(rows, columns) - corner;

  // Past the edge, the tile's first line is read again, for results that are never stored.
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    vectors[row] = starts[LEFT] + (corner.x + (row < room.x ? row : 0u)) * outerBytes(LEFT);
    [[unroll]] for (uint own = 0u; own < OWN_COLUMNS; own++) sums[row][own] = Sum(0);
  }
  [[unroll]] for (uint run = 0u; run < RUNS; run++) {
    uint column = slot * OWN_COLUMNS + run;
    runs[run] = starts[RIGHT] + (corner.y + (column < room.y ? column : 0u)) * outerBytes(RIGHT);
  }

  [[dont_unroll]] for (uint first = lane * DEPTH; first < terms; first += UNROLL * STEP) {
    multiplyRound(first, terms);
  }

  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    [[unroll]] for (uint own = 0u; own < OWN_COLUMNS; own++) {
      partial[lane][row * COLUMNS + slot * OWN_COLUMNS + own] = sums[row][own];
    }
  }
  barrier();
  storeSums(matrix, corner);
}
