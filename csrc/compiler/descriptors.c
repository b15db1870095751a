#include "compiler/descriptors.h"

#include "compiler/rewrite.h"

#define EMIT(opcode, type, ...) \
  rewrite_emit(rewrite, &rewrite->code, opcode, type, WORDS(__VA_ARGS__))

// The id of the array's length, if the instruction picks a descriptor that may not be there.
static uint32_t length_to_check(const Module *module, const uint32_t *chain) {
  SpvOp opcode = instruction_opcode(chain);
  if ((opcode != SpvOpAccessChain && opcode != SpvOpInBoundsAccessChain) ||
      instruction_length(chain) < 5) {
    return 0;
  }
  const uint32_t *pointer = module_type_of(module, chain[3]);
  const uint32_t *array = module_words_of(module, pointer[3]);
  // An array of images may also be a function's parameter.
  bool is_block =
      (pointer[2] == SpvStorageClassUniform || pointer[2] == SpvStorageClassStorageBuffer) &&
      instruction_opcode(module_words_of(module, chain[3])) == SpvOpVariable;
  if (instruction_opcode(array) != SpvOpTypeArray ||
      (!is_block && pointer[2] != SpvStorageClassUniformConstant)) {
    return 0;
  }
  const uint32_t *index = module_words_of(module, chain[4]);
  const uint32_t *length = module_words_of(module, array[3]);
  bool fits = instruction_opcode(index) == SpvOpConstant &&
              instruction_opcode(length) == SpvOpConstant && index[3] < length[3];
  return fits ? 0 : array[3];
}

static void confine_indices(Rewrite *rewrite, Bytes *spirv) {
  const Module *module = &rewrite->module;
  uint32_t bool_type = rewrite_type(rewrite, SpvOpTypeBool, NULL, 0);
  uint32_t word_type = rewrite_type(rewrite, SpvOpTypeInt, WORDS(32, 0));
  uint32_t zero = rewrite_constant(rewrite, word_type, 0);
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    if (instruction_opcode(at) == SpvOpDecorate && at[2] == SpvDecorationNonUniform) {
      module->definitions[at[1]].is_nonuniform = true;
    }
  }
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    uint32_t length = length_to_check(module, at);
    if (length) {
      uint32_t index = rewrite_to_word(rewrite, word_type, at[4]);
      length = rewrite_to_word(rewrite, word_type, length);
      index =
          EMIT(SpvOpSelect, word_type, EMIT(SpvOpULessThan, bool_type, index, length), index, zero);
      if (module->definitions[at[4]].is_nonuniform) {
        instruction_append(&rewrite->decorations, SpvOpDecorate,
                           WORDS(index, SpvDecorationNonUniform));
      }
      ((uint32_t *)spirv->data)[at + 4 - module->words] = index;
    }
    words_append(&rewrite->code, at, instruction_length(at));
  }
}

static bool has_index_to_check(const Module *module) {
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    if (length_to_check(module, at)) {
      return true;
    }
  }
  return false;
}

Status descriptors_confine(Bytes *spirv, const char *entrypoint) {
  Rewrite rewrite;
  Status status = rewrite_open(&rewrite, spirv, entrypoint, false);
  if (status == OK && has_index_to_check(&rewrite.module)) {
    confine_indices(&rewrite, spirv);
    status = rewrite_finish(&rewrite, NULL, NULL, spirv);
  }
  rewrite_close(&rewrite);
  return status;
}
