#include "compiler/zeroing.h"

// Vulkan has no null constant for a buffer reference, or for a type that holds one.
// NOLINTNEXTLINE(misc-no-recursion): module_open bounds how deep types nest
static bool has_zero(const Module *module, uint32_t type) {
  const uint32_t *words = module_words_of(module, type);
  SpvOp opcode = instruction_opcode(words);
  if (opcode == SpvOpTypeStruct) {
    uint32_t place = 2;
    while (place < instruction_length(words) && has_zero(module, words[place])) {
      place++;
    }
    return place == instruction_length(words);
  }
  return opcode == SpvOpTypeArray ? has_zero(module, words[2])
                                  : opcode >= SpvOpTypeBool && opcode <= SpvOpTypeMatrix;
}

static uint32_t zero_of(Rewrite *rewrite, uint32_t type) {
  uint32_t *zero = &rewrite->module.definitions[type].zero;
  if (!*zero) {
    *zero = rewrite_emit(rewrite, &rewrite->declarations, SpvOpConstantNull, type, NULL, 0);
  }
  return *zero;
}

// Whether `id` is a variable of that storage with no initializer, and of a type that has a zero.
static bool lacks_value(const Module *module, uint32_t id, SpvStorageClass storage) {
  const uint32_t *words = module_words_of(module, id);
  return instruction_opcode(words) == SpvOpVariable && words[3] == storage &&
         instruction_length(words) == 4 && has_zero(module, module_type_of(module, id)[3]);
}

static void store_zero(Rewrite *rewrite, uint32_t variable) {
  uint32_t zero = zero_of(rewrite, module_type_of(&rewrite->module, variable)[3]);
  instruction_append(&rewrite->code, SpvOpStore, WORDS(variable, zero));
}

// The variable that an instruction is the marker of, or else 0.
static uint32_t marked_by(const Module *module, const uint32_t *words) {
  if (instruction_opcode(words) != SpvOpStore ||
      !module_name_starts(module, words[1], "gpu_zero")) {
    return 0;
  }
  const uint32_t *load = module_words_of(module, words[2]);
  return instruction_opcode(load) == SpvOpLoad ? module_origin_of(module, load[3]) : 0;
}

void zeroing_start_function(Rewrite *rewrite, const uint32_t *function) {
  const Module *module = &rewrite->module;
  if (function[2] == module->entry) {
    FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
      if (instruction_opcode(at) == SpvOpVariable && module->definitions[at[2]].used &&
          lacks_value(module, at[2], SpvStorageClassPrivate)) {
        store_zero(rewrite, at[2]);
      }
    }
  }
  bool jumps = false;
  const uint32_t *end = function;
  for (; instruction_opcode(end) != SpvOpFunctionEnd; end += instruction_length(end)) {
    jumps |= instruction_opcode(end) == SpvOpSwitch;
    module->definitions[marked_by(module, end)].marked = true;
  }
  // A variable that is marked or initialized needs nothing here, unless a switch jumps past that.
  FOR_INSTRUCTIONS (at, function, end) {
    if (instruction_opcode(at) != SpvOpVariable) {
      continue;
    }
    const Definition *variable = &module->definitions[at[2]];
    if (variable->first_use && lacks_value(module, at[2], SpvStorageClassFunction) &&
        (jumps || !(variable->marked || instruction_opcode(variable->first_use) == SpvOpStore))) {
      store_zero(rewrite, at[2]);
    }
  }
}

void zeroing_instruction(Rewrite *rewrite, const uint32_t *original, uint32_t *words) {
  const Module *module = &rewrite->module;
  switch (instruction_opcode(words)) {
  case SpvOpStore:
    if (marked_by(module, words) &&
        lacks_value(module, marked_by(module, words), SpvStorageClassFunction)) {
      store_zero(rewrite, marked_by(module, words));
    }
    break;
  case SpvOpUndef: // what a function gives if it ends without a `return`
    if (has_zero(module, words[1])) {
      uint32_t zero = zero_of(rewrite, words[1]);
      instruction_append(&rewrite->code, SpvOpCopyObject, WORDS(words[1], words[2], zero));
      words[0] = 0;
    }
    break;
  case SpvOpFunctionCall: // glslang passes an `out` argument in a variable that nothing has set
    for (uint32_t place = 4; place < instruction_length(words); place++) {
      if (module->definitions[words[place]].first_use == original &&
          lacks_value(module, words[place], SpvStorageClassFunction)) {
        store_zero(rewrite, words[place]);
      }
    }
    break;
  default:
    break;
  }
}
