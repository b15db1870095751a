// The sort of a single tile: one workgroup sorts it by each digit in turn, from the least, without
// leaving shared memory. A counted view may turn out longer, and then it only clears the state, if
// it is given one. It assumes of the device what rank.glsl does.
#version 460
// The counters are those of counted outputs, or 0.
#define OWN_ARGUMENTS CounterOut firstCounter, secondCounter;
#include "primitives/sort/item.glsl"
#include "primitives/sort/rank.glsl"

// Leaves the tile sorted by one more digit, in shared memory.
void sortByDigit(uint place, uint rows) {
  uint counts[OWNED], sum = 0u;
  countDigits(placeAt(place, 0u), rows, counts);
  FOR_OWNED(own, digit) sum += counts[own];
  startCounters(sumBeforeThread(uvec2(sum, 0u)).x);
  claimSlotsInOrder(placeAt(place, 1u), rows);
  scatter(0u, rows);
  barrier();
}

void main() {
  uint length = LENGTH;
  if (THREAD == 0u && uint64_t(firstCounter) != 0ul) firstCounter.value = length;
  if (THREAD == 0u && uint64_t(secondCounter) != 0ul) secondCounter.value = length;
  if (length > TILE) {
    if (uint64_t(state) == 0ul) return;
    for (uint word = THREAD; word < STATE_WORDS; word += THREADS) STATE_WORD(word) = 0u;
    return;
  }
  joinWarp();
  uint rows = divideUp(length, THREADS), start = threadsBefore * rows + lane;
  loadTile(0u, length, rows);
  [[dont_unroll]] for (uint place = 0u; place == 0u || place * DIGIT_BITS < keyBits; place++) {
    sortByDigit(place, rows);
    FOR_ROWS(row, rows) items[row] = itemAt(start + row * lanes);
    barrier();
  }
  FOR_ROWS(row, rows) if (start + row * lanes < length) storeItem(start + row * lanes, items[row]);
}
