// Convolution by direct sums over three axes, of which x is the fastest, and a batch along w.
//
// A workgroup makes one tile of the result. It takes the kernel a chunk at a time, and copies that
// chunk and the inputs which it reaches to shared memory. An invocation makes RUN neighbouring
// results, and slides a window of RUN inputs along each line of the chunk. So two loads from shared
// memory serve RUN products. All sizes are arguments, and only the types make a variant.
//
// The chunk is stored backwards, so that tap t meets the input t places after a result's first.
#version 460
#include "edges.glsl"

layout(local_size_x = THREADS) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Notes { uint at[]; };

// Strides are in elements.
layout(push_constant, scalar) uniform Arguments {
  SourceIn source;
  WeightIn weights;
  ResultOut result;
  // If not 0, a word for each tile. Only tiles whose results hold a NaN are then made.
  Notes notes;
  uvec4 sourceStrides, resultStrides;
  uvec3 weightStrides, sizes, taps, chunk;
  // The logarithms of the tile's three sides in four bits each, the edge and the mode in two each,
  // and then the pitch. They share a word since a device may have only 128 bytes for arguments.
  uint settings;
  uint batches;
  // A large kernel takes several launches, each of which adds to the results of the one before.
  uint firstChunk, endChunk;
};

const uint SAME = 0u, FULL = 1u, VALID = 2u;
const uint64_t NO_LINE = ~0ul;

// The inputs and then the chunk, or at the end the results.
shared Sum staged[CAPACITY];
// For each line of inputs, its offset in the source, or NO_LINE if it is beyond a zero edge.
shared uint64_t lineStarts[MOST_LINES];
// What the invocations have found between them.
shared uint findings;
const uint NOT_ZERO = 1u, NOT_FINITE = 2u;

// The workgroup's tile: its sides, its first result, how many results lie from there to the end of
// each axis, and its place in the batch.
uvec3 tile, origin, remaining;
uint batch;

// The settings. The pitch is the distance between lines of inputs in shared memory.
uvec3 bits;
uint edge, pitch;

// A gap follows each run, so that neighbouring invocations use different banks.
uint spread(uint column) {
  return column + column / RUN;
}

// The position of a number within a box, along x first.
uvec3 unravel(uint number, uvec2 sides) {
  uint line = number / sides.x, plane = line / sides.y;
  return uvec3(number - line * sides.x, line - plane * sides.y, plane);
}

// The same within the tile.
uvec3 withinTile(uint number) {
  uint line = number >> bits.x;
  return uvec3(bitfieldExtract(number, 0, int(bits.x)),
               bitfieldExtract(line, 0, int(bits.y)), line >> bits.y);
}

uint64_t offsetOf(uvec3 at, uvec3 strides) {
  return uint64_t(at.x) * strides.x + uint64_t(at.y) * strides.y + uint64_t(at.z) * strides.z;
}

Sum addProduct(Sum sum, Sum a, Sum b) {
#if RESULT_IS_COMPLEX
  return fma(a.yy, Sum(-b.y, b.x), fma(a.xx, b, sum));
#elif RESULT_IS_FLOAT
  return fma(a, b, sum);
#else
  return sum + a * b;
#endif
}

bool isFinite(Sum value) {
#if RESULT_IS_COMPLEX
  return !any(isnan(value)) && !any(isinf(value));
#elif RESULT_IS_FLOAT
  return !isnan(value) && !isinf(value);
#else
  return true;
#endif
}

Sum loadInput(uint line, uint position) {
  uint64_t start = lineStarts[line];
  Source value = Source(0);
  if (position < sizes.x && start != NO_LINE) {
    value = loadSource(source, start + uint64_t(position) * sourceStrides.x);
  }
  return SUM_OF_SOURCE(value);
}

// Copies a box of inputs, whose lines are in `lineStarts`. Gives NOT_ZERO unless all are zero.
uint stageInputs(uint firstColumn, uint width, uint lines) {
  uint count = width * lines, inverse = ~0u / width + 1u, line, low;
  bool hasValue = false;
  [[dont_unroll]] for (uint first = gl_LocalInvocationID.x; first < count; first += LOADS * THREADS) {
    Sum values[LOADS];
    uint places[LOADS];
    [[unroll]] for (uint item = 0u; item < LOADS; item++) {
      uint number = first + item * THREADS;
      // This divides by the width, exactly for such small numbers.
      umulExtended(min(number, count - 1u), inverse, line, low);
      uint column = number - line * width;
      values[item] = loadInput(line, number < count ? firstColumn + column : OUTSIDE);
      places[item] = line * pitch + spread(column);
    }
    [[unroll]] for (uint item = 0u; item < LOADS; item++) {
      if (first + item * THREADS < count) staged[places[item]] = values[item];
      hasValue = hasValue || values[item] != Sum(0);
    }
  }
  // Few tiles reach past the end of a line, so the loop above leaves that to this one.
  bool isInside = firstColumn < sizes.x && width <= sizes.x - firstColumn;
  uint end = isInside || edge == ZERO ? 0u : count;
  [[dont_unroll]] for (uint number = gl_LocalInvocationID.x; number < end; number += THREADS) {
    umulExtended(number, inverse, line, low);
    uint column = number - line * width;
    if (firstColumn + column < sizes.x) continue;
    staged[line * pitch + spread(column)] = loadInput(line, fold(firstColumn + column, sizes.x, edge));
    hasValue = true;
  }
  return hasValue ? NOT_ZERO : 0u;
}

