#define BOARD(tile, digit) state.board[(tile) * RADIX + (digit)]

void post(uint tile, uint digit, uint code) {
  atomicStore(BOARD(tile, digit), firstCode + code, gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed);
}

uint readPost(uint tile, uint digit) {
  return atomicLoad(BOARD(tile, digit), gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed) - firstCode;
}

const uint PREFIX = TILE + 1u;

void walk(uint digit, inout uint behind, inout uint sum) {
  for (uint misses = 0u; behind > 0u && misses < PATIENCE;) {
    uint codes[STRIDE], from = behind;
    [[unroll]] for (uint back = 0u; back < STRIDE; back++) codes[back] = readPost(max(from, back + 1u) - back - 1u, digit);
    [[unroll]] for (uint back = 0u; back < STRIDE; back++) {
      if (behind > 0u && behind + back == from && codes[back] < codeCount) {
        bool isPrefix = codes[back] >= PREFIX;
        sum += isPrefix ? codes[back] - PREFIX : codes[back];
        behind = isPrefix ? 0u : behind - 1u;
      }
    }
    if (behind == from) misses++;
  }
}

shared uint stalledAt;
shared uint recounts[RADIX];
shared uint displacements[RADIX];

void lookBack(uint tile, uint counts[OWNED], uint bases[OWNED]) {
  uint behind[OWNED], sums[OWNED];
  FOR_OWNED(own, digit) behind[own] = tile, sums[own] = 0u;
  while (true) {
    FOR_OWNED(own, digit) {
      walk(digit, behind[own], sums[own]);
      uint prefix = sums[own] + counts[own];
      if (behind[own] > 0u) atomicMax(stalledAt, behind[own]);
      else if (sums[own] < codeCount - PREFIX - TILE) post(tile, digit, PREFIX + prefix);
      displacements[digit] = bases[own] + sums[own];
    }
    barrier();
    uint stalled = stalledAt;
    if (stalled == 0u) return;
    FOR_OWNED(own, digit) recounts[digit] = 0u;
    barrier();
    stalledAt = 0u;
    [[dont_unroll]] for (uint slot = THREAD; slot < TILE; slot += THREADS) {
      atomicAdd(recounts[digitOf(loadItem((stalled - 1u) * TILE + slot, 0u), placeAt(placeNumber, 0u))], 1u);
    }
    barrier();
    FOR_OWNED(own, digit) if (behind[own] == stalled) sums[own] += recounts[digit], behind[own]--;
  }
}
