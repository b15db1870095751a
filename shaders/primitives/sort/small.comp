// The first launch of every sort, and the only one that a single tile needs: one workgroup sorts it
// by each digit in turn, from the least, without leaving shared memory. For a longer input it only
// clears the state. It assumes of the device what rank.glsl does.
#version 460
#define OWN_ARGUMENTS CounterOut firstCounter, secondCounter; // of counted outputs, or 0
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
    for (uint word = THREAD; word < STATE_WORDS; word += THREADS) STATE_WORD(word) = 0u;
    return;
  }
  joinTeam();
  uint rows = divideUp(length, THREADS), start = threadsBefore * rows + lane;
  loadTile(0u, length, rows);
  [[dont_unroll]] for (uint place = 0u; place == 0u || place * DIGIT_BITS < keyBits; place++) {
    sortByDigit(place, rows);
    FOR_ROWS(row, rows) items[row] = itemAt(start + row * lanes);
    barrier();
  }
  FOR_ROWS(row, rows) if (start + row * lanes < length) storeItem(start + row * lanes, items[row]);
}
