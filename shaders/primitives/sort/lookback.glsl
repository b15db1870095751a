// How many items of each digit lie in the tiles before this one, found while those tiles are still
// being sorted. It is the decoupled look-back of Merrill and Garland ("Single-pass Parallel Prefix
// Scan with Decoupled Look-back", 2016), with the fallback of Smith, Levien and Owens ("Decoupled
// Fallback", 2025): a workgroup that has waited too long for a tile counts that tile itself. So it
// assumes nothing of which workgroups run when.
//
// The status array has a word for each tile and digit. There a tile first posts its own count, and
// later its prefix, which includes all the tiles before it. State and number share the word, so
// relaxed atomics are enough; acquiring and releasing would take twice as long. A word is
// `firstCode` plus:
//
//   0 to TILE                 a count
//   PREFIX to codeCount - 1   PREFIX plus a prefix
//   anything else             nothing yet
//
// Flag bits would limit a prefix to 2^30. Ranges also let the passes take turns with two halves of
// the codes, so that what one pass leaves in the status array is "nothing yet" to the next.
const uint PREFIX = TILE + 1u;

#define RELAXED gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed

void post(uint tile, uint digit, uint code) {
  atomicStore(STATUS_WORD(tile * RADIX + digit), firstCode + code, RELAXED);
}

// The first tile's count is its prefix, which ends every walk that gets there.
void postCount(uint tile, uint digit, uint count) {
  post(tile, digit, tile == 0u ? PREFIX + count : count);
}

// Adds up the posts of the first `behind` tiles, from the last, until one is a prefix or patience
// runs out, in which case `behind` stays above 0 and `lookBack` counts the missing tile. It reads
// several at once to save trips to memory; before the first tile, those reads fall harmlessly in
// the state.
void walk(uint digit, inout uint behind, inout uint sum) {
  for (uint misses = 0u; behind > 0u && misses < PATIENCE;) {
    uint codes[POSTS_AT_ONCE], code;
    [[unroll]] for (uint back = 0u; back < POSTS_AT_ONCE; back++) {
      uint64_t word = uint64_t(behind * RADIX + digit) - (back + 1u) * RADIX;
      codes[back] = atomicLoad(STATUS_WORD(word), RELAXED) - firstCode;
    }
    code = 0u;
    [[unroll]] for (uint back = 0u; back < POSTS_AT_ONCE; back++) {
      if (code < PREFIX) code = codes[back];
      if (code < PREFIX) sum += code, behind--;
    }
    if (code >= codeCount) misses++;
    else if (code >= PREFIX) sum += code - PREFIX, behind = 0u;
  }
}

shared uint stalledAt; // one more than the latest tile that some digit waits for; 0 at first
shared uint recounts[RADIX];

// A pass never writes to its source, so any tile's keys are still there.
void recount(uint tile) {
  FOR_OWNED(own, digit) recounts[digit] = 0u;
  barrier();
  if (THREAD == 0u) stalledAt = 0u;
  Place place = placeAt(placeNumber, 0u);
  [[dont_unroll]] for (uint slot = THREAD; slot < TILE; slot += THREADS) {
    atomicAdd(recounts[digitOf(loadItem(tile * TILE + slot, 0u), place)], 1u);
  }
  barrier();
}

// For each digit, an item's index in the target less its slot in the tile.
shared uint displacements[RADIX];

// Fills `displacements` with `bases` plus the items in earlier tiles, and ends with a barrier.
void lookBack(uint tile, uint counts[OWNED], uint bases[OWNED]) {
  uint behind[OWNED], sums[OWNED];
  FOR_OWNED(own, digit) behind[own] = tile, sums[own] = 0u;
  while (true) {
    FOR_OWNED(own, digit) {
      walk(digit, behind[own], sums[own]);
      // Only the last few tiles of some 2^32 items can have a prefix too great to post.
      bool fits = sums[own] < codeCount - PREFIX - TILE;
      if (behind[own] > 0u) atomicMax(stalledAt, behind[own]);
      else if (fits) post(tile, digit, PREFIX + sums[own] + counts[own]);
      displacements[digit] = bases[own] + sums[own];
    }
    barrier();
    uint stalled = stalledAt;
    if (stalled == 0u) return;
    recount(stalled - 1u);
    FOR_OWNED(own, digit) {
      if (behind[own] == stalled) sums[own] += recounts[digit], behind[own]--;
    }
  }
}
