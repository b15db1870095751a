// SPIRV-Cross gives the resources, names and decorations. Its C interface hides pointers, inner
// arrays and expressions of specialization constants, so those are read from their instructions.
#include "compiler/reflect.h"

#include "compiler/module.h"

#include <stdlib.h>
#include <string.h>

typedef struct Reflector {
  Module module;
  spvc_context context;
  spvc_compiler cross;
  Bytes *text;
} Reflector;

static void begin(const Reflector *reflector, const char *kind) {
  bytes_print(reflector->text, "\n%s", kind);
}

static void put(const Reflector *reflector, const char *key, uint32_t value) {
  bytes_print(reflector->text, " %s=%" PRIu32, key, value);
}

static void put_name(const Reflector *reflector, const char *name) {
  bytes_print(reflector->text, "%s", *name ? " name=" : "");
  for (; *name; name++) {
    bool plain = (*name >= 'a' && *name <= 'z') || (*name >= 'A' && *name <= 'Z') ||
                 (*name >= '0' && *name <= '9');
    bytes_print(reflector->text, plain ? "%c" : "%%%02X", (unsigned char)*name);
  }
}

static void put_operands(const Reflector *reflector, const uint32_t *words, uint32_t first) {
  for (uint32_t i = first; i < instruction_length(words); i++) {
    put(reflector, "operand", words[i]);
  }
}

static void put_decoration(const Reflector *reflector, const char *key, uint32_t id,
                           SpvDecoration decoration) {
  if (spvc_compiler_has_decoration(reflector->cross, id, decoration)) {
    put(reflector, key, spvc_compiler_get_decoration(reflector->cross, id, decoration));
  }
}

static void begin_node(const Reflector *reflector, const char *kind, uint32_t id) {
  begin(reflector, kind);
  put(reflector, "id", id);
  put_name(reflector, spvc_compiler_get_name(reflector->cross, id));
}

// NOLINTNEXTLINE(misc-no-recursion): module_open bounds how deep constants nest
static void describe_constant(const Reflector *reflector, uint32_t id) {
  Definition *constant = id < reflector->module.bound ? &reflector->module.definitions[id] : NULL;
  if (!constant || !constant->words || constant->described) {
    return;
  }
  constant->described = true;
  const uint32_t *words = constant->words;
  SpvOp opcode = instruction_opcode(words);
  if (opcode < SpvOpConstantTrue || opcode > SpvOpSpecConstantOp) {
    return;
  }
  if (opcode == SpvOpConstantComposite || opcode >= SpvOpSpecConstantComposite) {
    for (uint32_t i = opcode == SpvOpSpecConstantOp ? 4 : 3; i < instruction_length(words); i++) {
      describe_constant(reflector, words[i]);
    }
  }
  begin_node(reflector, "constant", id);
  put(reflector, "type", words[1]);
  put(reflector, "opcode", opcode);
  put_decoration(reflector, "specId", id, SpvDecorationSpecId);
  put_decoration(reflector, "builtIn", id, SpvDecorationBuiltIn);
  put_operands(reflector, words, 3);
}

static void describe_member(const Reflector *reflector, uint32_t id, uint32_t place,
                            uint32_t type) {
  static const struct {
    const char *key;
    SpvDecoration decoration;
  } decorations[] = {{"offset", SpvDecorationOffset},
                     {"rowMajor", SpvDecorationRowMajor},
                     {"readonly", SpvDecorationNonWritable},
                     {"writeonly", SpvDecorationNonReadable}};
  spvc_compiler cross = reflector->cross;
  begin(reflector, "member");
  put(reflector, "of", id);
  put(reflector, "type", type);
  put_name(reflector, spvc_compiler_get_member_name(cross, id, place));
  for (size_t i = 0; i < sizeof decorations / sizeof *decorations; i++) {
    if (spvc_compiler_has_member_decoration(cross, id, place, decorations[i].decoration)) {
      put(reflector, decorations[i].key,
          spvc_compiler_get_member_decoration(cross, id, place, decorations[i].decoration));
    }
  }
  unsigned stride = 0;
  if (spvc_compiler_has_member_decoration(cross, id, place, SpvDecorationMatrixStride) &&
      spvc_compiler_type_struct_member_matrix_stride(
          cross, spvc_compiler_get_type_handle(cross, id), place, &stride) == SPVC_SUCCESS) {
    put(reflector, "matrixStride", stride);
  }
}