// Copies a box of taps to `staged[place]` and on. Gives NOT_FINITE if one of them is not.
uint stageWeights(uvec3 firstTap, uvec3 box, uint place) {
  uint found = 0u;
  for (uint tap = gl_LocalInvocationID.x; tap < box.x * box.y * box.z; tap += THREADS) {
    uvec3 at = taps - 1u - firstTap - unravel(tap, box.xy);
    Weight weight = loadWeight(weights, offsetOf(at, weightStrides));
    staged[place + tap] = SUM_OF_WEIGHT(weight);
    found |= isFinite(SUM_OF_WEIGHT(weight)) ? 0u : NOT_FINITE;
  }
  return found;
}

// Adds `count` taps, from `tap` on, and slides the window past them. `tap` is a multiple of `count`.
void addTaps(inout Sum sums[RUN], inout Sum window[2 * RUN], uint inputs, uint firstTap,
             inout uint tap, uint count) {
  uint next = inputs + spread(tap + RUN);
  [[unroll]] for (uint step = 0u; step < RUN; step++) {
    if (step < count) {
      window[RUN + step] = staged[next + step];
      Sum weight = staged[firstTap + tap + step];
      [[unroll]] for (uint item = 0u; item < RUN; item++) {
        sums[item] = addProduct(sums[item], weight, window[step + item]);
      }
    }
  }
  [[unroll]] for (uint item = 0u; item < RUN; item++) window[item] = window[item + count];
  tap += count;
}

// Adds one line of taps. It is not padded with zeros, since zero times infinity would be NaN.
void addLine(inout Sum sums[RUN], uint inputs, uint firstTap, uint width) {
  Sum window[2 * RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) window[item] = staged[inputs + item];
  uint tap = 0u;
  [[dont_unroll]] while (tap + RUN <= width) addTaps(sums, window, inputs, firstTap, tap, RUN);
  [[dont_unroll]] while (tap + 4u <= width) addTaps(sums, window, inputs, firstTap, tap, 4u);
  [[dont_unroll]] while (tap < width) addTaps(sums, window, inputs, firstTap, tap, 1u);
}

// The same for taps that are not all finite, which must not meet the zeros beyond the source.
void addLineInside(inout Sum sums[RUN], uint inputs, uint firstTap, uint width, uint firstColumn) {
  [[dont_unroll]] for (uint tap = 0u; tap < width; tap++) {
    [[unroll]] for (uint item = 0u; item < RUN; item++) {
      Sum sum = addProduct(sums[item], staged[firstTap + tap], staged[inputs + spread(tap + item)]);
      sums[item] = firstColumn + tap + item < sizes.x ? sum : sums[item];
    }
  }
}

// Adds a box of taps to the totals. `corner` is where the first meets the tile's first result.
void addChunk(inout Sum totals[RUN], uvec3 corner, uvec3 firstTap, uvec3 box) {
  uint thread = gl_LocalInvocationID.x;
  uvec3 reach = tile + box - 1u;
  // All of the inputs may lie before the source, or after it.
  [[unroll]] for (uint axis = 0u; axis < 3u; axis++) {
    if (edge == ZERO && corner[axis] >= sizes[axis] && -corner[axis] >= reach[axis]) return;
  }
  uint lines = reach.y * reach.z;
  barrier();
  if (thread == 0u) findings = 0u;
  for (uint line = thread; line < lines; line += THREADS) {
    uint y = fold(corner.y + line % reach.y, sizes.y, edge);
    uint z = fold(corner.z + line / reach.y, sizes.z, edge);
    uint64_t start = offsetOf(uvec3(y, z, batch), sourceStrides.yzw);
    lineStarts[line] = y == OUTSIDE || z == OUTSIDE ? NO_LINE : start;
  }
  barrier();
  atomicOr(findings, stageInputs(corner.x, reach.x, lines) | stageWeights(firstTap, box, lines * pitch));
  barrier();
  uint found = findings;
  if (found == 0u) return;

  // Rounding errors grow less if each chunk has sums of its own.
  Sum sums[RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) sums[item] = Sum(0);
  uvec3 own = withinTile(thread * RUN);
  uint tap = lines * pitch;
  for (uint z = own.z; z < own.z + box.z; z++) {
    for (uint y = own.y; y < own.y + box.y; y++, tap += box.x) {
      uint line = z * reach.y + y, inputs = line * pitch + spread(own.x);
      [[dont_flatten]] if (found < NOT_FINITE || edge != ZERO) addLine(sums, inputs, tap, box.x);
      else if (lineStarts[line] != NO_LINE) addLineInside(sums, inputs, tap, box.x, corner.x + own.x);
    }
  }
  [[unroll]] for (uint item = 0u; item < RUN; item++) totals[item] += sums[item];
}

