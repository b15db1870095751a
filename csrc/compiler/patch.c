#include "compiler/patch.h"

#include "compiler/facts.h"
#include "compiler/guard.h"
#include "compiler/lines.h"
#include "compiler/print.h"
#include "compiler/zeroing.h"

#include <stdlib.h>

static bool opens_function(SpvOp opcode) {
  return opcode == SpvOpFunction || opcode == SpvOpFunctionParameter || opcode == SpvOpVariable;
}

// Passes change `copy`, which holds the instruction at hand, and drop it by clearing its first
// word. Only a body has a `guard`.
static Status patch_functions(Rewrite *rewrite, FloatRules rules, Guard *guard, Bytes *copy) {
  const Module *module = &rewrite->module;
  Floats floats = floats_open(rewrite, rules);
  const uint32_t *unstarted = NULL; // a function, until its first label and variables have passed
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    SpvOp opcode = instruction_opcode(at);
    unstarted = opcode == SpvOpFunction ? at : unstarted;
    if (unstarted && !opens_function(opcode) && opcode != SpvOpLabel) {
      floats_start_function(&floats);
      if (guard) {
        zeroing_start_function(rewrite, unstarted);
      }
      unstarted = NULL;
    }
    copy->size = 0;
    bytes_append(copy, at, instruction_length(at) * sizeof *at);
    TRY(bytes_status(copy));
    uint32_t *words = (uint32_t *)copy->data;
    floats_instruction(&floats, words);
    if (guard) {
      guard_instruction(guard, at, words);
      zeroing_instruction(rewrite, at, words);
    }
    bytes_append(&rewrite->code, words, instruction_length(words) * sizeof *words);
  }
  return OK;
}

static Status patch_body(Rewrite *rewrite, FloatRules rules, const uint32_t *places, Bytes *facts,
                         Bytes *copy) {
  Guard guard;
  Status status = guard_open(&guard, rewrite, places);
  status = status == OK ? patch_functions(rewrite, rules, &guard, copy) : status;
  facts_describe(&rewrite->module, guard.needed, facts);
  guard_close(&guard);
  return status;
}

static bool is_dropped(const void *user, const uint32_t *words) {
  (void)user;
  return floats_is_request(words);
}

static Status patch(Bytes *spirv, FloatRules rules, const uint32_t *places, Bytes *facts) {
  Rewrite rewrite;
  Bytes copy = {0};
  Status status = rewrite_open(&rewrite, spirv, NULL, facts != NULL);
  if (status == OK) {
    status = facts ? patch_body(&rewrite, rules, places, facts, &copy)
                   : patch_functions(&rewrite, rules, NULL, &copy);
  }
  status = status == OK ? rewrite_finish(&rewrite, is_dropped, NULL, spirv) : status;
  rewrite_close(&rewrite);
  bytes_free(&copy);
  return status;
}

Status patch_module(Bytes *spirv, FloatRules rules, Bytes *facts) {
  uint32_t *places = NULL;
  Status status = facts ? lines_extract(spirv, &places) : OK;
  status = status == OK ? patch(spirv, rules, places, facts) : status;
  if (status == OK && facts && print_is_used(spirv)) {
    status = print_lower(spirv, NULL, places, facts);
  }
  free(places);
  return status;
}
