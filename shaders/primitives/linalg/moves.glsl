// How the pivots of a panel reorder its rows, which are counted from its first. For each of the
// first BLOCK rows it says which row comes there, and where the one that was there goes. No other
// row moves.
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Moves {
  uint sources[BLOCK], targets[BLOCK];
};

Moves movesOf(Moves first, uint matrix) {
  return Moves(uint64_t(first) + uint64_t(matrix) * (8u * BLOCK));
}
