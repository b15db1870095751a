// Making a kernel from the Lua layer's description, and the tasks that compile its pipelines.
#include "lua/kernel.h"

#include <string.h>

#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/open.h"
#include "lua/types.h"
#include "lua/values.h"
#include "runtime/task.h"

// These read a field of the table on top of the stack.
static uint64_t get_count(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  uint64_t count = lua_isnil(L, -1) ? 0 : check_size(L, -1, key);
  lua_pop(L, 1);
  return count;
}

static uint32_t get_word(lua_State *L, const char *key) {
  return (uint32_t)get_count(L, key);
}

static bool get_flag(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

// Null if it is no string. `size` may be null.
static const char *get_bytes(lua_State *L, const char *key, size_t *size) {
  lua_getfield(L, -1, key);
  const char *bytes = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, size) : NULL;
  lua_pop(L, 1);
  return bytes;
}

static const char *get_text(lua_State *L, const char *key) {
  const char *text = get_bytes(L, key, NULL);
  return text ? text : "";
}

static int get_choice(lua_State *L, const char *key, const char *const *names) {
  lua_getfield(L, -1, key);
  int choice = luaL_checkoption(L, -1, NULL, names);
  lua_pop(L, 1);
  return choice;
}

// Pushes a list that is a field of the table on top, and gives its length.
static uint32_t push_list(lua_State *L, const char *key, uint32_t most) {
  lua_getfield(L, -1, key);
  size_t length = lua_istable(L, -1) ? lua_rawlen(L, -1) : 0;
  if (length > most) {
    raise_status(L,
                 fail(ERROR_UNSUPPORTED, "%zu %s pass the limit of %" PRIu32, length, key, most));
  }
  return (uint32_t)length;
}

static void read_image(lua_State *L, Parameter *parameter) {
  static const char *const kinds[] = {"image",         "texture",       "combined", "sampler",
                                      "storageTexels", "uniformTexels", NULL};
  static const char *const scalars[] = {"int", "uint", "float", NULL};
  parameter->slot.kind = (SlotKind)(SLOT_IMAGE + get_choice(L, "descriptor", kinds));
  parameter->seen_as = (TypeKind)(TYPE_SIGNED + get_choice(L, "seenAs", scalars));
  parameter->format = get_word(L, "format");
  parameter->samplers = get_word(L, "samplers");
  luaL_argcheck(L, parameter->format < TEXEL_FORMAT_COUNT, 2, "no such format");
}

static Parameter read_parameter(lua_State *L) {
  static const char *const roles[] = {"value", "element", "whole",   "storage", "address",
                                      "block", "image",   "sampler", NULL};
  return (Parameter){.role = (Role)get_choice(L, "role", roles),
                     .reads = get_flag(L, "reads"),
                     .writes = get_flag(L, "writes"),
                     .names_shape = get_flag(L, "namesShape"),
                     .has_edge = get_flag(L, "hasEdge"),
                     .appends = get_flag(L, "appends"),
                     .strided = get_flag(L, "strided"),
                     .is_length = get_flag(L, "isLength"),
                     .optional = get_flag(L, "optional"),
                     .stride_offset = get_word(L, "strideOffset"),
                     .stride_bytes = get_word(L, "strideBytes"),
                     .letter = get_text(L, "letter")[0],
                     .rank = (int)get_word(L, "rank"),
                     .name = get_text(L, "name"),
                     .type = get_type(L, -1, "type"),
                     .scalar = get_type(L, -1, "scalar"),
                     .block = get_word(L, "block"),
                     .offset = get_word(L, "offset"),
                     .stride = get_word(L, "stride"),
                     .alignment = get_word(L, "alignment"),
                     .minimum_bytes = get_count(L, "minimumBytes"),
                     .slot = {.set = get_word(L, "set"),
                              .binding = get_word(L, "binding"),
                              .index = get_word(L, "index")}};
}

// For these two, the description is on top of the stack.
static void read_facts(lua_State *L, Signature *signature) {
  signature->blind = get_flag(L, "blind");
  signature->cooperates = get_flag(L, "cooperates");
  signature->checked = get_flag(L, "checked");
  signature->prints = get_flag(L, "prints");
}

