// Keeps, in order, the elements whose Key passes a test: stream compaction on tiles.glsl, which
// says what it assumes. lua/gpu/primitives/select.lua has the tile sizes.
//
// A warp's elements lie in rows of one a lane. A ballot ranks the kept ones of a row, and they land
// side by side, so the stores need no staging in shared memory.
#version 460
#include "primitives/lanes.glsl"
#define Bits Key
#include "primitives/range.glsl"

// What is KEPT of an element:
#define ITS_KEY 1      // it is its own key
#define ITS_UNITS 2    // UNITS pieces of UNIT bytes
#define ITS_POSITION 3 // it is too large for registers, and another shader moves it

layout(buffer_reference, buffer_reference_align = 1) readonly buffer Source { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 1) writeonly buffer Target { uint8_t at[]; };

layout(push_constant, scalar) uniform Arguments {
  TILE_ARGUMENTS;
  CounterOut keptCounter;
  KeyIn keys;
  Source source;
  Target target;
  uint64_t keysStride, sourceStride, targetStride; // in elements
  uint outside, lowTop, lowBottom, spanTop, spanBottom;
};

// A total is a count.
Total nothing() {
  return Total(0u);
}

Total join(Total a, Total b) {
  return a + b;
}

#include "primitives/tiles.glsl"

const Key KEY_WIDTH = Key(~0ul >> (64 - 8 * KEY_BYTES));
const uint ELEMENT_BYTES = UNIT * UNITS;

Key keyRows[ITEMS];
uvec4 unitRows[ITEMS][UNITS];

// Gives a bit for each row in which this lane's element is kept.
uint testKeys(uint first, uint left) {
  uint64_t stride = STRIDE(keysStride, 1);
  KeyIn own = KeyIn(uint64_t(keys) + (first + LANE) * stride * KEY_BYTES);
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    keyRows[row] = Key(0);
    if (hasRow(row, left)) keyRows[row] = loadKey(own, row * LANES * stride);
  }
  uint kept = 0u;
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    if (IS_IN_RANGE(keyRows[row], KEY_WIDTH)) kept |= 1u << row;
  }
  return (outside != 0u ? ~kept : kept) & rowsWithin(left);
}

void loadUnits(uint first, uint kept) {
  uint64_t stride = STRIDE(sourceStride, 1) * ELEMENT_BYTES;
  uint64_t own = uint64_t(source) + (first + LANE) * stride;
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    [[unroll]] for (uint unit = 0u; unit < UNITS; unit++) {
      unitRows[row][unit] = uvec4(0u);
      if (hasBit(kept, row)) {
        unitRows[row][unit] = loadUnit(own + row * LANES * stride + unit * UNIT, UNIT);
      }
    }
  }
}

void storeElement(uint first, uint row, uint rank) {
  uint64_t address = uint64_t(target) + rank * STRIDE(targetStride, 1) * ELEMENT_BYTES;
#if KEPT == ITS_KEY
  storeKey(KeyOut(address), 0ul, keyRows[row]);
#elif KEPT == ITS_POSITION
  Bytes4(address).value = first + row * LANES + LANE;
#else
  [[unroll]] for (uint unit = 0u; unit < UNITS; unit++) {
    storeUnit(address + unit * UNIT, UNIT, unitRows[row][unit]);
  }
#endif
}

void runWarp(uint first, uint left) {
  uint kept = testKeys(first, left);
  // These loads arrive while the workgroup waits for the total.
  if (KEPT == ITS_UNITS && PASS != TOTALS) loadUnits(first, kept);

  uint rank = totalBefore(Total(sumOfLanes(bitCount(kept)), 0u, 0u, 0u)).x;
  if (PASS == TOTALS) return;
  [[unroll]] for (uint row = 0u; row < ITEMS; row++) {
    uvec4 votes = ballot(hasBit(kept, row));
    if (hasBit(kept, row)) storeElement(first, row, rank + countVotes(belowLane(votes)));
    rank += countVotes(votes);
  }
  if (endsInput()) keptCounter.value = rank;
}
