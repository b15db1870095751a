#include "compiler/loops.h"

// No sum of two of these overflows.
enum { GREATEST = (1 << 30) - 1 };

enum { START, ENTER, HEADER, MERGE, DESCEND, TEST, LOAD, COMPARE, BRANCH, OPENING_COUNT };
static const SpvOp OPENING[] = {SpvOpStore,     SpvOpBranch,    SpvOpLabel,
                                SpvOpLoopMerge, SpvOpBranch,    SpvOpLabel,
                                SpvOpLoad,      SpvOpSLessThan, SpvOpBranchConditional};

enum { CONTINUE, RELOAD, ADD, STORE, REPEAT, CLOSING_COUNT };
static const SpvOp CLOSING[] = {SpvOpLabel, SpvOpLoad, SpvOpIAdd, SpvOpStore, SpvOpBranch};

// A module ends with OpFunctionEnd, which no pattern has. Small numbers compare alike as unsigned.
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
  const uint32_t *words = module->definitions[id].words;
  const uint32_t *type = module->definitions[module->definitions[id].type].words;
  return instruction_opcode(words) == SpvOpConstant && type[2] == 32 && words[3] <= GREATEST;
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

static bool is_only_loaded(uint32_t counter, const uint32_t *at, const uint32_t *end) {
  for (; at < end; at += instruction_length(at)) {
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
  for (const uint32_t *at = opening[BRANCH]; at < end; at += instruction_length(at)) {
    if (instruction_opcode(at) == SpvOpLoad && at[3] == counter) {
      module->definitions[at[2]].below = module->definitions[opening[COMPARE][4]].words[3];
    }
  }
}

void loops_bound_counters(Module *module) {
  const uint32_t *end = module->words + module->count;
  for (const uint32_t *at = module->words + HEADER_WORDS; at < end; at += instruction_length(at)) {
    const uint32_t *opening[OPENING_COUNT];
    if (match(at, OPENING, OPENING_COUNT, opening)) {
      bound_counter(module, opening);
    }
  }
}
