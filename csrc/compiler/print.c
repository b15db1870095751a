#include "compiler/print.h"

#include "base/log.h"
#include "base/place.h"
#include "compiler/push.h"

#include <string.h>

enum { KIND_OTHER, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT };
enum { DEBUG_PRINTF = 1, FIRST_VALUE = 6, VERSION_1_5 = 0x10500 };

typedef struct Printer {
  Rewrite rewrite;
  const uint32_t *places;
  Bytes *text;
  Push push;
  uint32_t bool_type, word_type, wide_type, float_type, word_pointer, wide_pointer;
  uint32_t scope; // of the atomics
} Printer;

#define EMIT(opcode, type, ...) \
  rewrite_emit(&printer->rewrite, &printer->rewrite.code, opcode, type, WORDS(__VA_ARGS__))

static bool imports(const uint32_t *words, const char *start) {
  return instruction_opcode(words) == SpvOpExtInstImport &&
         strncmp((const char *)&words[2], start, strlen(start)) == 0;
}

bool print_is_used(const Bytes *spirv) {
  const uint32_t *words = (const uint32_t *)spirv->data;
  for (words += HEADER_WORDS; instruction_opcode(words) != SpvOpMemoryModel;
       words += instruction_length(words)) {
    if (imports(words, "NonSemantic.DebugPrintf")) {
      return true;
    }
  }
  return false;
}

static uint32_t word(Printer *printer, size_t value) {
  return rewrite_constant(&printer->rewrite, printer->word_type, (uint32_t)value);
}

static uint32_t pointer_to(Printer *printer, uint32_t type, uint32_t address, size_t offset) {
  uint32_t step = EMIT(SpvOpUConvert, printer->wide_type, word(printer, offset));
  return EMIT(SpvOpConvertUToPtr, type, EMIT(SpvOpIAdd, printer->wide_type, address, step));
}

static uint32_t add_atomically(Printer *printer, uint32_t log, size_t offset, uint32_t amount) {
  uint32_t pointer = pointer_to(printer, printer->word_pointer, log, offset);
  return EMIT(SpvOpAtomicIAdd, printer->word_type, pointer, printer->scope, word(printer, 0),
              amount);
}

static uint32_t word_of_bool(Printer *printer, uint32_t truth) {
  uint32_t one = word(printer, 1);
  return EMIT(SpvOpSelect, printer->word_type, truth, one, word(printer, 0));
}

// Gives the address of a fresh line. There is no branch, so the module's blocks stay as they are.
static uint32_t take_line(Printer *printer) {
  uint32_t word_type = printer->word_type;
  uint32_t wide_type = printer->wide_type;
  uint32_t record = push_load_address(&printer->push);
  uint32_t field = pointer_to(printer, printer->wide_pointer, record, LOG_ADDRESS_OFFSET);
  uint32_t log = EMIT(SpvOpLoad, wide_type, field, SpvMemoryAccessAlignedMask, 8);
  uint32_t number = add_atomically(printer, log, offsetof(Log, count), word(printer, 1));
  uint32_t wraps = EMIT(SpvOpIEqual, printer->bool_type, number, word(printer, UINT32_MAX));
  add_atomically(printer, log, offsetof(Log, carries), word_of_bool(printer, wraps));
  uint32_t last = word(printer, LOG_LINES);
  uint32_t fits = EMIT(SpvOpULessThan, printer->bool_type, number, last);
  number = EMIT(SpvOpSelect, word_type, fits, number, last);
  uint32_t offset = EMIT(SpvOpIMul, word_type, number, word(printer, sizeof(Line)));
  return EMIT(SpvOpIAdd, wide_type, log, EMIT(SpvOpUConvert, wide_type, offset));
}

// A line that is being written.
typedef struct Cursor {
  uint32_t address, count;
} Cursor;

static void store_word(Printer *printer, Cursor *cursor, uint32_t value) {
  size_t offset = offsetof(Log, lines) + sizeof(uint32_t) * cursor->count++;
  uint32_t pointer = pointer_to(printer, printer->word_pointer, cursor->address, offset);
  instruction_append(&printer->rewrite.code, SpvOpStore,
                     WORDS(pointer, value, SpvMemoryAccessAlignedMask, 4));
}