static void read_signature(lua_State *L, Signature *signature) {
  static const char *const kinds[] = {"body", "shader", "generated", NULL};
  signature->kind = (KernelKind)get_choice(L, "kind", kinds);
  signature->library = get_flag(L, "library");
  signature->plans = get_flag(L, "plans");
  signature->waits = get_flag(L, "waits");
  signature->draws = get_flag(L, "draws");
  read_facts(L, signature);
  signature->names_coordinates = get_flag(L, "namesCoordinates");
  signature->push_bytes = get_word(L, "pushBytes");
  signature->record_offset = get_word(L, "recordOffset");

  push_list(L, "threads", 3);
  for (int axis = 0; axis < 3; axis++) {
    lua_rawgeti(L, -1, axis + 1);
    signature->threads[axis] = (uint32_t)check_size(L, -1, "threads");
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  push_list(L, "parameters", MAX_PARAMETERS);
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    lua_rawgeti(L, -1, (int)place + 1);
    signature->parameters[place] = read_parameter(L);
    if (parameter_is_opaque(&signature->parameters[place])) {
      read_image(L, &signature->parameters[place]);
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  signature->uniform_count = push_list(L, "uniforms", MAX_UNIFORMS);
  for (uint32_t place = 0; place < signature->uniform_count; place++) {
    lua_rawgeti(L, -1, (int)place + 1);
    signature->uniforms[place] = (Uniform){
        {.set = get_word(L, "set"), .binding = get_word(L, "binding"), .kind = SLOT_UNIFORM},
        get_word(L, "bytes")};
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

static int core_new_kernel(lua_State *L) {
  check_context(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_settop(L, 2);
  uint32_t count = push_list(L, "parameters", MAX_PARAMETERS);
  lua_pop(L, 1);
  KernelHandle *made = push_userdata(L, KIND_KERNEL, sizeof *made + count * sizeof(Parameter));
  own_anchors(L, 1, ANCHOR_DATA);
  lua_pushvalue(L, 2);
  set_anchor(L, 3, ANCHOR_DATA);

  Uniform uniforms[MAX_UNIFORMS];
  Signature signature = {
      .parameter_count = count, .parameters = made->parameters, .uniforms = uniforms};
  lua_pushvalue(L, 2);
  read_signature(L, &signature);
  made->name = get_text(L, "name");
  made->signature = signature;
  made->signature.uniforms = NULL;
  const char *identity = get_text(L, "identity");
  lua_pop(L, 1);
  Kernel *kernel;
  PERSIST(L, kernel_new(check_context(L, 1), &signature, made->name, identity, &kernel));
  made->handle.object = &kernel->object;
  return 1;
}

static int core_description(lua_State *L) {
  check_handle(L, 1, KIND_KERNEL, "self");
  push_anchor(L, 1, ANCHOR_DATA);
  return 1;
}

static int core_revise(lua_State *L) {
  core_description(L);
  Signature *copy = &((KernelHandle *)lua_touserdata(L, 1))->signature;
  read_facts(L, copy);
  Signature *own = &check_kernel(L, 1, "self", NULL)->signature;
  own->blind = copy->blind;
  own->cooperates = copy->cooperates;
  own->checked = copy->checked;
  own->prints = copy->prints;
  return 0;
}

static uint32_t read_constants(lua_State *L, Constant constants[MAX_CONSTANTS]) {
  uint32_t count = push_list(L, "constants", MAX_CONSTANTS);
  for (uint32_t place = 0; place < count; place++) {
    lua_rawgeti(L, -1, (int)place + 1);
    const Type *type = get_type(L, -1, "type");
    luaL_argcheck(L, type && type_is_scalar(type), 2, "a constant needs a scalar type");
    // Vulkan's booleans take 32 bits.
    constants[place] = (Constant){get_word(L, "id"), type->kind == TYPE_BOOL ? 4 : type->size, 0};
    lua_getfield(L, -1, "value");
    encode_value(L, lua_gettop(L), type, &constants[place].bits, "a constant");
    lua_pop(L, 2);
  }
  lua_pop(L, 1);
  return count;
}

// The task keeps its context and the value at index 2 from the collector.
static Handle *push_task_handle(lua_State *L) {
  lua_settop(L, 2);
  Handle *handle = push_userdata(L, KIND_TASK, sizeof *handle);
  own_anchors(L, 1, ANCHOR_DATA);
  lua_pushvalue(L, 2);
  set_anchor(L, 3, ANCHOR_DATA);
  return handle;
}

static Task *check_task(lua_State *L, int index, const Context *context) {
  return CONTAINER(check_object(L, index, KIND_TASK, "the task", context), Task, object);
}

// The job is older than its task, so Lua finalizes the task first, which waits for the worker.
static int core_new_task(lua_State *L) {
  check_context(L, 1);
  Runnable *job = luaL_checkudata(L, 2, "gpu.compiler.Job");
  Handle *handle = push_task_handle(L);
  Task *task;
  PERSIST(L, task_new(check_context(L, 1), job, &task));
  handle->object = &task->object;
  return 1;
}

static int core_new_pipeline_task(lua_State *L) {
  check_kernel(L, 1, "self", NULL);
  luaL_checktype(L, 2, LUA_TTABLE);
  Handle *handle = push_task_handle(L);
  lua_pushvalue(L, 2);
  Constant constants[MAX_CONSTANTS];
  ProgramSource source = {.entrypoint = get_text(L, "entrypoint"),
                          .constants = constants,
                          .constant_count = read_constants(L, constants),
                          .subgroup_size = get_word(L, "subgroupSize")};
  source.spirv = get_bytes(L, "spirv", &source.spirv_bytes);
  source.driver_cache = get_bytes(L, "driverCache", &source.driver_cache_bytes);
  lua_pop(L, 1);
  bool caches = source.driver_cache && source.driver_cache_bytes == 0;
  Task *task;
  PERSIST(L, task_new_pipeline(check_kernel(L, 1, "self", NULL), &source, caches, &task));
  handle->object = &task->object;
  return 1;
}

static int core_poll_task(lua_State *L) {
  lua_pushboolean(L, task_poll(check_task(L, 1, NULL)));
  return 1;
}

static int core_finish_task(lua_State *L) {
  errand_finish(&check_task(L, 1, NULL)->errand);
  return 0;
}

static Status add_pipeline(lua_State *L, DriverCache *cache) {
  size_t key_bytes = 0;
  const char *key = luaL_checklstring(L, 3, &key_bytes);
  uint64_t compile_time = (uint64_t)(luaL_checknumber(L, 4) * 1e9);
  Kernel *kernel = check_kernel(L, 1, "self", NULL);
  return task_add_pipeline(check_task(L, 2, kernel->object.context), kernel, key, key_bytes,
                           compile_time, cache);
}

// A finalizer could close the task, and so free its data, while Lua makes room for a string. The
// data is therefore copied into memory that Lua has given already.
static int core_add_pipeline(lua_State *L) {
  DriverCache cache = {0};
  PERSIST(L, add_pipeline(L, &cache));
  if (!cache.data) {
    return 0;
  }
  void *copy = lua_newuserdata(L, cache.bytes);
  check_task(L, 2, NULL);
  lua_pushlstring(L, memcpy(copy, cache.data, cache.bytes), cache.bytes);
  return 1;
}

bool generate_variant(lua_State *L, const Signature *signature, const Variant *variant,
                      bool waits) {
  static const char *const walks[] = {"groups", "vectors", "items", "tiles"};
  static const char *const modes[] = {"value", "dense", "single", "strided"};
  push_anchor(L, 1, ANCHOR_DATA);
  lua_getfield(L, -1, "generate");
  lua_pushvalue(L, 1);
  lua_newtable(L);
  lua_pushlstring(L, (const char *)variant, variant_key_bytes(signature));
  lua_setfield(L, -2, "key");
  set_text(L, "walk", walks[variant->walk]);
  set_count(L, "items", variant->items);
  set_count(L, "rounds", variant->rounds);
  set_count(L, "rank", variant->rank);
  set_flag(L, "counted", variant->counted);
  set_flag(L, "folded", variant->folded);
  set_flag(L, "wide", variant->wide);
  set_flag(L, "aligned", variant->aligned);
  set_flag(L, "spills", variant->spills);
  lua_newtable(L);
  lua_newtable(L);
  lua_newtable(L);
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    lua_pushboolean(L, variant->parameters[place].counted);
    lua_rawseti(L, -4, (int)place + 1);
    lua_pushstring(L, modes[variant->parameters[place].mode]);
    lua_rawseti(L, -3, (int)place + 1);
    push_reference(L, (int)variant->parameters[place].type_id);
    lua_rawseti(L, -2, (int)place + 1);
  }
  lua_setfield(L, -4, "types");
  lua_setfield(L, -3, "modes");
  lua_setfield(L, -2, "countedWholes");
  lua_pushboolean(L, waits);
  lua_call(L, 3, 1);
  bool is_done = lua_toboolean(L, -1);
  lua_pop(L, 2);
  return is_done;
}

static int field_name(lua_State *L) {
  core_description(L);
  lua_getfield(L, -1, "name");
  return 1;
}

// A body's workgroup has one axis, which its option `threads` gave.
static int field_threads(lua_State *L) {
  const Signature *signature =
      &((KernelHandle *)check_handle(L, 1, KIND_KERNEL, "self"))->signature;
  const uint32_t *threads = signature->threads;
  if (signature->kind == KERNEL_SHADER) {
    push_axes(L, (Axes){3, {threads[0], threads[1], threads[2]}});
  } else {
    push_count(L, threads[0]);
  }
  return 1;
}

void open_kernels(lua_State *L) {
  static const luaL_Reg fields[] = {{"name", field_name}, {"threads", field_threads}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__detail", field_name}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"newKernel", core_new_kernel},
                                       {"description", core_description},
                                       {"revise", core_revise},
                                       {"newTask", core_new_task},
                                       {"newPipelineTask", core_new_pipeline_task},
                                       {"pollTask", core_poll_task},
                                       {"finishTask", core_finish_task},
                                       {"addPipeline", core_add_pipeline},
                                       {NULL, NULL}};
  register_functions(L, state_of(L)->fields[KIND_KERNEL], fields);
  register_functions(L, state_of(L)->metatables[KIND_KERNEL], metamethods);
  set_functions(L, functions);
}
