#include "compiler/loops.h"

#include "compiler/facts.h"

// The instructions that glslang writes at the start of such a loop, and after its body.
enum { START, ENTER, HEADER, MERGE, DESCEND, TEST, LOAD, OPENING_COUNT };
static const SpvOp OPENING[] = {SpvOpStore,  SpvOpBranch, SpvOpLabel, SpvOpLoopMerge,
                                SpvOpBranch, SpvOpLabel,  SpvOpLoad};

enum { CONTINUE, RELOAD, ADD, STORE, CLOSING_COUNT };
static const SpvOp CLOSING[] = {SpvOpLabel, SpvOpLoad, SpvOpIAdd, SpvOpStore};

// glslang puts a loop's body, and nothing else, between its test and the block that continues it.
typedef struct Loop {
  uint32_t variable, merge;
  const uint32_t *body, *end;
  Cut cut;
} Loop;

// No pattern has OpFunctionEnd, so a match stops before the module ends.
static bool match(const uint32_t *at, const SpvOp *pattern, size_t count, const uint32_t **found) {
  for (size_t place = 0; place < count; place++, at += instruction_length(at)) {
    if (instruction_opcode(at) != pattern[place]) {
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

static const uint32_t *end_of_block(const uint32_t *at) {
  while (instruction_opcode(at) < SpvOpLoopMerge || instruction_opcode(at) > SpvOpUnreachable) {
    at += instruction_length(at);
  }
  return at;
}

static bool counts_up(const Module *module, const Loop *loop) {
  const uint32_t *closing[CLOSING_COUNT];
  if (!match(loop->end, CLOSING, CLOSING_COUNT, closing)) {
    return false;
  }
  const uint32_t *repeat = closing[STORE] + instruction_length(closing[STORE]);
  return closing[RELOAD][3] == loop->variable && closing[ADD][3] == closing[RELOAD][2] &&
         closing[STORE][1] == loop->variable && closing[STORE][2] == closing[ADD][2] &&
         is_small_constant(module, closing[ADD][4]) && instruction_opcode(repeat) == SpvOpBranch &&
         module_words_of(module, repeat[1]) < loop->body;
}

static bool is_only_loaded(uint32_t variable, const uint32_t *first, const uint32_t *end) {
  FOR_INSTRUCTIONS (at, first, end) {
    for (uint32_t place = 1; place < instruction_length(at); place++) {
      if (at[place] == variable && instruction_opcode(at) != SpvOpLoad) {
        return false;
      }
    }
  }
  return true;
}

// An `int` that is compared with a `uint` is cast first.
static bool read_test(const Module *module, const uint32_t *compare, Cut *cut) {
  SpvOp opcode = instruction_opcode(compare);
  cut->compare = compare;
  cut->is_signed = opcode == SpvOpSLessThan || opcode == SpvOpSLessThanEqual;
  cut->is_inclusive = opcode == SpvOpULessThanEqual || opcode == SpvOpSLessThanEqual;
  if (!cut->is_signed && !cut->is_inclusive && opcode != SpvOpULessThan) {
    return false;
  }
  const uint32_t *left = module_words_of(module, compare[3]);
  const uint32_t *type = module_type_of(module, cut->counter);
  return (instruction_opcode(left) == SpvOpBitcast ? left[3] : compare[3]) == cut->counter &&
         instruction_opcode(type) == SpvOpTypeInt && type[2] == 32;
}

// An unsigned test bounds the counter however it moves. A signed one needs it not to fall.
static bool read_loop(const Module *module, const uint32_t *at, Loop *loop) {
  const uint32_t *opening[OPENING_COUNT];
  if (!match(at, OPENING, OPENING_COUNT, opening)) {
    return false;
  }
  const uint32_t *branch = end_of_block(opening[LOAD]);
  const uint32_t *variable = module_words_of(module, opening[START][1]);
  *loop = (Loop){.variable = opening[START][1],
                 .merge = opening[MERGE][1],
                 .body = branch + instruction_length(branch),
                 .end = module_words_of(module, opening[MERGE][2]),
                 .cut = {.start = opening[START][2],
                         .counter = opening[LOAD][2],
                         .header = opening[HEADER][1]}};
  return instruction_opcode(variable) == SpvOpVariable && variable[3] == SpvStorageClassFunction &&
         opening[LOAD][3] == loop->variable &&
         instruction_opcode(branch) == SpvOpBranchConditional && branch[3] == loop->merge &&
         read_test(module, module_words_of(module, branch[1]), &loop->cut) &&
         is_only_loaded(loop->variable, opening[LOAD], loop->end) &&
         (!loop->cut.is_signed || counts_up(module, loop));
}

const uint32_t *chain_step(const Module *module, const uint32_t *chain, uint32_t place) {
  const uint32_t *type = module_words_of(module, module_type_of(module, chain[3])[3]);
  for (uint32_t before = 4; before < place; before++) {
    bool is_struct = instruction_opcode(type) == SpvOpTypeStruct;
    uint32_t member = is_struct ? module_words_of(module, chain[before])[3] : 0;
    type = module_words_of(module, type[2 + member]);
  }
  return type;
}

uint32_t composite_length(const Module *module, const uint32_t *type) {
  SpvOp opcode = instruction_opcode(type);
  if (opcode == SpvOpTypeArray) {
    return is_small_constant(module, type[3]) ? module_words_of(module, type[3])[3] : 0;
  }
  return opcode == SpvOpTypeVector || opcode == SpvOpTypeMatrix ? type[3] : 0;
}

static bool loads_counter(const Loop *loop, const uint32_t *words) {
  return instruction_opcode(words) == SpvOpLoad && words[3] == loop->variable &&
         words >= loop->body;
}

// Finds the shortest array that the counter indexes before the body's first branch.
static void find_shortest(const Module *module, Loop *loop) {
  const uint32_t *first = loop->body + instruction_length(loop->body);
  const uint32_t *end = end_of_block(first);
  FOR_INSTRUCTIONS (at, first, end) {
    uint32_t count = instruction_opcode(at) == SpvOpAccessChain ? instruction_length(at) : 0;
    for (uint32_t place = 4; place < count; place++) {
      uint32_t length = composite_length(module, chain_step(module, at, place));
      if (length > 0 && loads_counter(loop, module_words_of(module, at[place])) &&
          (loop->cut.length == 0 || length < loop->cut.length)) {
        loop->cut.length = length;
        loop->cut.access = at[2];
      }
    }
  }
}

// If some invocations left such a loop early, the others would wait for them.
static bool may_have_barrier(const Module *module, const Loop *loop) {
  FOR_INSTRUCTIONS (at, loop->cut.compare, module_words_of(module, loop->merge)) {
    if (instruction_opcode(at) == SpvOpControlBarrier ||
        (instruction_opcode(at) == SpvOpFunctionCall && facts_is_users(module, at[3]))) {
      return true;
    }
  }
  return false;
}

static bool is_push_constant(const Module *module, uint32_t pointer) {
  return module_type_of(module, pointer)[2] == SpvStorageClassPushConstant;
}

// Whether an instruction of the loop's test has the same result at each turn, if its operands do.
static bool is_steady(const Module *module, const Loop *loop, const uint32_t *at) {
  for (uint32_t place = 3; place < instruction_length(at); place++) {
    if (at[place] == loop->cut.counter || at[place] == loop->cut.compare[3]) {
      return false;
    }
  }
  switch (instruction_opcode(at)) {
  case SpvOpAccessChain:
    return is_push_constant(module, at[3]) && instruction_length(at) == 5;
  case SpvOpLoad:
    return is_push_constant(module, at[3]) ||
           (module_type_of(module, at[3])[2] == SpvStorageClassFunction &&
            is_only_loaded(at[3], at, module_words_of(module, loop->merge)));
  case SpvOpBitcast:
  case SpvOpIAdd:
  case SpvOpISub:
  case SpvOpIMul:
  case SpvOpCompositeConstruct:
  case SpvOpCompositeExtract:
    return true;
  default:
    return false;
  }
}

// glslang computes the counter's side of a comparison first, and then the bound.
static const uint32_t *find_steady(const Module *module, const Loop *loop) {
  const uint32_t *left = module_words_of(module, loop->cut.compare[3]);
  const uint32_t *first = left + instruction_length(left);
  FOR_INSTRUCTIONS (at, first, loop->cut.compare) {
    if (!is_steady(module, loop, at)) {
      return NULL;
    }
  }
  return first;
}

static void add_cut(Module *module, Loop *loop, Bytes *cuts) {
  Cut *cut = &loop->cut;
  cut->steady = find_steady(module, loop);
  bytes_append(cuts, cut, sizeof *cut);
  uint32_t number = (uint32_t)(cuts->size / sizeof *cut);
  module->definitions[cut->header].cut = number;
  module->definitions[cut->compare[2]].cut = number;
  module->definitions[loop->merge].cut = number;
}

static void bound_counter(Module *module, Loop *loop, Bytes *cuts) {
  const Cut *cut = &loop->cut;
  uint32_t bound = cut->compare[4];
  uint32_t below = 0;
  if (is_small_constant(module, bound) &&
      (!cut->is_signed || is_small_constant(module, cut->start))) {
    below = module_words_of(module, bound)[3] + cut->is_inclusive;
  }
  find_shortest(module, loop);
  if (cuts && cut->length > 0 && (below == 0 || below > cut->length) &&
      !may_have_barrier(module, loop)) {
    below = cut->length;
    add_cut(module, loop, cuts);
  }
  FOR_INSTRUCTIONS (at, loop->body, loop->end) {
    if (loads_counter(loop, at)) {
      module->definitions[at[2]].below = below;
    }
  }
}

void loops_bound_counters(Module *module, Bytes *cuts) {
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    Loop loop;
    if (read_loop(module, at, &loop)) {
      bound_counter(module, &loop, cuts);
    }
  }
}
