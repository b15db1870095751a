// Checks each index into an array, vector or matrix that is not known to fit, by passing it through
// a function of shaders/runtime/within.glsl. Before that, and before any other call from the user's
// code to the library's, it sets `gpu_here` of shaders/fault.glsl to the call's place.
#ifndef GPU_COMPILER_GUARD_H
#define GPU_COMPILER_GUARD_H

#include "compiler/loops.h"
#include "compiler/rewrite.h"

typedef struct Guard {
  Rewrite *rewrite;
  const uint32_t *places; // by id, as lines.h gives them
  uint32_t within;        // the function, or 0 in a module without it
  uint32_t here;          // the variable, or 0 if nothing reads it
  uint32_t word_type;
  bool in_users;      // whether the function at hand is the user's
  bool needed;        // whether there was such an index
  Bytes cuts;         // see loops.h
  const Cut *entered; // the latest whose bound has moved before its loop
} Guard;

// The module is as glslang wrote it, with its names.
Status guard_open(Guard *guard, Rewrite *rewrite, const uint32_t *places);
// Replaces the indices in a copy of an instruction.
void guard_instruction(Guard *guard, const uint32_t *original, uint32_t *words);
void guard_close(Guard *guard);

#endif
