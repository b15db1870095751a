// A SPIR-V module that SPIRV-Tools has validated, indexed by id, with what one entry point uses.
#ifndef GPU_COMPILER_MODULE_H
#define GPU_COMPILER_MODULE_H

#include "compiler/bytes.h"

#include <spirv_cross_c.h>

enum { HEADER_WORDS = 5 };

typedef struct Definition {
  const uint32_t *words; // its instruction
  uint32_t type;
  uint32_t weight;    // how many parts it has, once all that it refers to is written out in place
  uint32_t depth;     // how deep those parts nest
  uint32_t origin;    // of an access chain, the pointer that it began from
  uint32_t alignment; // of a type, the most that an access through a pointer to it assumes
  uint32_t below;     // of an integer that is known not to be negative, what it is less than
  bool used;          // whether the entry point can reach it
  bool written;       // whether it stores through this pointer
  bool described;
} Definition;

// A float atomic that the entry point can reach.
typedef struct Atomic {
  SpvOp opcode;
  SpvStorageClass storage;
  uint32_t bits;
} Atomic;

typedef struct Module {
  const uint32_t *words;
  size_t count;
  struct spv_context_t *tools;
  Definition *definitions;
  uint32_t bound;
  uint32_t function_count;
  uint32_t entry_count;
  uint32_t entry; // its function
  const char *entry_name;
  bool reachable; // whether a walk stands in a function that the entry point can reach
  Bytes atomics;
} Module;

static inline SpvOp instruction_opcode(const uint32_t *words) {
  return (SpvOp)(words[0] & SpvOpCodeMask);
}

static inline uint32_t instruction_length(const uint32_t *words) {
  return words[0] >> SpvWordCountShift;
}

// With no `entrypoint`, takes "main" or else the only one. Close the module after a failure too.
Status module_open(Module *module, const Bytes *spirv, const char *entrypoint);
void module_close(Module *module);

void module_name_capability(const Module *module, uint32_t capability, Bytes *text);

#endif
