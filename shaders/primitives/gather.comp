// Moves rows of bytes between a table and a list. Each row of the list has a position, which says
// where its partner lies along some axes of the table. SCATTERS moves from the list to the table.
// lua/gpu/primitives/gather.lua plans the launch. It assumes nothing of the device.
//
// A row is `units` adjacent words of UNIT bytes. 2^laneBits neighbouring threads share it, so they
// touch adjacent memory and each finds the row's address only once. A thread has ITEMS loads in
// flight: of one row if rows are WIDE, and else of as many rows.
#version 460
#include "fault.glsl"

layout(local_size_x = THREADS) in;

// rows.glsl finds a row in these views. It has no axis within a row to walk.
#define VIEWS 3
#define INNER_RANK 0
const uint TABLE = 0u, POSITIONS = 1u, LIST = 2u;

// The qualifiers tell the runtime which of the two is written.
layout(buffer_reference, buffer_reference_align = 1) readonly buffer Source { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 1) writeonly buffer Target { uint8_t at[]; };

#if CHECKS && !PUSHES
layout(push_constant) uniform Reporting { gpu_FaultRecord gpu_record; };
#endif

#if PUSHES
layout(push_constant, scalar) uniform Arguments {
#if CHECKS
  gpu_FaultRecord gpu_record;
#endif
#else
layout(binding = 0, scalar) uniform Arguments {
#endif
  Source source;
  Target target;
  PositionIn positions;
  CounterIn limitCounter; // with the next four, how many positions the table has
  LENGTH_ARGUMENTS;
  uint limitSkip, limitStep, limitCapacity, limitScale;
  uint scale; // rows for each unit of LENGTH
  uint units, laneBits;
  uint axisShape[AXES]; // of the table's axes that a position counts over, in row-major order
  ROWS_ARGUMENTS;
  uint64_t axisStrides[AXES]; // in bytes
};

#include "op/rows.glsl"

const uint ROWS = WIDE != 0 ? 1u : ITEMS, STEPS = ITEMS / ROWS;
const uint FAULT = SCATTERS != 0 ? ~0u - 18u : ~0u - 17u; // as in csrc/runtime/fault.c

uint64_t offsetOf(uint position) {
  uint64_t offset = 0ul;
  [[unroll]] for (uint axis = AXES - 1u; axis > 0u; axis--) {
    uint outer = position / axisShape[axis];
    offset += (position - outer * axisShape[axis]) * axisStrides[axis];
    position = outer;
  }
  return offset + position * axisStrides[0];
}

bool isWithin(Position position, uint limit) {
#if POSITION_BYTES == 8
  return uint64_t(position) < limit;
#else
  return position >= Position(0) && uint(position) < limit;
#endif
}

void main() {
  uint group = groupNumber(), thread = gl_LocalInvocationIndex;
  uint firstUnit = thread & ((1u << laneBits) - 1u), rowsAtOnce = THREADS >> laneBits;
#if WIDE
  // A row that is too long for one workgroup is cut into pieces.
  uint pieces = divideUp(units, THREADS * ITEMS);
  firstUnit += group % pieces * (THREADS * ITEMS);
  group /= pieces;
#endif
  uint rows = LENGTH * scale, span = rowsAtOnce * ROWS;
  if (rows == 0u || uint64_t(group) * span >= rows) return;
  uint firstRow = group * span, left = rows - firstRow;
  uint limit = readLength(limitCounter, limitSkip, limitStep, limitCapacity) * limitScale;

  // Past the end, a thread finds the last row again. With no branch, these loads overlap too.
  uint64_t from[ROWS], to[ROWS];
  Position found[ROWS];
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    uint64_t offsets[VIEWS];
    findRow(offsets, firstRow + min((thread >> laneBits) + row * rowsAtOnce, left - 1u));
    from[row] = uint64_t(source) + offsets[SCATTERS != 0 ? LIST : TABLE];
    to[row] = uint64_t(target) + offsets[SCATTERS != 0 ? TABLE : LIST];
#if HAS_POSITIONS
    found[row] = loadPosition(PositionIn(uint64_t(positions) + offsets[POSITIONS]), 0ul);
#else
    found[row] = Position(0);
#endif
  }

  uvec4 words[ITEMS];
  bool isGood[ROWS];
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    isGood[row] = CHECKS == 0 || isWithin(found[row], limit);
    uint64_t offset = offsetOf(isGood[row] ? uint(found[row]) : 0u);
    if (SCATTERS != 0) to[row] += offset;
    else from[row] += offset;
    [[unroll]] for (uint step = 0u; step < STEPS; step++) {
      uint unit = firstUnit + (step << laneBits), item = row + step;
      words[item] = uvec4(0u);
      if (isGood[row] && unit < units) words[item] = loadUnit(from[row] + unit * UNIT, UNIT);
    }
  }

  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    // For a bad position, a gather stores zeros and a scatter nothing.
    bool stores = (thread >> laneBits) + row * rowsAtOnce < left && (SCATTERS == 0 || isGood[row]);
    [[unroll]] for (uint step = 0u; step < STEPS; step++) {
      uint unit = firstUnit + (step << laneBits);
      if (stores && unit < units) storeUnit(to[row] + unit * UNIT, UNIT, words[row + step]);
    }
  }

#if CHECKS
  bool isBad = false;
  Position bad = Position(0);
  [[unroll]] for (uint row = 0u; row < ROWS; row++) {
    bad = isBad ? bad : found[row];
    isBad = isBad || !isGood[row];
  }
  if (isBad && gpu_claimFault(gpu_record)) {
    gpu_record.gpu_index[0] = int64_t(bad);
    gpu_record.gpu_shape[0] = limit;
    gpu_finishFault(gpu_record, 0u, FAULT, 1u);
  }
#endif
}
