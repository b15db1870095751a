// LU with partial pivoting of a panel: up to BLOCK columns of a large matrix, from the diagonal
// down. Every column needs the largest element of all rows, so one workgroup takes the panel.
//
// An invocation has ROWS rows, and holds a strip of STRIP columns of them in registers. A new strip
// first goes through the steps of the earlier ones, which is the "left-looking" order of LU. No row
// moves here: each keeps note of the place that it would have, and swap.comp then moves them. So an
// invocation reads no device memory that another has written.
#version 460
#if REDUCES_SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#include "common.glsl"
#include "moves.glsl"

layout(local_size_x = THREADS) in;

// The rows of `panel` are adjacent. Unless `pivots` is null, it takes a column whose product is
// the determinant, and a pivot of zero is no fault.
layout(push_constant, scalar) uniform Arguments {
  gpu_FaultRecord gpu_record;
  ValueOut panel, pivots;
  Moves moves;
  uvec3 panelSteps, pivotsSteps;
  uint matrices, height, width;
};

shared uint bids[BLOCK];
// Steps take turns with two copies, so that one may be written while the other is still read.
shared Quad pivotRows[2][STRIP / 4];
shared int pivotPlace;

Value own[ROWS][STRIP], pivotRow[STRIP];
int places[ROWS]; // -1 past the last row
uint turn = 0u;

#define THREAD gl_LocalInvocationID.x
#define EACH_ROW [[unroll]] for (uint row = 0u; row < ROWS; row++)
#define EACH_COLUMN [[unroll]] for (uint column = 0u; column < STRIP; column++)

// Where this invocation's first row meets a column.
ValueOut columnAt(uint column) {
  uint64_t index = indexOf(panelSteps, groupNumber(), 0u, column) + THREAD;
  return ValueOut(uint64_t(panel) + index * VALUE_BYTES);
}

void loadColumn(uint column, out Value values[ROWS]) {
  ValueOut start = columnAt(column);
  EACH_ROW values[row] = places[row] >= 0 ? start.at[row * THREADS] : Value(0);
}

// One invocation has the row at this place. The first test lets most subgroups pass by quickly.
void sharePivotRow(int place) {
  turn ^= 1u;
  bool hasRow = false;
  EACH_ROW hasRow = hasRow || places[row] == place;
  if (hasRow) {
    EACH_ROW if (places[row] == place) WRITE_LINE(pivotRows[turn], own[row])
  }
  barrier();
  READ_LINE(pivotRows[turn], pivotRow)
}

// Each step loads the factors of the next, to hide that wait.
void repeatSteps(int count) {
  Value factors[ROWS], next[ROWS];
  loadColumn(0u, next);
  [[dont_unroll]] for (int step = 0; step < count; step++) {
    EACH_ROW factors[row] = places[row] > step ? next[row] : Value(0);
    loadColumn(step + 1, next);
    sharePivotRow(step);
    EACH_ROW EACH_COLUMN own[row][column] = fma(-factors[row], pivotRow[column], own[row][column]);
  }
}

// Gives the place of the row with the pivot to the invocation that has it, and -2 to the others.
int findPivot(int step) {
  uint bid = 0u;
  int place = -2;
  EACH_ROW {
    uint offer = bidOf(own[row][0], THREAD);
    if (places[row] >= step && offer > bid) bid = offer, place = places[row];
  }
#if REDUCES_SUBGROUPS
  bid = subgroupMax(bid) == bid ? bid : 0u;
#endif
  if (bid != 0u) atomicMax(bids[step], bid);
  barrier();
  return bids[step] == bid ? place : -2;
}

// The strip's first column is finished and stored, and the others move down by one, so that every
// step is the same code.
void takeStep(int step) {
  int found = findPivot(step);
  if (found >= 0) pivotPlace = found;
  sharePivotRow(found);
  int place = pivotPlace;
  Value pivot = pivotRow[0];
  Divisor divisor = divisorOfPivot(pivot);
  ValueOut start = columnAt(step);
  EACH_ROW {
    places[row] = places[row] == place ? step : places[row] == step ? place : places[row];
    Value factor = places[row] > step ? divide(own[row][0], divisor) : Value(0);
    if (places[row] >= 0) start.at[row * THREADS] = places[row] > step ? factor : own[row][0];
    [[unroll]] for (uint column = 1u; column < STRIP; column++) {
      own[row][column - 1u] = fma(-factor, pivotRow[column], own[row][column]);
    }
  }
  if (found < 0) return;
  if (uint64_t(pivots) != 0ul) {
    pivot = place == step ? pivot : -pivot;
    storeValue(pivots, indexOf(pivotsSteps, groupNumber(), step, 0u), pivot);
  } else if (pivot == 0.0) {
    reportMatrix(gpu_record, FAULT_OF_PIVOT, groupNumber(), matrices);
  }
}

void main() {
  if (groupNumber() >= matrices) return;
  if (THREAD < BLOCK) bids[THREAD] = 0u;
  barrier();
  EACH_ROW places[row] = row * THREADS + THREAD < height ? int(row * THREADS + THREAD) : -1;
  [[dont_unroll]] for (int first = 0; first < width; first += STRIP) {
    EACH_COLUMN {
      Value values[ROWS];
      loadColumn(min(first + column, width - 1u), values);
      EACH_ROW own[row][column] = values[row];
    }
    if (first > 0) repeatSteps(first);
    [[dont_unroll]] for (int step = first; step < min(first + STRIP, width); step++) takeStep(step);
  }
  Moves list = movesOf(moves, groupNumber());
  EACH_ROW if (uint(places[row]) < width) list.sources[places[row]] = row * THREADS + THREAD;
  if (THREAD < width) list.targets[THREAD] = places[0];
}
