#include "compiler/loops.h"

// The most that a start, bound or step may be, so that adding a step to the counter cannot
// overflow.
enum { GREATEST = (1 << 30) - 1 };

// The instructions that glslang writes before the body of such a loop, and after it.
enum { START, ENTER, HEADER, MERGE, DESCEND, TEST, LOAD, COMPARE, BRANCH, OPENING_COUNT };
static const SpvOp OPENING[] = {SpvOpStore,     SpvOpBranch,    SpvOpLabel,
                                SpvOpLoopMerge, SpvOpBranch,    SpvOpLabel,
                                SpvOpLoad,      SpvOpSLessThan, SpvOpBranchConditional};

enum { CONTINUE, RELOAD, ADD, STORE, REPEAT, CLOSING_COUNT };
static const SpvOp CLOSING[] = {SpvOpLabel, SpvOpLoad, SpvOpIAdd, SpvOpStore, SpvOpBranch};

// No pattern has OpFunctionEnd, so a match stops before the module ends. An unsigned comparison
// counts as a signed one, since they agree on numbers up to GREATEST.
static bool match(const uint32_t *at, const SpvOp *pattern, size_t count, const uint32_t **found) {
  for (size_t place = 0; place < count; place++, at += instruction_length(at)) {
    SpvOp opcode = instruction_opcode(at);
    if ((opcode == SpvOpULessThan ? SpvOpSLessThan : opcode) != pattern[place]) {
      return false;
    }
    found[place] = at;
  }
  return true;
}

static bool is_small_constant(const Module *module, uint32_t id) {
  const uint32_t *words = module_words_of(module, id);
  return instruction_opcode(words) == SpvOpConstant && module_type_of(module, id)[2] == 32 &&
         words[3] <= GREATEST;
}

static bool counts_up(const Module *module, const uint32_t **opening, const uint32_t **closing) {
  uint32_t counter = opening[START][1];
  const uint32_t *variable = module->definitions[counter].words;
  return instruction_opcode(variable) == SpvOpVariable && variable[3] == SpvStorageClassFunction &&
         opening[LOAD][3] == counter && opening[COMPARE][3] == opening[LOAD][2] &&
         opening[BRANCH][1] == opening[COMPARE][2] && opening[BRANCH][3] == opening[MERGE][1] &&
         closing[RELOAD][3] == counter && closing[ADD][3] == closing[RELOAD][2] &&
         closing[STORE][1] == counter && closing[STORE][2] == closing[ADD][2] &&
         closing[REPEAT][1] == opening[HEADER][1] && is_small_constant(module, opening[START][2]) &&
         is_small_constant(module, opening[COMPARE][4]) &&
         is_small_constant(module, closing[ADD][4]);
}

static bool is_only_loaded(uint32_t counter, const uint32_t *first, const uint32_t *end) {
  FOR_INSTRUCTIONS (at, first, end) {
    for (uint32_t place = 1; place < instruction_length(at); place++) {
      if (at[place] == counter && instruction_opcode(at) != SpvOpLoad) {
        return false;
      }
    }
  }
  return true;
}

// glslang puts a loop's body, and nothing else, between its test and the block that continues it.
static void bound_counter(Module *module, const uint32_t **opening) {
  uint32_t counter = opening[START][1];
  const uint32_t *end = module->definitions[opening[MERGE][2]].words;
  const uint32_t *closing[CLOSING_COUNT];
  if (!match(end, CLOSING, CLOSING_COUNT, closing) || !counts_up(module, opening, closing) ||
      !is_only_loaded(counter, opening[BRANCH], end)) {
    return;
  }
  FOR_INSTRUCTIONS (at, opening[BRANCH], end) {
    if (instruction_opcode(at) == SpvOpLoad && at[3] == counter) {
      module->definitions[at[2]].below = module->definitions[opening[COMPARE][4]].words[3];
    }
  }
}

void loops_bound_counters(Module *module) {
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    const uint32_t *opening[OPENING_COUNT];
    if (match(at, OPENING, OPENING_COUNT, opening)) {
      bound_counter(module, opening);
    }
  }
}
