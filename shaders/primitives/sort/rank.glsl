// A stable sort of one tile by one digit, within a workgroup.
layout(local_size_x = THREADS) in;

#define THREAD gl_LocalInvocationIndex
#define TILE uint(THREADS * ROWS)
#define MOST_TEAMS (THREADS / LEAST_LANES)
#define WINDOW (TILE / WINDOWS)
#define ELEMENT_WORDS ((ELEMENT_BYTES + 3) / 4)
#define ITEM_WORDS (ELEMENT_WORDS + (VALUE_BYTES + 3) / 4)

// Each digit has one thread that owns it.
#define OWNED ((RADIX + THREADS - 1u) / THREADS)
#define FOR_OWNED(own, digit) \
  UNROLL for (uint own = 0u, digit = THREAD * OWNED; own < OWNED; own++, digit++) if (THREADS <= RADIX || digit < RADIX)

#define FOR_ROWS(row, rows) UNROLL for (uint row = 0u; row < ROWS; row++) if (row < rows)

shared uint words[ITEM_WORDS * WINDOW > MOST_TEAMS * RADIX ? ITEM_WORDS * WINDOW : MOST_TEAMS * RADIX];
#define COUNTER(team, digit) words[(team) * RADIX + (digit)]

Item items[ROWS];
uint slotPairs[(ROWS + 1) / 2];

#if LEAST_LANES == MOST_LANES
#define lanes uint(MOST_LANES)
#define lane gl_SubgroupInvocationID
#define teams uint(MOST_TEAMS)
#define team gl_SubgroupID
#define threadsBefore (team * lanes)
void joinTeam() {}
#else
uint lanes, lane, teams, team, threadsBefore;
shared uint joined;

void joinTeam() {
  uvec4 present = subgroupBallot(true);
  lanes = subgroupBallotBitCount(present);
  lane = subgroupBallotExclusiveBitCount(present);
  if (THREAD == 0u) joined = 0u;
  barrier();
  uint before = 0u;
  if (subgroupElect()) before = atomicAdd(joined, 1u << 16 | lanes);
  before = subgroupBroadcastFirst(before);
  barrier();
  teams = joined >> 16, team = before >> 16, threadsBefore = before & 0xffffu;
}
#endif

void teamBarrier() {
#if X_BARRIER == 0
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
#elif X_BARRIER == 1
  subgroupBarrier();
#endif
}

void loadTile(uint first, uint count, uint rows) {
  uint start = threadsBefore * rows + lane;
  if (count == TILE) {
    FOR_ROWS(row, rows) items[row] = loadItem(first + start, row * lanes);
  } else {
    FOR_ROWS(row, rows) {
      items[row] = padding();
      if (int(row * lanes) < int(count - start)) items[row] = loadItem(first + start, row * lanes);
    }
  }
}

void keepSlot(uint row, uint slot) {
  slotPairs[row / 2u] = row % 2u == 0u ? slot : slotPairs[row / 2u] + (slot << 16);
}

uint slotOf(uint row) {
  return row % 2u == 0u ? slotPairs[row / 2u] & 0xffffu : slotPairs[row / 2u] >> 16;
}

void countDigits(Place place, uint rows, out uint counts[OWNED]) {
  UNROLL for (uint digit = 0u; digit < RADIX; digit += lanes) if (RADIX % lanes == 0u || digit + lane < RADIX) COUNTER(team, digit + lane) = 0u;
  teamBarrier();
#if X_RANK == 4
  FOR_ROWS(row, rows) keepSlot(row, atomicAdd(COUNTER(team, digitOf(items[row], place)), 1u));
#else
  FOR_ROWS(row, rows) atomicAdd(COUNTER(team, digitOf(items[row], place)), 1u);
#endif
  barrier();
  counts[0] = 0u;
  FOR_OWNED(own, digit) {
    counts[own] = 0u;
    UNROLL for (uint other = 0u; other < teams; other++) counts[own] += COUNTER(other, digit);
  }
}

shared uvec2 teamSums[MOST_TEAMS];

uvec2 sumBeforeThread(uvec2 value) {
  uvec2 sum = subgroupInclusiveAdd(value);
  if (lane == lanes - 1u) teamSums[team] = sum;
  barrier();
  UNROLL for (uint other = 0u; other < teams; other++) if (other < team) sum += teamSums[other];
  return sum - value;
}

void startCounters(uint start) {
  FOR_OWNED(own, digit) {
    UNROLL for (uint other = 0u; other < teams; other++) {
      uint count = COUNTER(other, digit);
      COUNTER(other, digit) = start;
      start += count;
    }
  }
  barrier();
}

uint claimInOrder(uint digit) {
  uvec4 peers = subgroupBallot(true);
  [[unroll]] for (uint bit = 0u; bit < DIGIT_BITS; bit++) {
    bool isSet = (digit & 1u << bit) != 0u;
    uvec4 votes = subgroupBallot(isSet);
#if X_MATCH == 0
    peers &= isSet ? votes : ~votes;
#else
    peers &= votes ^ (isSet ? 0u : ~0u);
#endif
  }
  uint slot = COUNTER(team, digit), later = 0u;
  [[unroll]] for (int word = 0; word * 32 < MOST_LANES; word++) {
    slot += bitCount(peers[word] & gl_SubgroupLtMask[word]);
    later |= peers[word] & gl_SubgroupGtMask[word];
  }
  teamBarrier();
  if (later == 0u) COUNTER(team, digit) = slot + 1u;
  teamBarrier();
  return slot;
}

void claimSlots(Place place, uint rows, bool inOrder) {
  if (inOrder) {
    FOR_ROWS(row, rows) keepSlot(row, claimInOrder(digitOf(items[row], place)));
  } else {
#if X_RANK == 4
    FOR_ROWS(row, rows) slotPairs[row / 2u] += COUNTER(team, digitOf(items[row], place)) << row % 2u * 16u;
#else
    FOR_ROWS(row, rows) {
      keepSlot(row, atomicAdd(COUNTER(team, digitOf(items[row], place)), 1u));
      teamBarrier();
    }
#endif
  }
  barrier();
}

uint wordOfItem(uint word) {
  return word < ELEMENT_WORDS ? word : word - ELEMENT_WORDS + 2u;
}

void scatter(uint window, uint rows) {
  FOR_ROWS(row, rows) {
    uint slot = slotOf(row) - window * WINDOW;
    if (WINDOWS == 1 || slot < WINDOW) {
      [[unroll]] for (uint word = 0u; word < ITEM_WORDS; word++) words[word * WINDOW + slot] = items[row][wordOfItem(word)];
    }
  }
}

Item itemAt(uint slot) {
  Item item = Item(0u);
  [[unroll]] for (uint word = 0u; word < ITEM_WORDS; word++) item[wordOfItem(word)] = words[word * WINDOW + slot];
  return item;
}
