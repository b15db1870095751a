// Builds a changed copy of a module. Passes see each instruction in turn, and add new ones to the
// sections below, which are merged into their places at the end.
#ifndef GPU_COMPILER_REWRITE_H
#define GPU_COMPILER_REWRITE_H

#include "compiler/module.h"

typedef struct Rewrite {
  Module module; // the original, which has no definitions for the new ids
  uint32_t bound;
  Bytes capabilities, modes, decorations, declarations;
  Bytes interface; // the ids of new global variables
  Bytes code;      // the functions, up to the instruction at hand
} Rewrite;

// A list of words, and then its length.
#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / 4

void instruction_append(Bytes *section, SpvOp opcode, const uint32_t *operands, size_t count);
// Appends an instruction that has a type and a result, and gives the result's id.
uint32_t rewrite_emit(Rewrite *rewrite, Bytes *section, SpvOp opcode, uint32_t type,
                      const uint32_t *operands, size_t count);
// Finds a type, or declares it. SPIR-V forbids declaring a scalar or a vector twice.
uint32_t rewrite_type(Rewrite *rewrite, SpvOp opcode, const uint32_t *operands, size_t count);

// Writes the module with the new sections, less the instructions before the first function that
// `drops` names.
Status rewrite_finish(const Rewrite *rewrite, bool (*drops)(const uint32_t *words), Bytes *spirv);
void rewrite_close(Rewrite *rewrite);

#endif
