#include "compiler/foreign.h"

#include "compiler/module.h"

#include <stdlib.h>
#include <string.h>

// Variables of one binding alias on purpose only if they are of one series.
typedef enum Series {
  SERIES_STORAGE,
  SERIES_READONLY, // of HLSL, which has these in its registers t and the others in u
  SERIES_UNIFORM,
  SERIES_IMAGE,
  SERIES_TEXTURE,
  SERIES_SAMPLER
} Series;

typedef struct Resource {
  uint32_t set, binding, series, id; // sorted by these, in this order
  uint32_t *word;                    // where the module has its binding
} Resource;

// The module is not yet known to be valid. Gives the language that it had.
static uint32_t forget_language(Bytes *spirv) {
  uint32_t *words = (uint32_t *)spirv->data;
  uint32_t language = SpvSourceLanguageUnknown;
  for (size_t at = HEADER_WORDS; at + 1 < spirv->size / 4 && instruction_length(&words[at]) > 0;
       at += instruction_length(&words[at])) {
    if (instruction_opcode(&words[at]) == SpvOpSource && instruction_length(&words[at]) > 1) {
      language = words[at + 1];
      words[at + 1] = language > SpvSourceLanguageHLSL ? SpvSourceLanguageUnknown : language;
    }
  }
  return language;
}

static Series series_of(const Module *module, uint32_t id, bool from_hlsl) {
  const uint32_t *pointer = module_type_of(module, id);
  const uint32_t *type = module_words_of(module, pointer[3]);
  while (instruction_opcode(type) == SpvOpTypeArray ||
         instruction_opcode(type) == SpvOpTypeRuntimeArray) {
    type = module_words_of(module, type[2]);
  }
  const Definition *block = &module->definitions[type[1]];
  switch (instruction_opcode(type)) {
  case SpvOpTypeStruct:
    if (pointer[2] == SpvStorageClassUniform && !block->is_storage) {
      return SERIES_UNIFORM;
    }
    return from_hlsl && block->readonly ? SERIES_READONLY : SERIES_STORAGE;
  case SpvOpTypeImage:
    return type[7] == 1 ? SERIES_TEXTURE : SERIES_IMAGE;
  case SpvOpTypeSampler:
    return SERIES_SAMPLER;
  default:
    return SERIES_TEXTURE;
  }
}

static void note_decorations(Module *module) {
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    SpvOp opcode = instruction_opcode(at);
    if (opcode == SpvOpDecorate && at[2] == SpvDecorationDescriptorSet) {
      module->definitions[at[1]].set = at[3];
    } else if (opcode == SpvOpDecorate && at[2] == SpvDecorationBufferBlock) {
      module->definitions[at[1]].is_storage = true;
    } else if (opcode == SpvOpMemberDecorate && at[3] == SpvDecorationNonWritable) {
      module->definitions[at[1]].readonly = true;
    }
  }
}

static int compare_resources(const void *left, const void *right) {
  const Resource *a = left;
  const Resource *b = right;
  uint32_t keys[][2] = {
      {a->set, b->set}, {a->binding, b->binding}, {a->series, b->series}, {a->id, b->id}};
  size_t i = 0;
  while (i < 3 && keys[i][0] == keys[i][1]) {
    i++;
  }
  return (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
}

static bool is_unbound(const Resource *resource, Origin origin) {
  return origin == ORIGIN_GLSL && resource->binding == UNBOUND;
}

// glslang gives binding 0 to all in HLSL that names no register, so nothing there may alias. A
// variable that is never used cannot collide, and stays.
static void separate_set(const Module *module, const Resource *first, const Resource *end,
                         Origin origin) {
  uint32_t spare = 0;
  for (const Resource *at = first; at < end && !is_unbound(at, origin); at++) {
    spare = at->binding + 1;
  }
  const Resource *previous = NULL;
  for (const Resource *at = first; at < end; at++) {
    if (is_unbound(at, origin)) {
      *at->word = spare++;
    } else if (origin == ORIGIN_HLSL || module->definitions[at->id].used) {
      if (previous && previous->binding == at->binding) {
        bool aliases = origin != ORIGIN_HLSL && previous->series == at->series;
        *at->word = aliases ? *previous->word : spare++;
      }
      previous = at;
    }
  }
}

static Status separate_bindings(Module *module, Bytes *spirv, Origin origin, bool from_hlsl) {
  Bytes list = {0};
  note_decorations(module);
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    if (instruction_opcode(at) == SpvOpDecorate && at[2] == SpvDecorationBinding &&
        instruction_opcode(module_words_of(module, at[1])) == SpvOpVariable) {
      Resource resource = {module->definitions[at[1]].set, at[3],
                           series_of(module, at[1], from_hlsl), at[1],
                           (uint32_t *)spirv->data + (at + 3 - module->words)};
      bytes_append(&list, &resource, sizeof resource);
    }
  }
  Status status = bytes_status(&list);
  Resource *resources = (Resource *)list.data;
  size_t count = status == OK ? list.size / sizeof *resources : 0;
  if (count > 0) {
    qsort(resources, count, sizeof *resources, compare_resources);
  }
  for (size_t first = 0, end = 1; first < count; end++) {
    if (end == count || resources[end].set != resources[first].set) {
      separate_set(module, &resources[first], &resources[end], origin);
      first = end;
    }
  }
  bytes_free(&list);
  return status;
}

// NOLINTNEXTLINE(misc-no-recursion): module_open bounds how deep constants nest
static void describe_scalars(const Module *module, const uint32_t *constant, Bytes *text) {
  SpvOp opcode = instruction_opcode(constant);
  if (opcode == SpvOpConstantTrue || opcode == SpvOpConstantFalse) {
    bytes_print(text, " operand=%d", opcode == SpvOpConstantTrue);
  }
  for (uint32_t i = 3; i < instruction_length(constant); i++) {
    if (opcode == SpvOpConstantComposite) {
      describe_scalars(module, module_words_of(module, constant[i]), text);
    } else {
      bytes_print(text, " operand=%" PRIu32, constant[i]);
    }
  }
}

// glslang initializes a global variable with a store. What it could not fold gives no default.
static void describe_defaults(const Module *module, Bytes *text) {
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    if (instruction_opcode(at) == SpvOpStore && module_name_starts(module, at[1], DEFAULT_PREFIX)) {
      const uint32_t *value = module_words_of(module, at[2]);
      const char *name = module->definitions[at[1]].name + strlen(DEFAULT_PREFIX);
      SpvOp opcode = instruction_opcode(value);
      if (opcode >= SpvOpConstantTrue && opcode <= SpvOpConstantComposite) {
        bytes_print(text, "\ndefault name=");
        bytes_append(text, name, strlen(name));
        describe_scalars(module, value, text);
      }
    }
  }
}

Status foreign_adapt(Bytes *spirv, const char *entrypoint, Origin origin, Bytes *reflection) {
  bool from_hlsl = forget_language(spirv) == SpvSourceLanguageHLSL;
  Module module;
  Status status = module_open(&module, spirv, entrypoint, true);
  if (status == OK && (origin != ORIGIN_SPIRV || from_hlsl)) {
    status = separate_bindings(&module, spirv, origin, from_hlsl);
  }
  if (status == OK && origin == ORIGIN_GLSL) {
    describe_defaults(&module, reflection);
  }
  module_close(&module);
  return status;
}
