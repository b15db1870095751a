// The arguments of tiles.comp, its shared memory, and how a workgroup finds its tile. The prelude
// names the types Source, Weight and Result, and Sum, in which products are added.
layout(buffer_reference, buffer_reference_align = 4) buffer Notes { uint at[]; };

// Strides are in elements.
layout(push_constant, scalar) uniform Arguments {
  SourceIn source;
  WeightIn weights;
  ResultOut result;
  // If not 0, a word for each tile. Only tiles whose results are not all finite are then made.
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

// The inputs and then the chunk, or at the end the results.
shared Sum staged[CAPACITY];
// The offset of each line of those inputs or results in its buffer, or NO_LINE if it lies outside.
shared uint64_t lineStarts[MOST_LINES];
const uint64_t NO_LINE = ~0ul;
// What the invocations have found between them.
shared uint findings;
const uint NOT_ZERO = 1u, NOT_FINITE = 2u;

// The settings. The pitch is the distance between lines of inputs in shared memory.
uvec3 bits;
uint edge, pitch;

// The workgroup's tile: its sides, its first result, that result's first input, how many results
// lie from there to the end of each axis, and its place in the batch.
uvec3 tile, origin, firstInput, remaining;
uint batch;

// The position of a number within a box, along x first.
uvec3 unravel(uint number, uvec2 sides) {
  uint line = number / sides.x, plane = line / sides.y;
  return uvec3(number - line * sides.x, line - plane * sides.y, plane);
}

// The same within the tile.
uvec3 withinTile(uint number) {
  return uvec3(number, number >> bits.x, number >> bits.x + bits.y) & uvec3(tile.xy - 1u, ~0u);
}

// Sets the variables above. A folded grid has spare workgroups, for which this gives false.
bool findTile() {
  bits = uvec3(settings, settings >> 4, settings >> 8) & 15u;
  edge = settings >> 12 & 3u;
  pitch = settings >> 16;
  uint mode = settings >> 14 & 3u;
  uvec3 overlap = mode == VALID ? min(sizes, taps) : uvec3(1u);
  uvec3 results = mode == SAME ? sizes : sizes + taps - 2u * overlap + 1u;
  uvec3 tiles = (results - 1u >> bits) + 1u, place = unravel(groupNumber(), tiles.xy);
  batch = place.z / tiles.z;
  tile = uvec3(1u) << bits;
  origin = uvec3(place.xy, place.z - batch * tiles.z) << bits;
  firstInput = origin - (mode == SAME ? taps / 2u : taps - overlap);
  remaining = results - origin;
  return batch < batches;
}

// A column's place in shared memory. A gap follows each run, so that neighbouring invocations use
// different banks.
uint spread(uint column) {
  return column + column / RUN;
}

uint64_t offsetOf(uvec3 at, uvec3 strides) {
  return uint64_t(at.x) * strides.x + uint64_t(at.y) * strides.y + uint64_t(at.z) * strides.z;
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
