// One pass of a reduction: a result for each of `outputs` rows, whose elements a source computes
// from some strided views. A long row is split into `parts`, whose partial results a further pass
// reduces. lua/gpu/primitives/reduction plans the passes and writes the SOURCE_ macros.
//
// A workgroup is a rectangle of threads: 2^laneBits lanes share the elements of one row, and the
// other side spans rows. Neighbouring threads run along whichever side is nearer in memory, and so
// do the VECTOR elements of a load. A thread joins its ITEMS vectors of each tile and keeps a
// running total; the lanes' totals are then joined as a tree in shared memory. That order follows
// from the macros, `parts`, `laneBits` and the length, and not from the strides, so every run gives
// the same bits.
//
// It uses no subgroup operation and no atomic, and no workgroup waits for another.
#version 460

layout(local_size_x = THREADS) in;

layout(ARGUMENTS_BLOCK, scalar) uniform Arguments {
  ResultOut results;     // of shape {parts, outputs}; may be null
  PositionOut positions; // likewise; with SUMS_SQUARES, the partial sums of the squares
  LENGTH_ARGUMENTS;      // of a counted view, or null
  uint scale;            // the elements of a row, or of each unit of a counted LENGTH
  uint partials;         // in a later pass, the parts of the one before, which replace the elements
  uint outputs, parts, laneBits;
  ROWS_ARGUMENTS;
  SOURCE_ARGUMENTS
};

#include "op/rows.glsl"

#define ROW_LENGTH (uint64_t(lengthCounter) == 0ul ? scale : LENGTH * scale)

// A vector has either one element each of several rows, or several elements of one row.
const uint ACROSS_VECTOR = ACROSS != 0 ? VECTOR : 1;
const uint ALONG_VECTOR = ACROSS != 0 ? 1 : VECTOR;

#if FINDS_POSITION
struct Partial {
  Value value;
  uint position;
};
#define PARTIAL(value, position) Partial(value, position)
#define NOTHING Partial(IDENTITY, ~0u)

bool beats(Value a, Value b) {
#if VALUE_IS_FLOAT
  return !(OPERATION == MIN ? a >= b : a <= b) && !isnan(b);
#else
  return OPERATION == MIN ? a < b : a > b;
#endif
}

Partial join(Partial a, Partial b) {
  bool aWins = beats(a.value, b.value), bWins = beats(b.value, a.value);
  bool isFirst = a.position < b.position;
  bool takesA = aWins || isFirst && !bWins;
  return Partial(takesA ? a.value : b.value, takesA ? a.position : b.position);
}

// Within a vector, positions rise, unless they come from an earlier pass.
Partial joinNext(Partial a, Partial next) {
  if (HAS_POSITIONS != 0) return join(a, next);
  bool wins = beats(next.value, a.value);
  return Partial(wins ? next.value : a.value, wins ? next.position : a.position);
}

void accumulate(inout Partial total, Value excess, Partial term) {
  total = join(total, term);
}

void store(uint64_t index, Partial total) {
  if (uint64_t(results) != 0ul) storeResult(results, index, total.value);
  storePosition(positions, index, total.position);
}
#elif SUMS_SQUARES
// The sum of the elements, and that of their squares.
#define PARTIAL(value, squares) leafOf(value, Value(squares))
#define NOTHING Partial(0)
#define joinNext join

Partial leafOf(Value value, Value squares) {
  return Partial(value, HAS_POSITIONS != 0 ? squares : value * value);
}

Partial join(Partial a, Partial b) {
  return Partial(combine(a.x, b.x), combine(a.y, b.y));
}

void accumulate(inout Partial total, inout Excess excess, Partial term) {
  combineCompensated(total.x, excess.x, term.x);
  combineCompensated(total.y, excess.y, term.y);
}

void store(uint64_t index, Partial total) {
  if (uint64_t(positions) != 0ul) storePosition(positions, index, total.y);
  storeResult(results, index, toResult(FINISH(total, ROW_LENGTH)));
}
#else
#define Partial Value
#define PARTIAL(value, position) (value)
#define NOTHING IDENTITY
#define join combine
#define joinNext combine
#define accumulate combineCompensated

void store(uint64_t index, Partial total) {
  storeResult(results, index, toResult(FINISH(total, ROW_LENGTH)));
}
#endif

uint firstOutput; // this thread's first row

