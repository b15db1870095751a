// A workgroup's tile of several rows, which it keeps in shared memory. The tile has THREADS * ITEMS
// slots, and gives 2^WIDTH_BITS adjacent ones to each row. lua/gpu/primitives/rowtiles.lua defines
// the macros. WIDTH_BITS and ACROSS are either constants or the arguments `widthBits` and `across`.
#include "op/rows.glsl"

layout(local_size_x = THREADS) in;

#define THREAD gl_LocalInvocationIndex
#define FOR_ITEMS(item) [[unroll]] for (uint item = 0u; item < ITEMS; item++)
#define WIDTH (1u << WIDTH_BITS)
#define ROW_BITS (TILE_BITS - WIDTH_BITS)

// Where a slot lies in shared memory. A gap after every 128 bytes puts the slots of neighbouring
// threads in different banks, even if each thread has a stretch of them.
#define PADDED(slot) ((slot) + ((slot) >> GAP_BITS))
const uint PADDED_TILE = PADDED(THREADS * ITEMS);

struct Spot {
  uint slot;
  uint row, place; // within the tile
};

// Which element a thread moves between the tile and a view. Neighbouring threads take neighbours in
// memory: along a row, or else ACROSS the rows.
Spot spotOf(uint item) {
  // The mask changes nothing, but tells the compiler which bits are constant.
  uint index = item * THREADS | THREAD & (THREADS - 1u);
  uint row = (index >> (ACROSS != 0u ? 0u : WIDTH_BITS)) & ((1u << ROW_BITS) - 1u);
  uint place = (index >> (ACROSS != 0u ? ROW_BITS : 0u)) & (WIDTH - 1u);
  return Spot(row << WIDTH_BITS | place, row, place);
}

// In bytes, from the start of a view.
uint64_t offsetOf(uint view, uint row, uint place) {
  uint64_t offsets[VIEWS];
  findRow(offsets, row);
  findElement(offsets, place);
  return offsets[view];
}
