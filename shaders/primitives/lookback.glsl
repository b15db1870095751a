// The total of the tiles before this one, in the same pass that computes them. It is the decoupled
// look-back of Merrill and Garland ("Single-pass Parallel Prefix Scan with Decoupled Look-back",
// 2016), but over a tree (Fenwick, 1994) where theirs is over a list.
//
// Write a tile's number in base LANES. A tile posts one total on the board: its own, or, if its
// number ends in k greatest digits, that of the LANES^k tiles which end with it. All that precedes
// a tile is then covered by d posts for each digit d of its number, which a team reads at once. In
// base 10, tile 213 would read 210, 211 and 212; then 209 (for 200 to 209); then 99 and 199.
//
// A list joins whatever happens to be ready, so its floats round differently on every run, and a
// total moves down it at one team's width for each trip to memory. Here the joins are always the
// same, and no chain of waiting is longer than the number has digits.
//
// It assumes full subgroups of a known size, 64-bit atomics, a board of zeros, and that a
// workgroup which has started goes on while another waits.

// Each word of a total travels with its own mark, so that relaxed atomics are enough. Acquiring
// and releasing would take twice as long.
const uint64_t POSTED = 1ul << 32;

#define BOARD_WORD(poster, word) board.words[(poster) * POST_WORDS + (word)]

void post(Total total) {
  [[unroll]] for (uint word = 0u; word < TOTAL_WORDS; word++) {
    atomicStore(BOARD_WORD(tile, word), POSTED | total[word], gl_ScopeDevice,
                gl_StorageSemanticsNone, gl_SemanticsRelaxed);
  }
}

bool readPost(uint poster, inout Total total) {
  uint64_t marks = POSTED;
  [[unroll]] for (uint word = 0u; word < TOTAL_WORDS; word++) {
    uint64_t bits = atomicLoad(BOARD_WORD(poster, word), gl_ScopeDevice, gl_StorageSemanticsNone,
                               gl_SemanticsRelaxed);
    total[word] = uint(bits);
    marks &= bits;
  }
  return marks != 0ul;
}

uint digitAt(uint level) {
  return (tile >> level * DIGIT_BITS) % LANES;
}

// The tile whose post this lane reads for a digit.
uint posterAt(uint level) {
  uint shift = level * DIGIT_BITS;
  return (((tile >> shift) - digitAt(level) + LANE + 1u) << shift) - 1u;
}

Total totalBeforeTile(Total own) {
  // The number of greatest digits at the end says how much this tile's post must include.
  uint postLevel = uint(findLSB(~tile)) / DIGIT_BITS;
  if (postLevel == 0u && LANE == 0u) post(own);

  // The first reads of all digits are in flight together. Most of them find their posts.
  Total parts[DIGITS];
  bool found[DIGITS];
  [[unroll]] for (uint level = 0u; level < DIGITS; level++) {
    parts[level] = nothing();
    found[level] = LANE >= digitAt(level);
#if !NO_PRELOAD
    if (!found[level]) found[level] = readPost(posterAt(level), parts[level]);
#endif
  }

  Total before = nothing();
  [[unroll]] for (uint level = 0u; level < DIGITS; level++) {
    if (digitAt(level) == 0u) continue;
    for (uint tries = 0u; !subgroupAll(found[level]) && tries < PATIENCE; tries++) {
      if (!found[level]) found[level] = readPost(posterAt(level), parts[level]);
    }
    before = join(ofAllLanes(scanLanes(parts[level])), before);
    if (postLevel == level + 1u && LANE == 0u) post(join(before, own));
  }
  return before;
}
