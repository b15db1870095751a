#include "compiler/ranges.h"

#include "base/arithmetic.h"
#include "compiler/loops.h"

// The most that any 32 bits can be. Such an integer may be negative.
#define ANY ((uint64_t)UINT32_MAX)

static bool is_word(const Module *module, uint32_t id) {
  const uint32_t *type = module_type_of(module, id);
  return type && instruction_opcode(type) == SpvOpTypeInt && type[2] == 32;
}

// Gives 0 for what is not a constant.
static uint32_t constant_of(const Module *module, uint32_t id) {
  const uint32_t *words = module_words_of(module, id);
  return instruction_opcode(words) == SpvOpConstant && is_word(module, id) ? words[3] : 0;
}

static uint64_t most_of(const Module *module, uint32_t id) {
  uint32_t below = module->definitions[id].below;
  return below > 0 ? below - 1 : ANY;
}

static void set_most(Module *module, uint32_t id, uint64_t most) {
  if (most <= GREATEST && most < most_of(module, id)) {
    module->definitions[id].below = (uint32_t)most + 1;
  }
}

static uint64_t most_of_operation(const Module *module, const uint32_t *words) {
  uint64_t left = most_of(module, words[3]);
  uint64_t right = most_of(module, words[4]);
  uint32_t constant = constant_of(module, words[4]);
  bool divides = constant > 0 && constant <= GREATEST;
  bool shifts = constant > 0 && constant < 32;
  switch (instruction_opcode(words)) {
  case SpvOpIAdd:
    return left + right;
  case SpvOpIMul:
    return left * right;
  case SpvOpBitwiseAnd:
    return least(left, right);
  case SpvOpUMod:
    return divides ? constant - 1 : ANY;
  case SpvOpSMod:
    return divides && left != ANY ? constant - 1 : ANY;
  case SpvOpUDiv:
  case SpvOpSDiv:
    return divides && left != ANY ? left / constant : ANY;
  case SpvOpShiftRightLogical:
    return shifts ? left >> constant : ANY;
  case SpvOpShiftRightArithmetic:
    return shifts && left != ANY ? left >> constant : ANY;
  default:
    return ANY;
  }
}

// A variable's `below` bounds all that is loaded from it.
static void bound_declarations(Module *module) {
  uint64_t threads = 0;
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    SpvOp opcode = instruction_opcode(at);
    if (opcode == SpvOpExecutionMode && at[2] == SpvExecutionModeLocalSize) {
      threads = (uint64_t)at[3] * at[4] * at[5];
    } else if (opcode == SpvOpDecorate && at[2] == SpvDecorationBuiltIn &&
               (at[3] == SpvBuiltInLocalInvocationIndex || at[3] == SpvBuiltInLocalInvocationId)) {
      set_most(module, at[1], threads - 1);
    } else if (opcode == SpvOpConstant && is_word(module, at[2])) {
      set_most(module, at[2], at[3]);
    }
  }
}

// A literal that happens to equal an id counts too, which only costs a check.
static void count_mentions(Module *module) {
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    bool counts = instruction_opcode(at) != SpvOpLoad && instruction_opcode(at) != SpvOpVariable;
    for (uint32_t place = 1; counts && place < instruction_length(at); place++) {
      if (at[place] < module->bound) {
        module->definitions[at[place]].mentions++;
      }
    }
  }
}

// Such a variable holds that value, or the zero that it started with.
static bool is_only_store(const Module *module, const uint32_t *store) {
  const Definition *variable = &module->definitions[store[1]];
  return instruction_opcode(variable->words) == SpvOpVariable &&
         instruction_length(variable->words) == 4 &&
         variable->words[3] == SpvStorageClassFunction && variable->mentions == 1 &&
         variable->first_use == store;
}

void ranges_find(Module *module) {
  bound_declarations(module);
  count_mentions(module);
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    SpvOp opcode = instruction_opcode(at);
    bool is_binary = (opcode >= SpvOpIAdd && opcode <= SpvOpSMod) ||
                     (opcode >= SpvOpShiftRightLogical && opcode <= SpvOpBitwiseAnd);
    if (opcode == SpvOpStore && is_only_store(module, at)) {
      set_most(module, at[1], most_of(module, at[2]));
    } else if ((opcode == SpvOpLoad || opcode == SpvOpBitcast) && is_word(module, at[2])) {
      set_most(module, at[2], most_of(module, module_origin_of(module, at[3])));
    } else if (is_binary && is_word(module, at[2])) {
      set_most(module, at[2], most_of_operation(module, at));
    }
  }
}