static void describe_type(const Reflector *reflector, const uint32_t *words) {
  SpvOp opcode = instruction_opcode(words);
  uint32_t id = words[1];
  switch (opcode) {
  case SpvOpTypeBool:
    begin_node(reflector, "bool", id);
    break;
  case SpvOpTypeInt:
  case SpvOpTypeFloat:
    begin_node(reflector, opcode == SpvOpTypeFloat ? "float" : words[3] ? "int" : "uint", id);
    put(reflector, "bits", words[2]);
    if (opcode == SpvOpTypeFloat && instruction_length(words) > 3) {
      put(reflector, "encoding", words[3]);
    }
    break;
  case SpvOpTypeVector:
  case SpvOpTypeMatrix:
    begin_node(reflector, opcode == SpvOpTypeVector ? "vector" : "matrix", id);
    put(reflector, "element", words[2]);
    put(reflector, "count", words[3]);
    break;
  case SpvOpTypeArray:
  case SpvOpTypeRuntimeArray:
    begin_node(reflector, "array", id);
    put(reflector, "element", words[2]);
    put_decoration(reflector, "stride", id, SpvDecorationArrayStride);
    if (opcode == SpvOpTypeArray) {
      put(reflector, "length", words[3]);
      describe_constant(reflector, words[3]);
    }
    break;
  case SpvOpTypeStruct:
    begin_node(reflector, "struct", id);
    put(reflector, "alignment", reflector->module.definitions[id].alignment);
    for (uint32_t i = 2; i < instruction_length(words); i++) {
      describe_member(reflector, id, i - 2, words[i]);
    }
    break;
  case SpvOpTypePointer:
    begin_node(reflector, "pointer", id);
    put(reflector, "target", words[3]);
    break;
  case SpvOpTypeImage:
    begin_node(reflector, "image", id);
    put(reflector, "element", words[2]);
    put(reflector, "dim", words[3]);
    put(reflector, "arrayed", words[5]);
    put(reflector, "multisampled", words[6]);
    put(reflector, "sampled", words[7]);
    put(reflector, "format", words[8]);
    break;
  case SpvOpTypeSampler:
    begin_node(reflector, "sampler", id);
    break;
  case SpvOpTypeSampledImage:
    begin_node(reflector, "combined", id);
    put(reflector, "image", words[2]);
    break;
  default:
    begin_node(reflector, "opaque", id);
    break;
  }
}

// A cooperative matrix's operands are the constants of its scope, rows, columns and use.
static void describe_fragment(const Reflector *reflector, const uint32_t *words) {
  begin_node(reflector, "fragment", words[1]);
  put(reflector, "element", words[2]);
  put_operands(reflector, words, 3);
  for (uint32_t i = 3; i < instruction_length(words); i++) {
    describe_constant(reflector, words[i]);
  }
}

static void describe_variable(const Reflector *reflector, const char *kind, uint32_t id) {
  const Definition *definitions = reflector->module.definitions;
  begin_node(reflector, kind, id);
  put(reflector, "type", definitions[definitions[id].type].words[3]);
  put(reflector, "used", definitions[id].used);
  put(reflector, "written", definitions[id].written);
  put_decoration(reflector, "set", id, SpvDecorationDescriptorSet);
  put_decoration(reflector, "binding", id, SpvDecorationBinding);
  put_decoration(reflector, "readonly", id, SpvDecorationNonWritable);
  put_decoration(reflector, "writeonly", id, SpvDecorationNonReadable);
}

