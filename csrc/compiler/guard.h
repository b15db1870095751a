// Checks each index into an array, vector or matrix that is not known to fit, by passing it through
// a function of the module's own:
//
//   uint gpu_within(const uint64_t index, const uint64_t length)
#ifndef GPU_COMPILER_GUARD_H
#define GPU_COMPILER_GUARD_H

#include "compiler/rewrite.h"

typedef struct Guard {
  Rewrite *rewrite;
  uint32_t function, result_type, wide_type; // 0 in a module without that function
  bool needed;                               // whether there was such an index
} Guard;

// The module is as glslang wrote it, with its names.
Guard guard_open(Rewrite *rewrite);
// Replaces the indices in a copy of an instruction.
void guard_instruction(Guard *guard, uint32_t *words);

#endif
