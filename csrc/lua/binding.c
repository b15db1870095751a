// Bindings: a generated kernel with buffers attached to its slots.
#include "runtime/binding.h"

#include <string.h>

#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/data.h"
#include "lua/kernel.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/settle.h"
#include "lua/types.h"
#include "lua/values.h"

static Binding *check_binding(lua_State *L) {
  return CONTAINER(check_object(L, 1, KIND_BINDING, "self", NULL), Binding, object);
}

static Kernel *kernel_to_bind(lua_State *L) {
  return check_kernel(L, 2, "the kernel", check_context(L, 1));
}

static int method_bind_kernel(lua_State *L) {
  int slots = (int)kernel_to_bind(L)->signature.parameter_count;
  Shape shape;
  demand(L, shape_from_axes(&(Axes){1, {check_integer(L, 3, "count")}}, &shape));
  lua_settop(L, 2);
  Handle *handle = push_userdata(L, KIND_BINDING, sizeof *handle);
  own_anchors(L, 1, ANCHOR_SLOTS + slots);
  lua_pushvalue(L, 2);
  set_anchor(L, 3, ANCHOR_OWNER);
  Binding *binding;
  PERSIST(L, binding_new(kernel_to_bind(L), shape.dims[0], &binding));
  handle->object = &binding->object;
  return 1;
}

// The binding's table of anchors was made with room for every slot. Storing the buffer there
// allocates nothing, and so cannot fail after the runtime has taken the buffer.
static int set_slot(lua_State *L, bool writes) {
  settle_buffers(L, 1, lua_gettop(L));
  Binding *binding = check_binding(L);
  uint32_t place;
  demand(L, binding_place(binding, writes, check_integer(L, 2, "the slot"), &place));
  Buffer *buffer = check_buffer(L, 3, "the buffer", binding->object.context);
  if (!lua_isnoneornil(L, 4) && !lua_isboolean(L, 4)) {
    refuse(L, 4, "matchCount", "a boolean");
  }
  demand(L, binding_set(binding, place, buffer, lua_toboolean(L, 4)));
  lua_pushvalue(L, 3);
  set_anchor(L, 1, ANCHOR_SLOTS + (int)place);
  return 0;
}

static int method_set_read(lua_State *L) {
  return set_slot(L, false);
}

static int method_set_write(lua_State *L) {
  return set_slot(L, true);
}

static int method_dispatch_words(lua_State *L) {
  const Binding *binding = check_binding(L);
  uint32_t words[MAX_UNIFORM_BYTES / sizeof(uint32_t)];
  uint32_t bytes = binding_uniform_bytes(binding);
  uint32_t header = binding_header_words(binding);
  uint32_t wanted = bytes / (uint32_t)sizeof words[0] - header;
  if (!lua_istable(L, 2)) {
    refuse(L, 2, "scalars", "a list of unsigned 32-bit words");
  }
  if (lua_rawlen(L, 2) != wanted) {
    raise_status(L, fail(ERROR_ARGUMENT,
                         "uniformBytes of %" PRIu32 " leave room for %" PRIu32 " scalars, got %zu",
                         bytes, wanted, (size_t)lua_rawlen(L, 2)));
  }
  encode_list(L, 2, named_type(L, "u32"), wanted, (uint8_t *)(words + header), "each scalar");
  PERSIST(L, binding_dispatch(check_binding(L), words));
  return 0;
}

static int method_dispatch_packed(lua_State *L) {
  uint32_t bytes = binding_uniform_bytes(check_binding(L));
  uint32_t words[MAX_UNIFORM_BYTES / sizeof(uint32_t)];
  size_t size;
  const void *uniforms = check_bytes(L, 2, "uniforms", &size);
  if (check_size(L, 3, "uniformBytes") != bytes) {
    raise_status(L, fail(ERROR_ARGUMENT, "uniformBytes must be the kernel's %" PRIu32 ", got %s",
                         bytes, describe(L, 3).text));
  }
  if (size < bytes) {
    raise_status(
        L, fail(ERROR_ARGUMENT, "uniforms must have %" PRIu32 " bytes, got %zu", bytes, size));
  }
  memcpy(words, uniforms, bytes);
  PERSIST(L, binding_dispatch(check_binding(L), words));
  return 0;
}

static int field_count(lua_State *L) {
  push_count(L, check_binding(L)->count);
  return 1;
}

void open_bindings(lua_State *L) {
  static const Method methods[] = {{"setRead", method_set_read, 4},
                                   {"setWrite", method_set_write, 4},
                                   {"dispatchWords", method_dispatch_words, 2},
                                   {"dispatchPacked", method_dispatch_packed, 3},
                                   {0}};
  static const luaL_Reg fields[] = {{"count", field_count}, {NULL, NULL}};
  static const Method of_contexts[] = {{"bindKernel", method_bind_kernel, 3}, {0}};
  const State *state = state_of(L);
  register_methods(L, KIND_BINDING, methods);
  register_functions(L, state->fields[KIND_BINDING], fields);
  register_methods(L, KIND_CONTEXT, of_contexts);
}