static void store_scalar(Printer *printer, Cursor *cursor, const uint32_t *type, uint32_t value) {
  SpvOp opcode = instruction_opcode(type);
  uint32_t word_type = printer->word_type;
  uint32_t wide_type = printer->wide_type;
  if (opcode == SpvOpTypeBool) {
    value = word_of_bool(printer, value);
  } else if (opcode == SpvOpTypePointer || type[2] == 64) {
    SpvOp cast = opcode == SpvOpTypePointer ? SpvOpConvertPtrToU : SpvOpBitcast;
    value = type[1] == wide_type ? value : EMIT(cast, wide_type, value);
    store_word(printer, cursor, EMIT(SpvOpUConvert, word_type, value));
    value = EMIT(SpvOpShiftRightLogical, wide_type, value, word(printer, 32));
    value = EMIT(SpvOpUConvert, word_type, value);
  } else if (type[2] == 32) {
    value = type[1] == word_type ? value : EMIT(SpvOpBitcast, word_type, value);
  } else if (opcode == SpvOpTypeFloat) {
    value = EMIT(SpvOpBitcast, word_type, EMIT(SpvOpFConvert, printer->float_type, value));
  } else {
    value = EMIT(type[3] ? SpvOpSConvert : SpvOpUConvert, word_type, value);
  }
  store_word(printer, cursor, value);
}

typedef struct Value {
  const uint32_t *scalar; // its components' type
  uint32_t kind, bits, count;
} Value;

static Value describe_value(const Module *module, uint32_t id) {
  const uint32_t *type = module_type_of(module, id);
  bool is_vector = type && instruction_opcode(type) == SpvOpTypeVector;
  Value value = {is_vector ? module_words_of(module, type[2]) : type, KIND_OTHER, 32,
                 is_vector ? type[3] : 1};
  SpvOp opcode = type ? instruction_opcode(value.scalar) : SpvOpNop;
  if (opcode == SpvOpTypeInt || opcode == SpvOpTypeFloat) {
    value.bits = value.scalar[2];
    value.kind = opcode == SpvOpTypeFloat ? KIND_FLOAT : KIND_UNSIGNED - value.scalar[3];
  } else if (opcode == SpvOpTypeBool) {
    value.kind = KIND_UNSIGNED;
  } else if (opcode == SpvOpTypePointer && type[2] == SpvStorageClassPhysicalStorageBuffer) {
    value.bits = 64;
    value.kind = KIND_UNSIGNED;
  }
  return value;
}

static void store_value(Printer *printer, Cursor *cursor, uint32_t id) {
  Value value = describe_value(&printer->rewrite.module, id);
  for (uint32_t place = 0; value.kind != KIND_OTHER && place < value.count; place++) {
    uint32_t part = value.count > 1 ? EMIT(SpvOpCompositeExtract, value.scalar[1], id, place) : id;
    store_scalar(printer, cursor, value.scalar, part);
  }
}

// Appends the call's line of the reflection, and gives the FNV-1a hash of its format and types.
static uint64_t describe_call(const Printer *printer, const uint32_t *call, const char *format) {
  Bytes *text = printer->text;
  uint32_t place = printer->places ? printer->places[call[2]] : 0;
  bytes_print(text, "\nprint text=%d line=%" PRIu32, place_text(place), place_line(place));
  size_t start = text->size;
  bytes_print(text, " name=");
  for (; *format; format++) {
    bytes_print(text, "%%%02X", (unsigned char)*format);
  }
  for (uint32_t at = FIRST_VALUE; at < instruction_length(call); at++) {
    Value value = describe_value(&printer->rewrite.module, call[at]);
    bytes_print(text, " operand=%" PRIu32, 10000 * value.kind + 100 * value.bits + value.count);
  }
  uint64_t hash = 0xcbf29ce484222325U;
  for (; start < text->size; start++) {
    hash = (hash ^ (unsigned char)text->data[start]) * 0x100000001b3U;
  }
  bytes_print(text, " low=%" PRIu32 " high=%" PRIu32, (uint32_t)hash, (uint32_t)(hash >> 32));
  return hash;
}

static Status lower_call(Printer *printer, const uint32_t *call) {
  const Module *module = &printer->rewrite.module;
  const uint32_t *format =
      instruction_length(call) >= FIRST_VALUE ? module_words_of(module, call[5]) : NULL;
  if (!format || instruction_opcode(format) != SpvOpString) {
    return fail(ERROR_COMPILE, "printf takes a format in double quotes first");
  }
  uint64_t hash = describe_call(printer, call, (const char *)&format[2]);
  Cursor cursor = {take_line(printer), 0};
  store_word(printer, &cursor, word(printer, (uint32_t)hash));
  store_word(printer, &cursor, word(printer, (uint32_t)(hash >> 32)));
  for (uint32_t at = FIRST_VALUE; at < instruction_length(call); at++) {
    store_value(printer, &cursor, call[at]);
  }
  if (cursor.count > sizeof(Line) / sizeof(uint32_t)) {
    return fail(ERROR_COMPILE, "one printf takes at most %d numbers, or half as many of 64 bits",
                LINE_WORDS);
  }
  return OK;
}

