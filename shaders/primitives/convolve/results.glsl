// A tile's results in memory, where neighbouring invocations take neighbouring ones.

// Gives `lineStarts` the tile's lines in the result. It needs a barrier on each side.
void findResultLines() {
  uint line = gl_LocalInvocationID.x;
  uvec3 at = withinTile(line << bits.x);
  uint64_t start = offsetOf(uvec3(origin.yz + at.yz, batch), resultStrides.yzw);
  lineStarts[line] = all(lessThan(at, remaining)) ? start : NO_LINE;
}

// Finds one of the invocation's results, unless it lies past an end.
bool findResult(uint item, out uint64_t offset) {
  uint number = gl_LocalInvocationID.x + item * THREADS, column = number & tile.x - 1u;
  uint64_t start = lineStarts[number >> bits.x];
  offset = start + uint64_t(origin.x + column) * resultStrides.x;
  return start != NO_LINE && column < remaining.x;
}

Sum loadEarlier(uint item) {
  uint64_t offset;
  Result value = Result(0);
  if (findResult(item, offset)) value = loadResult(ResultIn(uint64_t(result)), offset);
  return Sum(value);
}

// The first launch looks at the results, and notes for the later ones what it found.
bool needsRepair() {
  if (firstChunk > 0u) return notes.at[groupNumber()] != 0u;
  if (gl_LocalInvocationID.x == 0u) findings = 0u;
  findResultLines();
  barrier();
  Sum values[RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) values[item] = loadEarlier(item);
  uint found = 0u;
  [[unroll]] for (uint item = 0u; item < RUN; item++) {
    found |= isFinite(values[item]) ? 0u : NOT_FINITE;
  }
  atomicOr(findings, found);
  barrier();
  if (gl_LocalInvocationID.x == 0u) notes.at[groupNumber()] = findings;
  return findings != 0u;
}

// Each invocation gives a run of totals, which pass through shared memory.
void storeTile(Sum totals[RUN]) {
  uint run = spread(gl_LocalInvocationID.x * RUN), own = spread(gl_LocalInvocationID.x);
  barrier();
  [[unroll]] for (uint item = 0u; item < RUN; item++) staged[run + item] = totals[item];
  findResultLines();
  barrier();
  // A loop of its own keeps this rare step from slowing the stores.
  [[dont_unroll]] for (uint item = 0u; item < (firstChunk > 0u ? RUN : 0u); item++) {
    staged[own + item * spread(THREADS)] += loadEarlier(item);
  }
  [[unroll]] for (uint item = 0u; item < RUN; item++) {
    Result total = normalResult(toResult(staged[own + item * spread(THREADS)]));
    uint64_t offset;
    if (findResult(item, offset)) storeResult(result, offset, total);
  }
}