static void describe_declaration(const Reflector *reflector, const uint32_t *words) {
  const Module *module = &reflector->module;
  SpvOp opcode = instruction_opcode(words);
  if (opcode == SpvOpCapability) {
    begin(reflector, "capability");
    put(reflector, "number", words[1]);
    bytes_print(reflector->text, " name=");
    module_name_capability(module, words[1], reflector->text);
  } else if (opcode == SpvOpExtension) {
    begin(reflector, "extension");
    put_name(reflector, (const char *)&words[1]);
  } else if ((opcode == SpvOpExecutionMode || opcode == SpvOpExecutionModeId) &&
             words[1] == module->entry) {
    begin(reflector, "mode");
    put(reflector, "number", words[2]);
    put_operands(reflector, words, 3);
    for (uint32_t i = 3; opcode == SpvOpExecutionModeId && i < instruction_length(words); i++) {
      describe_constant(reflector, words[i]);
    }
  } else if (opcode >= SpvOpTypeVoid && opcode <= SpvOpTypePointer) {
    describe_type(reflector, words);
  } else if (opcode == OP_TYPE_FRAGMENT) {
    describe_fragment(reflector, words);
  } else if (opcode >= SpvOpConstantTrue && opcode <= SpvOpSpecConstantOp &&
             (opcode >= SpvOpSpecConstantTrue ||
              spvc_compiler_has_decoration(reflector->cross, words[2], SpvDecorationBuiltIn))) {
    describe_constant(reflector, words[2]);
  } else if (opcode == SpvOpVariable && module->definitions[words[2]].used &&
             (words[3] == SpvStorageClassWorkgroup || words[3] == SpvStorageClassUniformConstant)) {
    describe_variable(reflector, words[3] == SpvStorageClassWorkgroup ? "shared" : "handle",
                      words[2]);
  }
}

static bool describe_blocks(const Reflector *reflector) {
  static const struct {
    const char *kind;
    spvc_resource_type type;
  } kinds[] = {{"storage", SPVC_RESOURCE_TYPE_STORAGE_BUFFER},
               {"uniform", SPVC_RESOURCE_TYPE_UNIFORM_BUFFER},
               {"push", SPVC_RESOURCE_TYPE_PUSH_CONSTANT}};
  spvc_resources resources = NULL;
  if (spvc_compiler_create_shader_resources(reflector->cross, &resources) != SPVC_SUCCESS) {
    return false;
  }
  for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
    const spvc_reflected_resource *list = NULL;
    size_t count = 0;
    spvc_resources_get_resource_list_for_type(resources, kinds[k].type, &list, &count);
    for (size_t i = 0; i < count; i++) {
      const Module *module = &reflector->module;
      if (module->entry_count == 1 || module->definitions[list[i].id].used) {
        describe_variable(reflector, kinds[k].kind, list[i].id);
      }
    }
  }
  return true;
}

static void describe_atomics(const Reflector *reflector) {
  const Bytes *atomics = &reflector->module.atomics;
  for (size_t i = 0; i < atomics->size / sizeof(Atomic); i++) {
    const Atomic *atomic = (const Atomic *)atomics->data + i;
    begin(reflector, "atomic");
    put(reflector, "opcode", atomic->opcode);
    put(reflector, "storage", atomic->storage);
    put(reflector, "bits", atomic->bits);
  }
}

static void describe_products(const Reflector *reflector) {
  const Module *module = &reflector->module;
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    if (instruction_opcode(at) == OP_FRAGMENT_PRODUCT) {
      begin(reflector, "product");
      put(reflector, "result", at[1]);
      put(reflector, "left", module->definitions[at[3]].type);
      put(reflector, "right", module->definitions[at[4]].type);
      put(reflector, "addend", module->definitions[at[5]].type);
    }
  }
}

// The variable that a texture or a sampler was loaded from, or 0 if it came another way, such as
// through a function's parameter.
static uint32_t variable_of(const Module *module, uint32_t id) {
  const uint32_t *load = module_words_of(module, id);
  if (instruction_opcode(load) != SpvOpLoad) {
    return 0;
  }
  const uint32_t *origin = module_words_of(module, module_origin_of(module, load[3]));
  bool is_global =
      instruction_opcode(origin) == SpvOpVariable && origin[3] == SpvStorageClassUniformConstant;
  return is_global ? origin[2] : 0;
}