// Loads the vector that starts at element `first`, and joins its first `count` elements. A load
// that passes the end of a view is aligned, so it stays on the same page.
void reduceVector(uint64_t offsets[VIEWS], uint first, uint count,
                  out Partial terms[ACROSS_VECTOR]) {
  findElement(offsets, first);
  SOURCE_LOADS(offsets)
  [[unroll]] for (uint place = 0u; place < VECTOR; place++) {
    uint along = place % ALONG_VECTOR, across = place % ACROSS_VECTOR;
#if GATHERS
    // For the views whose vectors do not lie together in memory.
    uint64_t own[VIEWS];
    findRow(own, firstOutput + across);
    findElement(own, first + min(along, count - 1u));
#endif
    Partial leaf = PARTIAL(SOURCE_VALUE(place, own), SOURCE_POSITION(place, first + along));
    if (along == 0u) {
      terms[across] = leaf;
    } else if (along < count) {
      terms[across] = joinNext(terms[across], leaf);
    }
  }
}

// Past the end, a thread loads the last vector again and drops it. With no branch around them, all
// of its loads are in flight at once.
void reduceTile(uint64_t origins[VIEWS], uint firstVector, uint vectors,
                out Partial sums[ACROSS_VECTOR]) {
  [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
    uint vector = firstVector + (item << laneBits);
    Partial terms[ACROSS_VECTOR];
    reduceVector(origins, min(vector, vectors - 1u) * ALONG_VECTOR, ALONG_VECTOR, terms);
    [[unroll]] for (uint across = 0u; across < ACROSS_VECTOR; across++) {
      Partial term = terms[across], nothing = NOTHING;
      term = vector < vectors ? term : nothing;
      sums[across] = item == 0u ? term : join(sums[across], term);
    }
  }
}

shared Partial laneTotals[THREADS];

// Lane 0 gets the total of all lanes, which are `apart` threads from each other.
Partial joinLanes(Partial total, uint lane, uint apart) {
  uint thread = gl_LocalInvocationIndex;
  for (uint reach = 1u << laneBits >> 1; reach > 0u; reach >>= 1) {
    // Each round has its own writers, so one barrier a round is enough.
    if (lane >= reach && lane < 2u * reach) laneTotals[thread] = total;
    barrier();
    if (lane < reach) total = join(total, laneTotals[thread + reach * apart]);
  }
  return total;
}

void main() {
  uint thread = gl_LocalInvocationIndex, width = THREADS >> laneBits;
  uint lane = ACROSS != 0 ? thread / width : thread & ((1u << laneBits) - 1u);
  uint slot = ACROSS != 0 ? thread & (width - 1u) : thread >> laneBits;
  uint columns = OUTER_RANK == 0 ? 1u : divideUp(outputs, width * ACROSS_VECTOR);
  // Reading the grid's size costs a launch a third of a microsecond.
  uint group = FOLDED != 0 ? groupNumber() : gl_WorkGroupID.x, part = group / columns;
  if (part >= parts) return;
  firstOutput = ((group - part * columns) * width + slot) * ACROSS_VECTOR;

  uint length = partials != 0u ? partials : ROW_LENGTH;
  if (firstOutput >= outputs) length = 0u;
  uint vectors = length / ALONG_VECTOR, tiles = divideUp(vectors, ITEMS << laneBits);
  uint64_t origins[VIEWS];
  findRow(origins, firstOutput);

  Partial totals[ACROSS_VECTOR], terms[ACROSS_VECTOR];
  Excess excesses[ACROSS_VECTOR];
  [[unroll]] for (uint across = 0u; across < ACROSS_VECTOR; across++) {
    totals[across] = NOTHING;
    excesses[across] = Excess(0);
  }
  for (uint tile = part; tile < tiles; tile += parts) {
    reduceTile(origins, (tile * ITEMS << laneBits) + lane, vectors, terms);
    [[unroll]] for (uint across = 0u; across < ACROSS_VECTOR; across++) {
      accumulate(totals[across], excesses[across], terms[across]);
    }
  }
  uint rest = length % ALONG_VECTOR;
  if (rest > 0u && part == 0u && lane == 0u) {
    reduceVector(origins, length - rest, rest, terms);
    accumulate(totals[0], excesses[0], terms[0]);
  }

  [[unroll]] for (uint across = 0u; across < ACROSS_VECTOR; across++) {
    if (across > 0u && laneBits > 0u) barrier();
    Partial total = joinLanes(totals[across], lane, ACROSS != 0 ? width : 1u);
    if (lane == 0u && firstOutput < outputs) {
      store(uint64_t(part) * outputs + firstOutput + across, total);
    }
  }
}