// Other debug information goes with the calls, so that the device needs no extension for it.
static bool is_non_semantic(const Module *module, const uint32_t *words) {
  SpvOp opcode = instruction_opcode(words);
  if (opcode == SpvOpExtension) {
    return strcmp((const char *)&words[1], "SPV_KHR_non_semantic_info") == 0;
  }
  words = opcode == SpvOpName ? module_words_of(module, words[1]) : words;
  words = instruction_opcode(words) == SpvOpExtInst ? module_words_of(module, words[3]) : words;
  return imports(words, "NonSemantic.");
}

// They may have push constants of their own, and a module is compiled for one entry point.
static bool is_of_other_entry(const Module *module, const uint32_t *words) {
  SpvOp opcode = instruction_opcode(words);
  return (opcode == SpvOpEntryPoint && (const char *)&words[3] != module->entry_name) ||
         ((opcode == SpvOpExecutionMode || opcode == SpvOpExecutionModeId) &&
          words[1] != module->entry);
}

static bool is_dropped(const void *user, const uint32_t *words) {
  const Printer *printer = user;
  const Module *module = &printer->rewrite.module;
  return is_non_semantic(module, words) || is_of_other_entry(module, words) ||
         push_replaces(&printer->push, words);
}

// Every device that the library opens has both of these capabilities.
static void allow_addresses(Printer *printer, uint32_t *words) {
  static const char EXTENSION[32] = "SPV_KHR_physical_storage_buffer";
  Rewrite *rewrite = &printer->rewrite;
  instruction_append(&rewrite->capabilities, SpvOpCapability, WORDS(SpvCapabilityInt64));
  instruction_append(&rewrite->capabilities, SpvOpCapability,
                     WORDS(SpvCapabilityPhysicalStorageBufferAddresses));
  if (words[1] < VERSION_1_5) {
    uint32_t name[sizeof EXTENSION / sizeof(uint32_t)];
    memcpy(name, EXTENSION, sizeof name);
    instruction_append(&rewrite->extensions, SpvOpExtension, name, sizeof name / sizeof *name);
  }
  for (words += HEADER_WORDS; instruction_opcode(words) != SpvOpMemoryModel;) {
    words += instruction_length(words);
  }
  words[1] = SpvAddressingModelPhysicalStorageBuffer64;
  // In Vulkan's memory model, the scope of the device needs a feature.
  bool is_vulkans = words[2] == SpvMemoryModelVulkan;
  printer->scope = word(printer, is_vulkans ? SpvScopeQueueFamily : SpvScopeDevice);
}

static void declare_types(Printer *printer) {
  Rewrite *rewrite = &printer->rewrite;
  SpvStorageClass storage = SpvStorageClassPhysicalStorageBuffer;
  printer->bool_type = rewrite_type(rewrite, SpvOpTypeBool, NULL, 0);
  printer->word_type = rewrite_type(rewrite, SpvOpTypeInt, WORDS(32, 0));
  printer->wide_type = rewrite_type(rewrite, SpvOpTypeInt, WORDS(64, 0));
  printer->float_type = rewrite_type(rewrite, SpvOpTypeFloat, WORDS(32));
  printer->word_pointer =
      rewrite_type(rewrite, SpvOpTypePointer, WORDS(storage, printer->word_type));
  printer->wide_pointer =
      rewrite_type(rewrite, SpvOpTypePointer, WORDS(storage, printer->wide_type));
}

static Status lower_module(Printer *printer, Bytes *spirv) {
  Rewrite *rewrite = &printer->rewrite;
  const Module *module = &rewrite->module;
  declare_types(printer);
  allow_addresses(printer, (uint32_t *)spirv->data);
  printer->push =
      (Push){.rewrite = rewrite, .word_type = printer->word_type, .wide_type = printer->wide_type};
  push_open(&printer->push, printer->places != NULL);
  bytes_print(printer->text, "\nlog offset=%" PRIu32, printer->push.offset);
  bool is_reached = false;
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    SpvOp opcode = instruction_opcode(at);
    is_reached = opcode == SpvOpFunction ? module->definitions[at[2]].used : is_reached;
    if (opcode == SpvOpExtInst && is_reached && at[4] == DEBUG_PRINTF &&
        imports(module_words_of(module, at[3]), "NonSemantic.DebugPrintf")) {
      TRY(lower_call(printer, at));
    } else if (!is_non_semantic(module, at)) {
      push_copy_instruction(&printer->push, at);
    }
  }
  return bytes_status(printer->text);
}

Status print_lower(Bytes *spirv, const char *entrypoint, const uint32_t *places, Bytes *text) {
  Printer printer = {.places = places, .text = text};
  Status status = rewrite_open(&printer.rewrite, spirv, entrypoint, false);
  status = status == OK ? lower_module(&printer, spirv) : status;
  status = status == OK ? rewrite_finish(&printer.rewrite, is_dropped, &printer, spirv) : status;
  rewrite_close(&printer.rewrite);
  return status;
}
