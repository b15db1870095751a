#include "compiler/push.h"

#include "base/arithmetic.h"

enum { VERSION_1_4 = 0x10400, TOO_FAR = 1 << 20 };

// Gives the operand of a decoration of a type, or with `member` of one of its members; else 0.
static uint64_t decoration_of(const Module *module, uint32_t type, const uint32_t *member,
                              SpvDecoration decoration) {
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    if (instruction_opcode(at) == (member ? SpvOpMemberDecorate : SpvOpDecorate) && at[1] == type &&
        (member ? at[2] == *member && at[3] == decoration : at[2] == decoration)) {
      return at[instruction_length(at) - 1];
    }
  }
  return 0;
}

// The bytes that a type takes in a block, with any padding after it. `owner` and `member` say whose
// member it is, since that has a matrix's layout.
// NOLINTNEXTLINE(misc-no-recursion): module_open bounds how deep types nest
static uint64_t size_of(const Module *module, uint32_t type, uint32_t owner, uint32_t member) {
  const uint32_t *words = module_words_of(module, type);
  switch (instruction_opcode(words)) {
  case SpvOpTypeInt:
  case SpvOpTypeFloat:
    return words[2] / 8;
  case SpvOpTypeVector:
    return words[3] * size_of(module, words[2], 0, 0);
  case SpvOpTypeMatrix:
    return decoration_of(module, owner, &member, SpvDecorationMatrixStride) *
           (decoration_of(module, owner, &member, SpvDecorationRowMajor)
                ? module_words_of(module, words[2])[3]
                : words[3]);
  case SpvOpTypeArray: {
    const uint32_t *length = module_words_of(module, words[3]);
    SpvOp opcode = instruction_opcode(length);
    return decoration_of(module, type, NULL, SpvDecorationArrayStride) *
           (opcode == SpvOpConstant || opcode == SpvOpSpecConstant ? least(length[3], TOO_FAR) : 1);
  }
  case SpvOpTypeStruct: {
    uint64_t start = 0;
    uint32_t last = 0;
    for (uint32_t place = 0; place + 2 < instruction_length(words); place++) {
      uint64_t offset = decoration_of(module, type, &place, SpvDecorationOffset);
      last = offset >= start ? place : last;
      start = greatest(start, offset);
    }
    bool is_empty = instruction_length(words) == 2;
    return is_empty ? 0 : align_up(start + size_of(module, words[2 + last], type, last), 16);
  }
  default:
    return sizeof(uint64_t);
  }
}

// The type of the variable's block.
static const uint32_t *old_block(const Push *push) {
  const Module *module = &push->rewrite->module;
  return module_words_of(module, module_type_of(module, push->variable)[3]);
}

static void copy_member_decorations(const Push *push, uint32_t old) {
  Rewrite *rewrite = push->rewrite;
  FOR_INSTRUCTIONS (at, rewrite->module.words + HEADER_WORDS, rewrite->module.functions) {
    if (instruction_opcode(at) == SpvOpMemberDecorate && at[1] == old) {
      words_append(&rewrite->decorations, WORDS(at[0], push->block));
      words_append(&rewrite->decorations, at + 2, instruction_length(at) - 2);
    }
  }
}

static void extend_block(Push *push) {
  Rewrite *rewrite = push->rewrite;
  const uint32_t *old = push->variable ? old_block(push) : NULL;
  push->block = rewrite->bound++;
  push->member_type = push->wide_type;
  Bytes *declarations = &rewrite->declarations;
  if (old) {
    push->member = instruction_length(old) - 2;
    push->offset = (uint32_t)least(size_of(&rewrite->module, old[1], 0, 0), TOO_FAR);
    copy_member_decorations(push, old[1]);
  } else {
    push->variable = rewrite->bound++;
    bool is_listed = rewrite->module.words[1] >= VERSION_1_4;
    words_append(&rewrite->interface, &push->variable, is_listed);
  }
  words_append(declarations, WORDS(first_word(SpvOpTypeStruct, 3 + push->member), push->block));
  words_append(declarations, old ? old + 2 : &push->member, push->member);
  words_append(declarations, WORDS(push->wide_type));
  instruction_append(&rewrite->decorations, SpvOpDecorate, WORDS(push->block, SpvDecorationBlock));
  instruction_append(&rewrite->decorations, SpvOpMemberDecorate,
                     WORDS(push->block, push->member, SpvDecorationOffset, push->offset));
  uint32_t pointer =
      rewrite_type(rewrite, SpvOpTypePointer, WORDS(SpvStorageClassPushConstant, push->block));
  instruction_append(declarations, SpvOpVariable,
                     WORDS(pointer, push->variable, SpvStorageClassPushConstant));
}

void push_open(Push *push, bool is_first) {
  const Module *module = &push->rewrite->module;
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    if (instruction_opcode(at) == SpvOpVariable && at[3] == SpvStorageClassPushConstant &&
        (module->definitions[at[2]].used || (module->entry_count == 1 && !push->variable))) {
      push->variable = at[2];
    }
  }
  if (is_first) {
    push->member_type = old_block(push)[2];
  } else {
    extend_block(push);
  }
  push->member_pointer = rewrite_type(push->rewrite, SpvOpTypePointer,
                                      WORDS(SpvStorageClassPushConstant, push->member_type));
}

uint32_t push_load_address(const Push *push) {
  Rewrite *rewrite = push->rewrite;
  Bytes *code = &rewrite->code;
  uint32_t member = rewrite_constant(rewrite, push->word_type, push->member);
  uint32_t pointer = rewrite_emit(rewrite, code, SpvOpAccessChain, push->member_pointer,
                                  WORDS(push->variable, member));
  uint32_t address = rewrite_emit(rewrite, code, SpvOpLoad, push->member_type, WORDS(pointer));
  return push->block
             ? address
             : rewrite_emit(rewrite, code, SpvOpConvertPtrToU, push->wide_type, WORDS(address));
}

bool push_replaces(const Push *push, const uint32_t *words) {
  return push->block && instruction_opcode(words) == SpvOpVariable && words[2] == push->variable;
}

// An access chain needs no change. A load of the whole block must still give the old type.
void push_copy_instruction(const Push *push, const uint32_t *words) {
  Rewrite *rewrite = push->rewrite;
  Bytes *code = &rewrite->code;
  if (!push->block || instruction_opcode(words) != SpvOpLoad || words[3] != push->variable) {
    words_append(code, words, instruction_length(words));
    return;
  }
  uint32_t whole = rewrite_emit(rewrite, code, SpvOpLoad, push->block, WORDS(push->variable));
  for (uint32_t member = 0; member < push->member; member++) {
    rewrite_emit(rewrite, code, SpvOpCompositeExtract, old_block(push)[2 + member],
                 WORDS(whole, member));
  }
  words_append(code,
               WORDS(first_word(SpvOpCompositeConstruct, 3 + push->member), words[1], words[2]));
  for (uint32_t member = 0; member < push->member; member++) {
    words_append(code, WORDS(whole + 1 + member));
  }
}
