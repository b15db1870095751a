#include "compiler/guard.h"

#include "compiler/loops.h"

static uint32_t widen(const Guard *guard, uint32_t integer) {
  Rewrite *rewrite = guard->rewrite;
  const uint32_t *type = module_type_of(&rewrite->module, integer);
  bool is_wide = type[2] == 64;
  bool is_signed = type[3];
  SpvOp same_width = is_signed ? SpvOpBitcast : SpvOpCopyObject;
  SpvOp wider = is_signed ? SpvOpSConvert : SpvOpUConvert;
  return rewrite_emit(rewrite, &rewrite->code, is_wide ? same_width : wider, guard->wide_type,
                      WORDS(integer));
}

static bool always_fits(const Module *module, const uint32_t *composite, uint32_t index) {
  uint32_t length = composite[3];
  if (instruction_opcode(composite) == SpvOpTypeArray) {
    const uint32_t *constant = module_words_of(module, length);
    length = instruction_opcode(constant) == SpvOpConstant ? constant[3] : 0;
  }
  uint32_t below = module->definitions[index].below;
  return instruction_opcode(module_words_of(module, index)) == SpvOpConstant ||
         (below > 0 && below <= length);
}

// An array of no stated length lies behind a raw address, or in a block, and is left alone.
static void guard_index(Guard *guard, const uint32_t *composite, uint32_t *index) {
  Rewrite *rewrite = guard->rewrite;
  SpvOp kind = instruction_opcode(composite);
  if ((kind != SpvOpTypeArray && kind != SpvOpTypeVector && kind != SpvOpTypeMatrix) ||
      always_fits(&rewrite->module, composite, *index)) {
    return;
  }
  guard->needed = true;
  if (!guard->function) {
    return;
  }
  // An array's length is the id of a constant, and a vector's or a matrix's is a literal.
  uint32_t length = kind == SpvOpTypeArray
                        ? widen(guard, composite[3])
                        : rewrite_emit(rewrite, &rewrite->declarations, SpvOpConstant,
                                       guard->wide_type, WORDS(composite[3], 0));
  uint32_t wide = widen(guard, *index);
  *index = rewrite_emit(rewrite, &rewrite->code, SpvOpFunctionCall, guard->result_type,
                        WORDS(guard->function, wide, length));
}

void guard_instruction(Guard *guard, uint32_t *words) {
  const Module *module = &guard->rewrite->module;
  SpvOp opcode = instruction_opcode(words);
  if (opcode == SpvOpVectorExtractDynamic || opcode == SpvOpVectorInsertDynamic) {
    guard_index(guard, module_type_of(module, words[3]), &words[instruction_length(words) - 1]);
  } else if (opcode == SpvOpAccessChain) {
    const uint32_t *type = module_words_of(module, module_type_of(module, words[3])[3]);
    for (uint32_t place = 4; place < instruction_length(words); place++) {
      bool is_struct = instruction_opcode(type) == SpvOpTypeStruct;
      uint32_t member = is_struct ? module_words_of(module, words[place])[3] : 0;
      guard_index(guard, type, &words[place]);
      type = module_words_of(module, type[2 + member]);
    }
  }
}

Guard guard_open(Rewrite *rewrite) {
  Module *module = &rewrite->module;
  loops_bound_counters(module);
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    if (instruction_opcode(at) == SpvOpFunction &&
        module_name_starts(module, at[2], "gpu_within(")) {
      const uint32_t *signature = module_words_of(module, at[4]);
      return (Guard){rewrite, at[2], signature[2], signature[3], false};
    }
  }
  return (Guard){.rewrite = rewrite};
}
