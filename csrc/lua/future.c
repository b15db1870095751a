// Futures: of a buffer's contents, or of the work so far.
#include "runtime/future.h"

#include <string.h>

#include "lua/collector.h"
#include "lua/data.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/settle.h"
#include "lua/values.h"
#include "lua/wrapped.h"
#include "runtime/stream.h"

// Longer than this, a wait has no deadline.
#define MOST_SECONDS 1e9

static Future *check_future(lua_State *L) {
  return CONTAINER(check_object(L, 1, KIND_FUTURE, "self", NULL), Future, object);
}

// Pushes a future's userdata, which keeps the value at index `result` for `wait` to return.
static Handle *push_future(lua_State *L, int result) {
  Handle *handle = push_userdata(L, KIND_FUTURE, sizeof *handle);
  own_anchors(L, 1, ANCHOR_DATA);
  lua_pushvalue(L, result);
  set_anchor(L, lua_gettop(L) - 1, ANCHOR_DATA);
  return handle;
}

static int method_read_async(lua_State *L) {
  View view = check_self(L)->view;
  Data data = {.count = view.layout.count};
  lua_settop(L, 3);
  if (!lua_isnil(L, 2) || !lua_isnil(L, 3)) {
    check_later_destination(L, 2, 3, view.type, &data);
  }
  collector_pace(L, to_handle(L, 1, KIND_BUFFER));
  Handle *handle = push_future(L, 2);
  Future *future;
  PERSIST(L, future_read(check_self(L), data.count, data.bytes, &future));
  handle->object = &future->object;
  return 1;
}

static Status mark(lua_State *L, Kind kind, Future **made) {
  const Object *object = check_object(L, 1, kind, "self", NULL);
  return future_mark(object->context, stream_lanes(object), made);
}

static int method_mark(lua_State *L) {
  Kind kind = to_handle(L, 1, KIND_STREAM) ? KIND_STREAM : KIND_CONTEXT;
  check_object(L, 1, kind, "self", NULL);
  lua_settop(L, 1);
  settle_unused(L, 1);
  lua_pushboolean(L, true);
  Handle *handle = push_future(L, 2);
  Future *future;
  PERSIST(L, mark(L, kind, &future));
  handle->object = &future->object;
  return 1;
}

// Waits for at most so long, and gives whether the result has been delivered.
static bool await_future(lua_State *L, Future *future, uint64_t nanoseconds) {
  if (future->snapshot && future->destination) {
    uint64_t bytes = (uint64_t)future->count * future->snapshot->elements.type->size;
    if (!await_wrapped(L, &(HostUse){future->destination, bytes, true}, nanoseconds)) {
      return false;
    }
  }
  bool ready;
  demand(L, future_wait(future, nanoseconds, &ready));
  return ready;
}

static int method_ready(lua_State *L) {
  lua_pushboolean(L, await_future(L, check_future(L), 0));
  return 1;
}

static uint64_t check_patience(lua_State *L) {
  double seconds = lua_isnil(L, 2) ? MOST_SECONDS : lua_tonumber(L, 2);
  if (!lua_isnil(L, 2) && (lua_type(L, 2) != LUA_TNUMBER || !(seconds >= 0))) {
    refuse(L, 2, "seconds", "a number of at least 0");
  }
  return seconds >= MOST_SECONDS ? FOREVER : (uint64_t)(seconds * 1e9);
}

// Building the table can run a finalizer that closes the future and frees its snapshot, so the
// table is built from a copy.
static void make_result(lua_State *L) {
  const Snapshot *snapshot = check_future(L)->snapshot;
  const Type *type = snapshot->elements.type;
  Shape shape;
  snapshot_contents(snapshot, &shape);
  size_t size = (size_t)shape_count(&shape) * type->size;
  void *copy = push_scratch(L, size);
  if (check_future(L)->snapshot) {
    memcpy(copy, snapshot_contents(snapshot, &shape), size);
    push_nested(L, type, &shape, copy);
    set_anchor(L, 1, ANCHOR_DATA);
    future_drop_snapshot(check_future(L));
  }
}

static int method_wait(lua_State *L) {
  Future *future = check_future(L);
  lua_settop(L, 2);
  demand(L, context_check_may_wait(future->object.context, "wait"));
  if (!await_future(L, future, check_patience(L))) {
    lua_pushnil(L);
    lua_pushliteral(L, "timeout");
    return 2;
  }
  if (future->snapshot) {
    make_result(L);
  }
  push_anchor(L, 1, ANCHOR_DATA);
  return 1;
}

void open_futures(lua_State *L) {
  static const Method methods[] = {{"ready", method_ready, 1}, {"wait", method_wait, 2}, {0}};
  static const Method of_buffers[] = {{"readAsync", method_read_async, 3}, {0}};
  static const Method of_queues[] = {{"mark", method_mark, 1}, {0}};
  register_methods(L, KIND_FUTURE, methods);
  register_methods(L, KIND_BUFFER, of_buffers);
  register_methods(L, KIND_CONTEXT, of_queues);
  register_methods(L, KIND_STREAM, of_queues);
}
