// One Key and one Result for each run of equal adjacent keys: a segmented scan (Blelloch,
// "Prefix Sums and Their Applications", 1990) on tiles.glsl, which says what it assumes. With
// COUNTS, every value is 1, which gives the runs' lengths. lua/gpu/primitives/runs.lua has the tile
// sizes.
//
// A warp's elements lie in rows of one a lane. The last element of a run is its tail, and writes
// the run's output; a ballot of the tails ranks them and shows each lane where its run begins.
#version 460
#include "primitives/lanes.glsl"
#include "primitives/value.glsl"

layout(push_constant, scalar) uniform Arguments {
  TILE_ARGUMENTS;
  CounterOut keyCounter, valueCounter;
  KeyIn keys;
  InputIn values;
  KeyOut runKeys;
  ResultOut runValues;
  uint64_t keysStride, valuesStride, runKeysStride, runValuesStride; // in elements
};

// A total is the value of the run that is still open at its end, and then the number of tails.
const uint TAILS = TOTAL_WORDS - 1;

Total totalOf(Value open, uint tails) {
  Total total = totalOf(open);
  total[TAILS] = tails;
  return total;
}

Total nothing() {
  return totalOf(NEUTRAL, 0u);
}

Total join(Total a, Total b) {
  Value open = b[TAILS] > 0u ? valueOf(b) : combine(valueOf(a), valueOf(b));
  return totalOf(open, a[TAILS] + b[TAILS]);
}

#include "primitives/tiles.glsl"

// Keys are bits. Floats are equal as a sort finds them: the two zeros, and all NaNs.
bool differ(Key a, Key b) {
#ifdef FRACTION_BITS
  const Key magnitude = Key(~0ul >> (65 - 8 * KEY_BYTES));
  const Key infinity = magnitude >> FRACTION_BITS << FRACTION_BITS;
  if (((a | b) & magnitude) == Key(0)) return false;
  if (min(a & magnitude, b & magnitude) > infinity) return false;
#endif
  return a != b;
}

// The further row is for the first key of the next warp.
Key keyRows[ITEMS + 1];
Value valueRows[ITEMS];

void load(uint first, uint left) {
  uint64_t stride = STRIDE(keysStride, 1);
  KeyIn ownKeys = KeyIn(uint64_t(keys) + (first + LANE) * stride * KEY_BYTES);
  [[unroll]] for (uint row = 0u; row <= ITEMS; row++) {
    keyRows[row] = Key(0);
    if (hasRow(row, left)) keyRows[row] = loadKey(ownKeys, row * LANES * stride);
  }
#if !COUNTS
  stride = STRIDE(valuesStride, 1);
  InputIn ownValues = InputIn(uint64_t(values) + (first + LANE) * stride * INPUT_BYTES);
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    valueRows[row] = NEUTRAL;
    if (hasRow(row, left)) valueRows[row] = Value(loadInput(ownValues, row * LANES * stride));
  }
#endif
}

// Gives a bit for each row in which this lane's element is a tail.
uint findTails(uint left) {
  uint tails = 0u;
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    // The last lane's neighbour wraps round to the first lane, which offers its next row.
    Key next = fromLane(LANE == 0u ? keyRows[row + 1u] : keyRows[row], LANE + 1u);
    if (differ(keyRows[row], next)) tails |= 1u << row;
  }
  // The input's last element has no neighbour, and is always a tail.
  uint withNeighbour = rowsWithin(max(left, 1u) - 1u);
  return (tails | ~withNeighbour) & rowsWithin(left);
}

// Right in the last lane.
Total warpTotal(uint tails) {
  uint open = maxOfLanes(tails == 0u ? 0u : findMSB(tails) * LANES + LANE + 1u);
#if COUNTS
  Value value = LANES * ITEMS - open;
#else
  Value value = NEUTRAL;
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    if (!hasRow(row, open)) value = combine(value, valueRows[row]);
  }
  value = valueOf(scanLanes(totalOf(value, 0u)));
#endif
  return totalOf(value, sumOfLanes(bitCount(tails)));
}

// The combination of a row's values from the lane `start` to this one.
Value scanRun(uint row, uint start) {
#if COUNTS
  return LANE + 1u - start;
#else
  Value value = valueRows[row];
  [[unroll]] for (uint gap = 1u; gap < MOST_LANES; gap *= 2u) {
    Value below = valueOf(fromLane(totalOf(value), LANE - gap));
    if (LANE - start >= gap) value = combine(below, value);
  }
  return value;
#endif
}

void runWarp(uint first, uint left) {
  load(first, left);
  uint tails = findTails(left);
  Total before = totalBefore(warpTotal(tails));
  if (PASS == TOTALS) return;

  Value open = valueOf(before);
  uint rank = before[TAILS];
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    bool isTail = hasBit(tails, row);
    uvec4 votes = ballot(isTail), earlier = belowLane(votes);
    uint start = afterLastVote(earlier);
    Value value = scanRun(row, start);
    if (start == 0u) value = combine(open, value);
    if (isTail) {
      uint run = rank + countVotes(earlier);
      storeKey(runKeys, run * STRIDE(runKeysStride, 1), keyRows[row]);
      storeResult(runValues, run * STRIDE(runValuesStride, 1), toResult(value));
    }
    rank += countVotes(votes);
    open = valueOf(fromLane(totalOf(isTail ? NEUTRAL : value), LANES - 1u));
  }
  if (endsInput()) {
    keyCounter.value = rank;
    valueCounter.value = rank;
  }
}