static bool compares_depth(SpvOp opcode) {
  return opcode == SpvOpImageSampleDrefExplicitLod || opcode == SpvOpImageDrefGather ||
         opcode == SpvOpImageSampleProjDrefExplicitLod;
}

static void describe_sampling(const Reflector *reflector) {
  const Module *module = &reflector->module;
  bool reachable = false;
  FOR_INSTRUCTIONS (at, module->functions, module->end) {
    SpvOp opcode = instruction_opcode(at);
    if (opcode == SpvOpFunction) {
      reachable = module->definitions[at[2]].used;
    } else if (reachable && opcode == SpvOpSampledImage) {
      begin(reflector, "pair");
      put(reflector, "texture", variable_of(module, at[3]));
      put(reflector, "sampler", variable_of(module, at[4]));
    } else if (reachable && compares_depth(opcode)) {
      begin(reflector, "comparison");
    }
  }
}

// SPIRV-Cross is never asked for a constant's value, so it gets other constants in place of two
// that it cannot read. In an array's length it takes a shuffle's components for ids, and aborts.
// And it refuses the null value of an array whose length is a specialization constant.
// It also gets a vector in place of a cooperative matrix, which an older one does not know.
static uint32_t *copy_for_cross(const Module *module) {
  uint32_t *copy = malloc(module->count * sizeof *copy);
  if (!copy) {
    return NULL;
  }
  memcpy(copy, module->words, module->count * sizeof *copy);
  for (uint32_t *at = copy + HEADER_WORDS; instruction_opcode(at) != SpvOpFunction;
       at += instruction_length(at)) {
    if (instruction_opcode(at) == SpvOpSpecConstantOp && at[3] == SpvOpVectorShuffle) {
      at[3] = SpvOpCompositeInsert;
    } else if (instruction_opcode(at) == SpvOpConstantNull &&
               instruction_opcode(module_words_of(module, at[1])) == SpvOpTypeArray) {
      at[0] -= SpvOpConstantNull - SpvOpUndef;
    } else if (instruction_opcode(at) == OP_TYPE_FRAGMENT) {
      at[0] -= OP_TYPE_FRAGMENT - SpvOpTypeVector;
      at[3] = 2;
    }
  }
  return copy;
}

static Status describe_module(Reflector *reflector) {
  const Module *module = &reflector->module;
  uint32_t *words = copy_for_cross(module);
  if (!words || spvc_context_create(&reflector->context) != SPVC_SUCCESS) {
    free(words);
    return out_of_host_memory();
  }
  spvc_context context = reflector->context;
  spvc_parsed_ir parsed = NULL;
  spvc_result result = spvc_context_parse_spirv(context, words, module->count, &parsed);
  free(words);
  if (result != SPVC_SUCCESS ||
      spvc_context_create_compiler(context, SPVC_BACKEND_NONE, parsed,
                                   SPVC_CAPTURE_MODE_TAKE_OWNERSHIP,
                                   &reflector->cross) != SPVC_SUCCESS ||
      spvc_compiler_set_entry_point(reflector->cross, module->entry_name,
                                    SpvExecutionModelGLCompute) != SPVC_SUCCESS ||
      !describe_blocks(reflector)) {
    return fail(ERROR_UNSUPPORTED, "SPIRV-Cross cannot reflect it: %s",
                spvc_context_get_last_error_string(context));
  }
  begin(reflector, "entry");
  put_name(reflector, module->entry_name);
  put(reflector, "version", module->words[1]);
  FOR_INSTRUCTIONS (at, module->words + HEADER_WORDS, module->functions) {
    describe_declaration(reflector, at);
  }
  describe_atomics(reflector);
  describe_products(reflector);
  describe_sampling(reflector);
  return bytes_status(reflector->text);
}

Status reflect(const Bytes *spirv, const char *entrypoint, bool validates, Bytes *text) {
  Reflector reflector = {.text = text};
  Status status = module_open(&reflector.module, spirv, entrypoint, validates);
  if (status == OK) {
    status = describe_module(&reflector);
  }
  if (reflector.context) {
    spvc_context_destroy(reflector.context);
  }
  module_close(&reflector.module);
  return status;
}
