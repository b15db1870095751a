// Gives a shader an address of the runtime's in its push constants. An entry point can have only
// one block of those, so its variable is declared again, with a type that has one more member.
#ifndef GPU_COMPILER_PUSH_H
#define GPU_COMPILER_PUSH_H

#include "compiler/rewrite.h"

typedef struct Push {
  Rewrite *rewrite;
  uint32_t word_type, wide_type; // unsigned, of 32 and 64 bits. The caller sets these three.
  uint32_t variable;
  uint32_t block;               // its new type, or 0 if it keeps its own
  uint32_t member, member_type; // of the address
  uint32_t member_pointer;
  uint32_t offset;
} Push;

// With `is_first`, the block starts with that address already.
void push_open(Push *push, bool is_first);
// Emits the code that loads it, as a 64-bit integer.
uint32_t push_load_address(const Push *push);
// Whether an instruction is the variable's old declaration.
bool push_replaces(const Push *push, const uint32_t *words);
// Appends an instruction of a function to the code, fitted to the new type.
void push_copy_instruction(const Push *push, const uint32_t *words);

#endif
