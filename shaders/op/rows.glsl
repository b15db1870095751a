// Finds the elements of VIEWS strided views from the number of a row and a place in it, as
// lua/gpu/op/rows.lua describes them. OUTER_RANK axes tell the rows apart, and INNER_RANK axes run
// along a row. Include it after a block of arguments that has ROWS_ARGUMENTS.

// Moves each view's offset to a row-major index of the `count` axes that start at `first`.
void advance(inout uint64_t offsets[VIEWS], uint index, uint first, uint count) {
  [[unroll]] for (uint back = 1u; back <= count; back++) {
    uint axis = first + count - back;
    uint outer = back < count ? index / shape[axis] : 0u;
    uint coordinate = index - outer * shape[axis];
    index = outer;
    [[unroll]] for (uint view = 0u; view < VIEWS; view++) {
      offsets[view] += coordinate * strides[view * (OUTER_RANK + INNER_RANK) + axis];
    }
  }
}

// Where a row starts in each view, in bytes.
void findRow(out uint64_t offsets[VIEWS], uint row) {
  [[unroll]] for (uint view = 0u; view < VIEWS; view++) offsets[view] = 0ul;
  advance(offsets, row, 0u, OUTER_RANK);
}

// Moves from the start of a row to one of its elements.
void findElement(inout uint64_t offsets[VIEWS], uint place) {
  advance(offsets, place, OUTER_RANK, INNER_RANK);
}
