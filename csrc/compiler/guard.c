#include "compiler/guard.h"

#include "compiler/loops.h"

#include <string.h>

// A vector has at most this many components, and a matrix columns.
enum { MOST_COMPONENTS = 4 };

typedef struct Guard {
  Module module;
  Bytes guarded;
  Bytes instruction; // a copy of the one at hand, whose indices are replaced
  uint32_t function, result_type, wide_type;
  uint32_t counts; // the constant n has the id `counts + n`
  uint32_t bound;
} Guard;

static const uint32_t *words_of(const Guard *guard, uint32_t id) {
  return guard->module.definitions[id].words;
}

static const uint32_t *type_of(const Guard *guard, uint32_t id) {
  return words_of(guard, guard->module.definitions[id].type);
}

// Writes an instruction with a result, and gives its id.
static uint32_t emit(Guard *guard, SpvOp opcode, uint32_t type, const uint32_t *operands,
                     uint32_t count) {
  uint32_t start[] = {(3 + count) << SpvWordCountShift | opcode, type, guard->bound++};
  bytes_append(&guard->guarded, start, sizeof start);
  bytes_append(&guard->guarded, operands, count * sizeof *operands);
  return start[2];
}

static uint32_t widen(Guard *guard, uint32_t integer) {
  const uint32_t *type = type_of(guard, integer);
  bool is_wide = type[2] == 64;
  bool is_signed = type[3];
  SpvOp same_width = is_signed ? SpvOpBitcast : SpvOpCopyObject;
  SpvOp wider = is_signed ? SpvOpSConvert : SpvOpUConvert;
  return emit(guard, is_wide ? same_width : wider, guard->wide_type, &integer, 1);
}

static bool always_fits(const Guard *guard, const uint32_t *composite, uint32_t index) {
  uint32_t length = composite[3];
  if (instruction_opcode(composite) == SpvOpTypeArray) {
    const uint32_t *constant = words_of(guard, length);
    length = instruction_opcode(constant) == SpvOpConstant ? constant[3] : 0;
  }
  uint32_t below = guard->module.definitions[index].below;
  return instruction_opcode(words_of(guard, index)) == SpvOpConstant ||
         (below > 0 && below <= length);
}

// An array of no stated length lies behind a raw address, or in a block, and is left alone.
static void guard_index(Guard *guard, const uint32_t *composite, uint32_t *index) {
  SpvOp kind = instruction_opcode(composite);
  if ((kind != SpvOpTypeArray && kind != SpvOpTypeVector && kind != SpvOpTypeMatrix) ||
      always_fits(guard, composite, *index)) {
    return;
  }
  uint32_t call[] = {guard->function, widen(guard, *index), guard->counts + composite[3]};
  if (kind == SpvOpTypeArray) {
    call[2] = widen(guard, composite[3]);
  }
  *index = emit(guard, SpvOpFunctionCall, guard->result_type, call, 3);
}

static void guard_chain(Guard *guard, uint32_t *words) {
  const uint32_t *type = words_of(guard, type_of(guard, words[3])[3]);
  for (uint32_t place = 4; place < instruction_length(words); place++) {
    bool is_struct = instruction_opcode(type) == SpvOpTypeStruct;
    uint32_t member = is_struct ? words_of(guard, words[place])[3] : 0;
    guard_index(guard, type, &words[place]);
    type = words_of(guard, type[2 + member]);
  }
}

static Status copy_guarded(Guard *guard, const uint32_t *original) {
  guard->instruction.size = 0;
  bytes_append(&guard->instruction, original, instruction_length(original) * sizeof *original);
  TRY(bytes_status(&guard->instruction));
  uint32_t *words = (uint32_t *)guard->instruction.data;
  SpvOp opcode = instruction_opcode(words);
  if (opcode == SpvOpAccessChain) {
    guard_chain(guard, words);
  } else if (opcode == SpvOpVectorExtractDynamic || opcode == SpvOpVectorInsertDynamic) {
    guard_index(guard, type_of(guard, words[3]), &words[instruction_length(words) - 1]);
  }
  bytes_append(&guard->guarded, words, guard->instruction.size);
  return OK;
}

// Copies all that comes before the first function, and moves `*at` there.
static Status copy_declarations(Guard *guard, const uint32_t **at) {
  static const char NAME[] = "gpu_within(";
  const uint32_t *first = guard->module.words;
  for (*at = first + HEADER_WORDS; instruction_opcode(*at) != SpvOpFunction;
       *at += instruction_length(*at)) {
    if (instruction_opcode(*at) == SpvOpName && !guard->function &&
        strncmp((const char *)&(*at)[2], NAME, strlen(NAME)) == 0) {
      guard->function = (*at)[1];
    }
  }
  if (!guard->function) {
    return fail(ERROR_COMPILE, "it never calls gpu_within");
  }
  bytes_append(&guard->guarded, first, (size_t)(*at - first) * sizeof *first);
  const uint32_t *signature = words_of(guard, words_of(guard, guard->function)[4]);
  guard->result_type = signature[2];
  guard->wide_type = signature[3];
  guard->counts = guard->bound = guard->module.bound;
  for (uint32_t count = 0; count <= MOST_COMPONENTS; count++) {
    emit(guard, SpvOpConstant, guard->wide_type, (uint32_t[]){count, 0}, 2);
  }
  return OK;
}

static Status guard_module(Guard *guard, const Bytes *spirv) {
  TRY(module_open(&guard->module, spirv, NULL));
  loops_bound_counters(&guard->module);
  const uint32_t *at = NULL;
  TRY(copy_declarations(guard, &at));
  for (; at < guard->module.words + guard->module.count; at += instruction_length(at)) {
    TRY(copy_guarded(guard, at));
  }
  TRY(bytes_status(&guard->guarded));
  ((uint32_t *)guard->guarded.data)[3] = guard->bound;
  return OK;
}

Status guard_indices(Bytes *spirv) {
  Guard guard = {0};
  Status status = guard_module(&guard, spirv);
  module_close(&guard.module);
  bytes_free(&guard.instruction);
  bytes_free(spirv);
  *spirv = guard.guarded;
  return status;
}
