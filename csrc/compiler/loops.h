// Finds the loops that glslang wrote for `for (int k = A; k < B; k += C)`, so that their counters
// need no check as indices. With one, NVIDIA's compiler neither unrolls nor merges loads.
//
// If A and B are constants, the counter's range is known. Otherwise, if each turn begins by
// indexing an array with the counter, the loop is *cut*: it ends at the array's length at the
// latest, and one check after it tells whether it would have gone on.
#ifndef GPU_COMPILER_LOOPS_H
#define GPU_COMPILER_LOOPS_H

#include "compiler/module.h"

// The most that a start, bound or step may be, so that adding two cannot overflow.
enum { GREATEST = (1 << 30) - 1 };

typedef struct Cut {
  const uint32_t *compare; // the counter with its bound, by < or <=
  bool is_signed, is_inclusive;
  uint32_t start, counter; // their values, before the loop and at its test
  uint32_t length;
  uint32_t access; // that has this length
  uint32_t header; // the label that each turn starts at
  // If the bound is the same at each turn, the first of the instructions that compute it, which
  // run up to `compare`. Else null.
  const uint32_t *steady;
  uint32_t limit; // the lesser of the bound and the length, once the guard has computed it
} Cut;

// Sets `below` for each load of a counter in its loop's body. If `cuts` is not null it gains the
// loops to cut, whose headers, comparisons and merge blocks get a `cut`.
void loops_bound_counters(Module *module, Bytes *cuts);

// The type that an access chain's index at `place` goes into.
const uint32_t *chain_step(const Module *module, const uint32_t *chain, uint32_t place);
// How many parts an array, vector or matrix has, or 0 if that is not a plain constant.
uint32_t composite_length(const Module *module, const uint32_t *type);

#endif
