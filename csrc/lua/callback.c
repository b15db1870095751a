// The calls that run a user's function under a changed state, and restore it whatever happens.
//
// The function may close the context, so each of these calls holds it, which puts off freeing its
// device until the call ends.
#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/lease.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/printing.h"
#include "lua/settle.h"
#include "lua/types.h"
#include "runtime/graph.h"
#include "runtime/host.h"
#include "runtime/stream.h"

// Calls the function at `index`, with the values above it as arguments. Gives false if it raised,
// and leaves the error or the results on the stack.
static bool call_held(lua_State *L, Context *context, int index) {
  context_hold(context);
  return lua_pcall(L, lua_gettop(L) - index, LUA_MULTRET, 0) == 0;
}

// Lets go of the context. It then raises the error again, or returns the values from index `first`
// up.
static int finish(lua_State *L, Context *context, bool returned, int first) {
  context_let_go(context);
  luaL_checkstack(L, 2, NULL);
  leases_end_returned(L, state_of(L));
  return returned ? lua_gettop(L) - first + 1 : lua_error(L);
}

static int method_scope(lua_State *L) {
  Context *context = check_context(L, 1);
  check_function(L, 2);
  uint64_t scope = scope_begin(context);
  bool returned = call_held(L, context, 2);
  for (int index = 2; returned && index <= lua_gettop(L); index++) {
    const Handle *result = to_any_handle(L, index);
    if (result && result->object && !result->object->closed && result->object->context == context) {
      scope_spare(scope, result->object);
    }
  }
  scope_end(context, scope, NULL);
  int count = finish(L, context, returned, 2);
  // Left pending, a result would hold the memory that the scope is meant to free.
  settle_buffers(L, 2, lua_gettop(L));
  return count;
}

// These two take a handle of the context, a function and its arguments. They call the function,
// and then compute its pending results while the stream or the recording is still the current one.
static int call_in_stream(lua_State *L) {
  lua_call(L, lua_gettop(L) - 2, LUA_MULTRET);
  luaL_checkstack(L, 1, NULL);
  settle_unused(L, 1);
  return lua_gettop(L) - 1;
}

static int call_in_recording(lua_State *L) {
  lua_call(L, lua_gettop(L) - 2, LUA_MULTRET);
  luaL_checkstack(L, 1, NULL);
  settle_all(L, 1);
  return lua_gettop(L) - 1;
}

// Puts one of those, and the context, below the function at `index`.
static void wrap_function(lua_State *L, int index, lua_CFunction wrapper) {
  push_anchor(L, 1, ANCHOR_CONTEXT);
  lua_insert(L, index);
  push_function(L, wrapper);
  lua_insert(L, index);
}

static int method_run(lua_State *L) {
  check_object(L, 1, KIND_STREAM, "self", NULL);
  check_function(L, 2);
  settle_unused(L, 1);
  wrap_function(L, 2, call_in_stream);
  Object *stream = check_object(L, 1, KIND_STREAM, "self", NULL);
  Context *context = stream->context;
  demand(L, context_check_may_wait(context, "stream:run"));
  Stream *outer = context->stream;
  context->stream = CONTAINER(stream, Stream, object);
  object_retain(stream);
  bool returned = call_held(L, context, 2);
  context->stream = outer;
  object_release(stream);
  return finish(L, context, returned, 2);
}

static int method_record(lua_State *L) {
  check_context(L, 1);
  check_function(L, 2);
  lua_settop(L, 2);
  settle_unused(L, 1);
  wrap_function(L, 2, call_in_recording);
  collector_pace(L, to_handle(L, 1, KIND_CONTEXT));
  Handle *handle = push_handle(L, KIND_GRAPH, 1);
  lua_insert(L, 2);
  Context *context = check_context(L, 1);
  demand(L, graph_begin(context));
  bool returned = call_held(L, context, 3);
  Status status = returned ? object_check(&context->object, "self") : OK;
  Graph *graph = NULL;
  if (returned && status == OK) {
    status = graph_end(context, &graph);
  } else {
    graph_abandon(context);
  }
  handle->object = graph ? &graph->object : NULL;
  int count = finish(L, context, returned, 2);
  demand(L, status);
  return count;
}

