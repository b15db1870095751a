// The first launch of every sort, and the only one that a single tile needs: one workgroup sorts it
// by each digit in turn, from the least, without leaving shared memory. For a longer input it only
// starts the state. It assumes of the device what rank.glsl does.
#version 460
// The counters are those of counted outputs, or 0. With no `totalsGroups` it plans nothing.
#define OWN_ARGUMENTS CounterOut firstCounter, secondCounter; uint totalsGroups;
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

// Only the device knows a counted view's length. A launch that it does not need gets no groups.
void planLaunches(uint length) {
  uint tiles = length > TILE ? divideUp(length, PASS_TILE) : 0u;
  uint rows = max(divideUp(tiles, GRID_WIDTH), 1u);
  state.totalsGrid = uvec4(min(tiles, totalsGroups), 1u, 1u, 0u);
  state.passGrid = uvec4(divideUp(tiles, rows), rows, 1u, 0u);
}

void main() {
  uint length = LENGTH;
  if (THREAD == 0u && uint64_t(firstCounter) != 0ul) firstCounter.value = length;
  if (THREAD == 0u && uint64_t(secondCounter) != 0ul) secondCounter.value = length;
  if (THREAD == 0u && totalsGroups > 0u) planLaunches(length);
  if (length > TILE) {
    for (uint word = GRID_WORDS + THREAD; word < STATE_WORDS; word += THREADS) {
      STATE_WORD(word) = 0u;
    }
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
