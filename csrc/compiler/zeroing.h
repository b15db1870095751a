// Makes every variable of a body start as zero, where GLSL leaves it undefined. A variable that is
// declared in a loop needs the help of declarations.h, since SPIR-V does not say where that was.
#ifndef GPU_COMPILER_ZEROING_H
#define GPU_COMPILER_ZEROING_H

#include "compiler/rewrite.h"

// Emits the stores that start a function. They go after its variables.
void zeroing_start_function(Rewrite *rewrite, const uint32_t *function);
// Changes a copy of an instruction, or emits stores before it.
void zeroing_instruction(Rewrite *rewrite, const uint32_t *original, uint32_t *words);

#endif