// Gives `lineStarts` the tile's lines in the result, between two barriers.
void findResultLines() {
  uint line = gl_LocalInvocationID.x;
  uvec3 at = withinTile(line << bits.x);
  uint64_t start = uint64_t(batch) * resultStrides.w + offsetOf(origin + at, resultStrides.xyz);
  lineStarts[line] = all(lessThan(at, remaining)) ? start : NO_LINE;
}

// Finds a result of the tile, unless it lies past an end.
bool findResult(uint number, out uint64_t offset) {
  uint64_t start = lineStarts[number >> bits.x];
  uint column = number & tile.x - 1u;
  offset = start + uint64_t(column) * resultStrides.x;
  return start != NO_LINE && column < remaining.x;
}

Sum loadEarlier(uint64_t offset) {
  return Sum(loadResult(ResultIn(uint64_t(result)), offset));
}

// The first launch looks at the results, and notes for the later ones what it found.
bool needsRepair() {
  if (firstChunk > 0u) return notes.at[groupNumber()] != 0u;
  if (gl_LocalInvocationID.x == 0u) findings = 0u;
  findResultLines();
  barrier();
  Sum values[RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) {
    uint64_t offset;
    values[item] = Sum(0);
    if (findResult(gl_LocalInvocationID.x + item * THREADS, offset)) values[item] = loadEarlier(offset);
  }
  bool isSound = true;
  [[unroll]] for (uint item = 0u; item < RUN; item++) isSound = isSound && isFinite(values[item]);
  if (!isSound) atomicOr(findings, NOT_FINITE);
  barrier();
  if (gl_LocalInvocationID.x == 0u) notes.at[groupNumber()] = findings;
  return findings != 0u;
}

// The totals pass through shared memory, so that neighbouring invocations store neighbours.
void storeTile(Sum totals[RUN]) {
  uint thread = gl_LocalInvocationID.x;
  barrier();
  [[unroll]] for (uint item = 0u; item < RUN; item++) staged[thread * (RUN + 1) + item] = totals[item];
  findResultLines();
  barrier();
  uint64_t offset;
  // A loop of its own keeps this rare step from slowing the stores.
  uint end = firstChunk > 0u ? RUN * THREADS : 0u;
  [[dont_unroll]] for (uint number = thread; number < end; number += THREADS) {
    if (findResult(number, offset)) staged[spread(number)] += loadEarlier(offset);
  }
  [[unroll]] for (uint item = 0u; item < RUN; item++) {
    uint number = thread + item * THREADS;
    Result total = normalResult(toResult(staged[spread(thread) + item * spread(THREADS)]));
    if (findResult(number, offset)) storeResult(result, offset, total);
  }
}

void main() {
  bits = uvec3(settings, settings >> 4, settings >> 8) & 15u;
  edge = settings >> 12 & 3u;
  pitch = settings >> 16;
  uint mode = settings >> 14 & 3u;
  uvec3 overlap = min(sizes, taps);
  uvec3 before = mode == SAME ? taps / 2u : mode == FULL ? taps - 1u : taps - overlap;
  uvec3 results = mode == SAME ? sizes : sizes + taps - (mode == FULL ? uvec3(1u) : 2u * overlap - 1u);
  uvec3 tiles = (results - 1u >> bits) + 1u;
  uvec3 place = unravel(groupNumber(), tiles.xy);
  batch = place.z / tiles.z;
  if (batch >= batches) return;
  tile = uvec3(1u) << bits;
  origin = uvec3(place.xy, place.z % tiles.z) << bits;
  remaining = results - origin;
#if RESULT_IS_FLOAT || RESULT_IS_COMPLEX
  if (uint64_t(notes) != 0ul && !needsRepair()) return;
#endif

  Sum totals[RUN];
  [[unroll]] for (uint item = 0u; item < RUN; item++) totals[item] = Sum(0);
  uvec2 chunks = (taps.xy - 1u) / chunk.xy + 1u;
  for (uint number = firstChunk; number < endChunk; number++) {
    uvec3 firstTap = unravel(number, chunks) * chunk;
    addChunk(totals, origin + firstTap - before, firstTap, min(chunk, taps - firstTap));
  }
  storeTile(totals);
}
