// The total of the tiles before this one, in the same pass that computes them. It is the decoupled
// look-back of Merrill and Garland ("Single-pass Parallel Prefix Scan with Decoupled Look-back",
// 2016), but over a tree (Fenwick, 1994) where theirs is over a list.
//
// Write a tile's number in base LANES. A tile posts one total in the status array: its own, or, if
// its number ends in k greatest digits, that of the LANES^k tiles which end with it. All that
// precedes a tile is then covered by d posts for each digit d of its number, which a warp reads at
// once. In base 10, tile 213 would read 210, 211 and 212; then 209 (for 200 to 209); then 99 and
// 199.
//
// A list joins whatever happens to be ready, so its floats round differently on every run, and a
// total moves down it at one warp's width for each trip to memory. Here the joins are always the
// same, and no chain of waiting is longer than the number has digits.
//
// It assumes full subgroups of a known size, 64-bit atomics, a status array of zeros, and that a
// workgroup which has started goes on while another waits.

// Each word of a total travels with its own mark, so that relaxed atomics are enough. Acquiring
// and releasing would take twice as long.
const uint64_t POSTED = 1ul << 32;

#define DIGIT_BITS uint(findMSB(LANES))

#define RELAXED gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed
#define STATUS_WORD(poster, word) status.words[(poster) * POST_WORDS + (word)]

void post(Total total) {
  [[unroll]] for (uint word = 0u; word < TOTAL_WORDS; word++) {
    atomicStore(STATUS_WORD(tile, word), POSTED | total[word], RELAXED);
  }
}

bool readPost(uint poster, inout Total total) {
  uint64_t marks = POSTED;
  [[unroll]] for (uint word = 0u; word < TOTAL_WORDS; word++) {
    uint64_t bits = atomicLoad(STATUS_WORD(poster, word), RELAXED);
    total[word] = uint(bits);
    marks &= bits;
  }
  return marks != 0ul;
}

// A post comes within microseconds. This many reads take seconds, so only a broken device gets
// there. The workgroup then raises the alarm, and goes on so that the device is not left hanging.
const uint PATIENCE = 1u << 24;

// The total of the posts that one digit of the tile's number stands for, in the last lane.
Total readDigit(uint level) {
  uint shift = level * DIGIT_BITS, digit = (tile >> shift) % LANES;
  uint poster = (((tile >> shift) - digit + LANE + 1u) << shift) - 1u;
  Total total = nothing();
  bool found = LANE >= digit;
  for (uint tries = 0u; !subgroupAll(found) && tries < PATIENCE; tries++) {
    if (!found) found = readPost(poster, total);
  }
  if (!found) gpu_alarm.isRaised = 1u;
  return scanLanes(total);
}

// A tile posts as soon as it has read the digits that its post includes. Were it to wait for the
// higher ones, each post would wait for the one before it.
Total totalBeforeTile(Total own) {
  uint included = uint(findLSB(~tile)) / DIGIT_BITS;
  if (LANE == LANES - 1u && included == 0u) post(own);
  Total before = nothing();
  for (uint level = 0u; tile >> level * DIGIT_BITS != 0u; level++) {
    before = join(readDigit(level), before);
    if (LANE == LANES - 1u && included == level + 1u) post(join(before, own));
  }
  return before;
}