// Lending a block counts as writing it. The copy for its readers is made here, where a lack of
// memory can be met with a collection.
static Status prepare_to_lend(const Buffer *buffer) {
  Block *block = buffer->view.block;
  return block->region.host && block->readers ? recipes_preserve(buffer->object.context, block)
                                              : OK;
}

static int method_map(lua_State *L) {
  PERSIST(L, prepare_to_lend(check_self(L)));
  View view = check_self(L)->view;
  uint8_t *host = view.block->region.host;
  check_function(L, 2);
  lua_settop(L, 2);
  lua_pushlightuserdata(L, host ? host + view_offset(&view) : NULL);
  push_hook(L, "makePointer");
  if (lua_isnil(L, -1)) {
    lua_pop(L, 1);
  } else {
    lua_insert(L, -2);
    push_type(L, view.type);
    lua_call(L, 2, 1);
  }
  push_count(L, view.layout.count);
  Buffer *buffer = check_self(L);
  Context *context = buffer->object.context;
  if (buffer->view.block != view.block) {
    raise_status(L, fail(ERROR_STATE, "a finalizer assigned to the buffer as it was being mapped"));
  }
  Block *block;
  demand(L, host_borrow(buffer, &block));
  bool returned = call_held(L, context, 2);
  host_give_back(block);
  return finish(L, context, returned, 2);
}

// Starts are in seconds from that of the first span, and so may be negative across streams.
static void add_spans(lua_State *L, int list, const Trace *trace, uint64_t first) {
  int count = 0;
  uint64_t origin = 0;
  for (const Link *link = trace->spans.next; link != &trace->spans; link = link->next) {
    const Event *event = CONTAINER(link, Event, link);
    if (event->sequence >= first) {
      origin = count == 0 ? event->start : origin;
      lua_createtable(L, 0, 3);
      set_text(L, "name", event->name ? event->name : event->label->name);
      lua_pushnumber(L, (double)(int64_t)(event->start - origin) * 1e-9);
      lua_setfield(L, -2, "start");
      lua_pushnumber(L, (double)(event->end - event->start) * 1e-9);
      lua_setfield(L, -2, "seconds");
      lua_rawseti(L, list, ++count);
    }
  }
}

// Its arguments are the context and the user's function. Building the list of spans can raise too,
// so it is done within this protected call, after which profiling is always turned off.
static int run_profiled(lua_State *L) {
  lua_newtable(L);
  lua_insert(L, 2);
  uint64_t first = check_context(L, 1)->trace.sequence;
  lua_call(L, 0, LUA_MULTRET);
  luaL_checkstack(L, 1, NULL);
  settle_unused(L, 1);
  Context *context = check_context(L, 1);
  demand(L, context_synchronize(context, EVERY_LANE, "profile"));
  add_spans(L, 2, &context->trace, first);
  return lua_gettop(L) - 1;
}

static int core_profile(lua_State *L) {
  check_function(L, 2);
  lua_settop(L, 2);
  check_context(L, 1);
  settle_unused(L, 1);
  push_function(L, run_profiled);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 2);
  Context *context = check_context(L, 1);
  demand(L, context_check_may_wait(context, "profile"));
  if (!context->info->timestamps) {
    raise_status(L, fail(ERROR_UNSUPPORTED, "profile needs timestamps, which this device lacks"));
  }
  trace_begin_profile(&context->trace);
  bool returned = call_held(L, context, 3);
  trace_end_profile(&context->trace);
  return printing_deliver(L, finish(L, context, returned, 3));
}

void open_callbacks(lua_State *L) {
  static const Method of_contexts[] = {
      {"scope", method_scope, VARIADIC}, {"record", method_record, 2}, {0}};
  static const Method of_streams[] = {{"run", method_run, VARIADIC}, {0}};
  static const Method of_buffers[] = {{"map", method_map, 2}, {0}};
  static const luaL_Reg functions[] = {{"profile", core_profile}, {NULL, NULL}};
  register_methods(L, KIND_CONTEXT, of_contexts);
  register_methods(L, KIND_STREAM, of_streams);
  register_methods(L, KIND_BUFFER, of_buffers);
  set_functions(L, functions);
}
