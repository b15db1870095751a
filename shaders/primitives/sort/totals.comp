// Counts the digits of all places in one read of the keys, clears the status array for the first
// pass, and plans the passes' grid, which stays empty for a short input. It assumes nothing of the
// device.
#version 460
#if IS_BATCHED
#define OWN_ARGUMENTS uint rowGroups;
#else
#define OWN_ARGUMENTS
#endif
#include "primitives/sort/item.glsl"

layout(local_size_x = THREADS) in;

#define CHUNK uint(THREADS * ROWS)

// Column c counts the place c % KEY_BYTES. Neighbouring threads take the places in different
// orders, so with 32 columns each has a bank of shared memory to itself, whatever the keys are.
shared uint counters[RADIX * COLUMNS];

bool metLookalike = false;

void count(Item item) {
  if (isLookalike(keyOf(item))) metLookalike = true;
  [[unroll]] for (uint turn = 0u; turn < KEY_BYTES; turn++) {
    uint column = (THREAD ^ turn) % COLUMNS;
    atomicAdd(counters[digitOf(item, placeAt(column % KEY_BYTES, 0u)) * COLUMNS + column], 1u);
  }
}

void main() {
#if IS_BATCHED
  if (!enterRow(rowGroups)) return;
  uint group = groupInRow;
#else
  uint group = gl_WorkGroupID.x, rowGroups = gl_NumWorkGroups.x;
#endif
  uint length = LENGTH, chunks = divideUp(length, CHUNK);
  if (length <= SMALL || group >= chunks) return;
  uint groups = min(rowGroups, chunks), tiles = divideUp(length, PASS_TILE);
  if (group == 0u && THREAD == 0u) {
    uint rows = divideUp(tiles, GRID_WIDTH);
    state.passGrid = uvec4(divideUp(tiles, rows), rows, 1u, 0u);
  }
  for (uint word = group * THREADS + THREAD; word < tiles * RADIX; word += groups * THREADS) {
    STATUS_WORD(word) = 0u;
  }
  for (uint counter = THREAD; counter < RADIX * COLUMNS; counter += THREADS) counters[counter] = 0u;
  barrier();

  for (uint chunk = group; chunk < chunks; chunk += groups) {
    uint first = chunk * CHUNK, left = length - first;
    if (left >= CHUNK) {
      Item items[ROWS];
      UNROLL for (uint row = 0u; row < ROWS; row++) {
        items[row] = loadItem(first + THREAD, row * THREADS);
      }
      UNROLL for (uint row = 0u; row < ROWS; row++) count(items[row]);
    } else {
      for (uint offset = THREAD; offset < left; offset += THREADS) count(loadItem(first, offset));
    }
  }
  if (metLookalike) atomicOr(state.hasLookalikes, 1u);
  barrier();

  for (uint total = THREAD; total < KEY_BYTES * RADIX; total += THREADS) {
    uint place = total / RADIX, digit = total % RADIX, sum = 0u;
    // Starting from different copies spreads these reads over the banks too.
    UNROLL for (uint copy = 0u; copy < COLUMNS / KEY_BYTES; copy++) {
      sum += counters[digit * COLUMNS + ((copy + digit) * KEY_BYTES + place) % COLUMNS];
    }
    if (sum > 0u) atomicAdd(state.totals[total], sum);
  }
}
