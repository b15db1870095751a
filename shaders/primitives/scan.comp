// A prefix scan from Input elements to Result elements, combined as Values. It is built on tiles.glsl,
// which says what it assumes. lua/gpu/primitives/scan/init.lua has the tile sizes.
//
// A warp's elements lie in rows, and a lane has SPAN adjacent ones of each row, so that it moves
// them with one instruction and the warp touches one stretch of memory at a time. A tile is read
// whole before any of it is written, so the scan may run in place.
#version 460
#include "primitives/lanes.glsl"
#include "primitives/value.glsl"

layout(buffer_reference, scalar, buffer_reference_align = SPAN * INPUT_BYTES) readonly
buffer InputSpans { INPUT_SPAN_STORED at[]; };
layout(buffer_reference, scalar, buffer_reference_align = SPAN * RESULT_BYTES)
buffer ResultSpans { RESULT_SPAN_STORED at[]; };

layout(push_constant, scalar) uniform Arguments {
  TILE_ARGUMENTS;
  uint exclusive;
  CounterOut lengthCopy; // may be 0
  InputIn source;
  ResultOut target;
  uint64_t sourceStride, targetStride; // in elements
};

Total nothing() {
  return totalOf(NEUTRAL);
}

Total join(Total a, Total b) {
  return totalOf(combine(valueOf(a), valueOf(b)));
}

#include "primitives/tiles.glsl"

const uint ROWS = ITEMS / SPAN;

ValueSpan rows[ROWS];

// Among the warp's elements.
uint placeOf(uint row, uint item) {
  return (row * LANES + LANE) * SPAN + item;
}

bool movesBySpans(uint64_t address, uint64_t stride, uint bytes, uint left) {
  return stride == 1ul && uint(address) % (SPAN * bytes) == 0u && left >= LANES * ITEMS;
}

void load(uint first, uint left) {
  uint64_t address = uint64_t(source) + first * sourceStride * INPUT_BYTES;
  if (movesBySpans(address, sourceStride, INPUT_BYTES, left)) {
    InputSpans spans = InputSpans(address + LANE * SPAN * INPUT_BYTES);
    [[unroll]] for (uint row = 0u; row < ROWS; row++) {
      InputSpan span = INPUT_SPAN_LOAD(spans.at[row * LANES]);
      [[unroll]] for (uint item = 0u; item < SPAN; item++) {
        rows[row][item] = Value(normalInput(span[item]));
      }
    }
    return;
  }
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    [[unroll]] for (uint item = 0u; item < SPAN; item++) {
      uint place = placeOf(row, item);
      rows[row][item] = NEUTRAL;
      if (place < left) rows[row][item] = Value(loadInput(InputIn(address), place * sourceStride));
    }
  }
}

void store(uint first, uint left) {
  uint64_t address = uint64_t(target) + first * targetStride * RESULT_BYTES;
  if (movesBySpans(address, targetStride, RESULT_BYTES, left)) {
    ResultSpans spans = ResultSpans(address + LANE * SPAN * RESULT_BYTES);
    [[unroll]] for (uint row = 0u; row < ROWS; row++) {
      ResultSpan span;
      [[unroll]] for (uint item = 0u; item < SPAN; item++) span[item] = toResult(rows[row][item]);
      spans.at[row * LANES] = RESULT_SPAN_STORE(span);
    }
    return;
  }
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    [[unroll]] for (uint item = 0u; item < SPAN; item++) {
      uint place = placeOf(row, item);
      Result result = toResult(rows[row][item]);
      if (place < left) storeResult(ResultOut(address), place * targetStride, result);
    }
  }
}

Value totalOfSpan(uint row) {
  Value total = rows[row][0];
  [[unroll]] for (uint item = 1u; item < SPAN; item++) total = combine(total, rows[row][item]);
  return total;
}

void runWarp(uint first, uint left) {
  load(first, left);
  if (PASS == TOTALS) {
    // Every operation is commutative, so a total needs no scan of each row.
    Value own = NEUTRAL;
    [[unroll]] for (uint row = 0u; row < ROWS; row++) own = combine(own, totalOfSpan(row));
    totalBefore(scanLanes(totalOf(own)));
    return;
  }

  // The warp first scans its own elements. What precedes them is added last and once, which keeps
  // small floats from being rounded against a large total again and again.
  Value earlierRows = NEUTRAL;
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    Total scanned = scanLanes(totalOf(totalOfSpan(row)));
    Value running = combine(earlierRows, valueOf(ofLanesBelow(scanned)));
    earlierRows = combine(earlierRows, valueOf(ofAllLanes(scanned)));
    [[unroll]] for (uint item = 0u; item < SPAN; item++) {
      Value next = combine(running, rows[row][item]);
      rows[row][item] = exclusive != 0u ? running : next;
      running = next;
    }
  }

  Value before = valueOf(totalBefore(totalOf(earlierRows)));
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    [[unroll]] for (uint item = 0u; item < SPAN; item++) {
      rows[row][item] = combine(before, rows[row][item]);
    }
  }
  if (exclusive != 0u && first == 0u && LANE == 0u) rows[0][0] = IDENTITY;
  store(first, left);
  if (endsInput() && uint64_t(lengthCopy) != 0ul) lengthCopy.value = inputLength;
}
