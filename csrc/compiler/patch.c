#include "compiler/patch.h"

#include "compiler/facts.h"
#include "compiler/guard.h"
#include "compiler/zeroing.h"

static bool opens_function(SpvOp opcode) {
  return opcode == SpvOpFunction || opcode == SpvOpFunctionParameter || opcode == SpvOpVariable;
}

// Passes change `copy`, which holds the instruction at hand, and drop it by clearing its first
// word.
static Status patch_functions(Rewrite *rewrite, FloatRules rules, Bytes *facts, Bytes *copy) {
  const Module *module = &rewrite->module;
  Floats floats = floats_open(rewrite, rules);
  Guard guard = facts ? guard_open(rewrite) : (Guard){0};
  const uint32_t *unstarted = NULL; // a function, until its first label and variables have passed
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    SpvOp opcode = instruction_opcode(at);
    unstarted = opcode == SpvOpFunction ? at : unstarted;
    if (unstarted && !opens_function(opcode) && opcode != SpvOpLabel) {
      floats_start_function(&floats);
      if (facts) {
        zeroing_start_function(rewrite, unstarted);
      }
      unstarted = NULL;
    }
    copy->size = 0;
    bytes_append(copy, at, instruction_length(at) * sizeof *at);
    TRY(bytes_status(copy));
    uint32_t *words = (uint32_t *)copy->data;
    floats_instruction(&floats, words);
    if (facts) {
      guard_instruction(&guard, words);
      zeroing_instruction(rewrite, at, words);
    }
    bytes_append(&rewrite->code, words, instruction_length(words) * sizeof *words);
  }
  if (facts) {
    facts_describe(module, guard.needed, facts);
  }
  return OK;
}

Status patch_module(Bytes *spirv, FloatRules rules, Bytes *facts) {
  Rewrite rewrite = {0};
  Bytes copy = {0};
  Bytes patched = {0};
  Status status = module_open(&rewrite.module, spirv, NULL, facts != NULL);
  rewrite.bound = rewrite.module.bound;
  status = status == OK ? patch_functions(&rewrite, rules, facts, &copy) : status;
  status = status == OK ? rewrite_finish(&rewrite, floats_is_request, &patched) : status;
  rewrite_close(&rewrite);
  bytes_free(&copy);
  bytes_free(spirv);
  *spirv = patched;
  return status;
}
