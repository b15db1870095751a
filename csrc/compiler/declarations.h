// Finds the local variables of a body in its preprocessed GLSL, where no macro hides them.
#ifndef GPU_COMPILER_DECLARATIONS_H
#define GPU_COMPILER_DECLARATIONS_H

#include "compiler/bytes.h"

// Copies `text`, and marks where each local is declared that has no initializer, which SPIR-V does
// not tell. `float t[3];` becomes `float t[3], gpu_zero1 = t[0];`, and zeroing.h turns that store
// into one that zeroes all of `t`.
//
// Refuses a local of `gpu_body` that has one of the names in `parameters`, which has a space before
// and after each.
Status declarations_mark(const Bytes *text, const char *parameters, Bytes *marked);

#endif
