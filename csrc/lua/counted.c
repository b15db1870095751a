// Views whose length stays on the device.
#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/printing.h"
#include "lua/types.h"
#include "runtime/measure.h"
#include "runtime/transfer.h"

static Status make_counted(lua_State *L, Buffer **view) {
  Buffer *buffer = check_self(L);
  return buffer_counted(buffer, check_buffer(L, 2, "the counter", buffer->object.context), view);
}

static int method_counted(lua_State *L) {
  check_self(L);
  lua_settop(L, 2);
  Handle *handle = push_view_handle(L, 1);
  lua_pushvalue(L, 2);
  set_anchor(L, 3, ANCHOR_COUNTER);
  Buffer *view;
  PERSIST(L, make_counted(L, &view));
  handle->object = &view->object;
  return 1;
}

static Status make_trimmed(lua_State *L, Buffer **view) {
  Buffer *buffer = check_self(L);
  Shape shape;
  TRY(transfer_shape(buffer, &shape));
  return buffer_trim(buffer, shape.dims[0], view);
}

static int method_trim(lua_State *L) {
  check_self(L);
  Handle *handle = push_view_handle(L, 1);
  Buffer *view;
  PERSIST(L, make_trimmed(L, &view));
  handle->object = &view->object;
  return 1;
}

static int field_counter(lua_State *L) {
  if (!buffer_is_counted(peek_self(L))) {
    return 0;
  }
  push_anchor(L, 1, ANCHOR_COUNTER);
  return 1;
}

static int buffer_length_of(lua_State *L) {
  Shape shape = peek_self(L)->view.layout.shape;
  if (buffer_is_counted(peek_self(L))) {
    PERSIST(L, transfer_shape(check_self(L), &shape));
  }
  push_count(L, shape.dims[0]);
  return printing_deliver(L, 1);
}

static int core_counting(lua_State *L) {
  Length length = buffer_length(peek_self(L));
  if (!length.counter) {
    return 0;
  }
  push_anchor(L, 1, ANCHOR_COUNTER);
  push_count(L, length.skip);
  push_count(L, length.step);
  return 3;
}

static Status make_counter(lua_State *L, Handle *view_handle, Handle *counter_handle) {
  Buffer *buffer = check_self(L);
  Buffer *counter;
  TRY(buffer_new(buffer->object.context, POOL_DEVICE, named_type(L, "u32"), &(Shape){1, {1}},
                 &counter));
  Status status = view_handle ? buffer_uncounted(buffer, &buffer) : OK;
  if (status != OK) {
    buffer_discard(counter);
    return status;
  }
  buffer_own_counter(buffer, counter);
  counter_handle->object = &counter->object;
  if (view_handle) {
    view_handle->object = &buffer->object;
  }
  return OK;
}

static int core_own_counter(lua_State *L) {
  enum { RESULT = 2, COUNTER };
  bool in_view = lua_toboolean(L, 2);
  luaL_argcheck(L, !buffer_is_counted(check_self(L)) || in_view, 1, "counted already");
  lua_settop(L, 1);
  collector_pace(L, to_handle(L, 1, KIND_BUFFER));
  Handle *view = in_view ? push_view_handle(L, 1) : NULL;
  if (!view) {
    lua_pushvalue(L, 1);
  }
  Handle *counter = push_userdata(L, KIND_BUFFER, sizeof *counter);
  anchor_counter(L, RESULT, COUNTER);
  PERSIST(L, make_counter(L, view, counter));
  return 2;
}

static int core_uncounted(lua_State *L) {
  check_self(L);
  Handle *handle = push_view_handle(L, 1);
  Buffer *view;
  PERSIST(L, buffer_uncounted(check_self(L), &view));
  handle->object = &view->object;
  return 1;
}

static Status queue_measure(lua_State *L) {
  enum { FIRST_VIEW = 4 };
  const Buffer *plan = check_self(L);
  Context *context = plan->object.context;
  Length lengths[MAX_DESCRIPTORS];
  const View *copy = lua_isnil(L, 3) ? NULL : &check_buffer(L, 3, "the counter", context)->view;
  Measure measure = {.lengths = lengths,
                     .scale = 1,
                     .span = (uint32_t)check_size(L, 2, "the span"),
                     .copies = &copy,
                     .copy_count = copy != NULL};
  luaL_argcheck(L, plan->dense && view_bytes(&plan->view) >= PLAN_BYTES, 1, "too small");
  luaL_argcheck(L, lua_gettop(L) < FIRST_VIEW + MAX_DESCRIPTORS, FIRST_VIEW, "too many views");
  for (int index = FIRST_VIEW; index <= lua_gettop(L); index++) {
    lengths[measure.length_count++] = buffer_length(check_buffer(L, index, "an input", context));
  }
  return measure_lengths(context, &measure, plan->view.block, view_offset(&plan->view));
}

static int core_measure(lua_State *L) {
  PERSIST(L, queue_measure(L));
  return 0;
}

void open_counted(lua_State *L) {
  static const Method methods[] = {{"counted", method_counted, 2}, {"trim", method_trim, 1}, {0}};
  static const luaL_Reg fields[] = {{"counter", field_counter}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__len", buffer_length_of}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"counting", core_counting},
                                       {"ownCounter", core_own_counter},
                                       {"uncounted", core_uncounted},
                                       {"measure", core_measure},
                                       {NULL, NULL}};
  const State *state = state_of(L);
  register_methods(L, KIND_BUFFER, methods);
  register_functions(L, state->fields[KIND_BUFFER], fields);
  register_functions(L, state->metatables[KIND_BUFFER], metamethods);
  set_functions(L, functions);
}
