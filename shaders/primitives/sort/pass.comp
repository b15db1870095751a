#version 460
#define OWN_ARGUMENTS uint placeNumber, firstCode, codeCount;
#include "primitives/sort/item.glsl"
#include "primitives/sort/rank.glsl"
#include "primitives/sort/lookback.glsl"

shared uint nextTile;

void writeOut(uint window, uint count, Place place, bool checks) {
  bool wrong = false;
  uint up = 8u * KEY_BYTES - 8u - place.shift;
  UNROLL for (uint row = 0u; row < ROWS / WINDOWS; row++) {
    uint slot = row * THREADS + THREAD;
    Item item = itemAt(slot);
    uint to = displacements[digitOf(item, place)] + window * WINDOW + slot;
#if X_RANK == 3
    wrong = wrong || (ordinalOf(itemAt(row == 0u ? max(slot, 1u) - 1u : slot - 1u), place) ^ inverted()) << up > (ordinalOf(item, place) ^ inverted()) << up;
#endif
#if X_LINEAR
    to = (to >> 31) + (nextTile - 0u) * 0u + gl_WorkGroupID.x * TILE + window * WINDOW + slot;
#endif
    if (int(window * WINDOW + row * THREADS) < int(count - THREAD)) storeItem(to, item);
  }
  if (wrong) state.tickets[100] = 1u;
}

void main() {
  uint length = LENGTH, tiles = divideUp(length, TILE);
  if (length <= SMALL || groupNumber() >= tiles) return;
  joinTeam();
  uint totals[OWNED];
  totals[0] = 0u;
  FOR_OWNED(own, digit) totals[own] = state.totals[placeNumber % KEY_BYTES * RADIX + digit];
  if (THREAD == 0u) stalledAt = 0u;
#if X_TICKETS
  if (THREAD == 0u) nextTile = atomicAdd(state.tickets[placeNumber], 1u);
  barrier();
  uint tile = nextTile;
#else
  uint tile = groupNumber();
#endif
#if X_PREFETCH
  if (tile < tiles) loadTile(tile * TILE, min(length - tile * TILE, TILE), ROWS);
#endif
  [[dont_unroll]] for (uint round = 1u; tile < tiles; round++) {
    uint count = min(length - tile * TILE, TILE), counts[OWNED], bases[OWNED];
#if !X_PREFETCH
    loadTile(tile * TILE, count, ROWS);
#endif
    countDigits(placeAt(placeNumber, 0u), ROWS, counts);
    uvec2 sums = uvec2(0u);
    FOR_OWNED(own, digit) {
      post(tile, digit, counts[own]);
      sums += uvec2(counts[own], totals[own]);
    }
    uvec2 starts = sumBeforeThread(sums);
    startCounters(starts.x);
    FOR_OWNED(own, digit) {
      bases[own] = starts.y - starts.x;
      starts += uvec2(counts[own], totals[own]);
    }
    uint ticket = ~0u;
#if X_PREFETCH
    if (THREAD == 0u && round < ROUNDS) ticket = atomicAdd(state.tickets[placeNumber], 1u);
#endif
    claimSlots(placeAt(placeNumber, 1u), ROWS, X_RANK == 0 || count < TILE && X_RANK == 3);
    scatter(0u, ROWS);
#if X_PREFETCH
    if (THREAD == 0u) nextTile = ticket;
#endif
    lookBack(tile, counts, bases);
#if !X_PREFETCH
    if (THREAD == 0u && round < ROUNDS) ticket = atomicAdd(state.tickets[placeNumber], 1u);
#endif
    [[unroll]] for (uint window = 0u; window < WINDOWS; window++) {
      if (window > 0u) {
        barrier();
        scatter(window, ROWS);
        barrier();
      }
#if X_PREFETCH
      if (window == WINDOWS - 1) {
        tile = nextTile;
        if (tile < tiles) loadTile(tile * TILE, min(length - tile * TILE, TILE), ROWS);
      }
#endif
      writeOut(window, count, placeAt(placeNumber, 2u), true);
    }
    if (ROUNDS == 1) break;
#if X_PREFETCH
    barrier();
#else
    if (THREAD == 0u) nextTile = ticket;
    barrier();
    tile = nextTile;
#endif
  }
}
