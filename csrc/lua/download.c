// The transfers that every provider has: of a whole dense buffer, at once or by a snapshot.
#include "lua/collector.h"
#include "lua/data.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/settle.h"
#include "lua/values.h"
#include "runtime/snapshot.h"
#include "runtime/transfer.h"

static Buffer *check_dense(lua_State *L) {
  settle_buffers(L, 1, lua_gettop(L));
  Buffer *buffer = check_buffer(L, 2, "the buffer", check_context(L, 1));
  if (!buffer->dense) {
    raise_status(L, fail(ERROR_ARGUMENT, "the buffer must be dense, got a strided view"));
  }
  return buffer;
}

static void check_length(lua_State *L, const Data *data, uint32_t count) {
  if (data->count != count) {
    raise_status(L, fail(ERROR_ARGUMENT,
                         "the data must have the buffer's %" PRIu32 " elements, got %" PRIu32,
                         count, data->count));
  }
}

static int method_upload(lua_State *L) {
  View view = check_dense(L)->view;
  Data data;
  lua_settop(L, 3);
  check_data(L, 3, 0, view.type, &data);
  check_length(L, &data, view.layout.count);
  PERSIST(L, transfer_write(check_dense(L), (Range){0, data.count}, data.bytes));
  return 0;
}

// Where the elements go first: into `dest`, or into scratch if that is a table.
static void *prepare_destination(lua_State *L, const View *view) {
  lua_settop(L, 3);
  if (lua_istable(L, 3)) {
    return push_scratch(L, view_bytes(view));
  }
  Data data;
  check_destination(L, 3, 0, view->type, &data);
  check_length(L, &data, view->layout.count);
  return data.bytes;
}

// Returns the destination. If that is a table, it is filled as a flat list, and any items past the
// elements are removed.
static int deliver(lua_State *L, const Type *type, uint32_t count, void *bytes) {
  lua_pushvalue(L, 3);
  if (lua_istable(L, 3)) {
    set_values(L, type, count, bytes);
    for (size_t place = lua_rawlen(L, 3); place > count; place--) {
      lua_pushnil(L);
      lua_rawseti(L, 3, (int)place);
    }
  }
  return 1;
}

static int method_download(lua_State *L) {
  View view = check_dense(L)->view;
  void *bytes = prepare_destination(L, &view);
  Shape shape;
  PERSIST(L, transfer_shape(check_dense(L), &shape));
  PERSIST(L, transfer_read(check_dense(L), (Range){0, shape_count(&shape)}, bytes));
  return deliver(L, view.type, shape_count(&shape), bytes);
}

static int method_enqueue_download(lua_State *L) {
  PERSIST(L, snapshot_enqueue(check_dense(L)));
  return 0;
}

static int method_read_downloaded(lua_State *L) {
  View view = check_dense(L)->view;
  void *bytes = prepare_destination(L, &view);
  uint32_t count;
  demand(L, snapshot_dequeue(check_dense(L), bytes, &count));
  return deliver(L, view.type, count, bytes);
}

void open_downloads(lua_State *L) {
  static const Method methods[] = {{"upload", method_upload, 3},
                                   {"download", method_download, 3},
                                   {"enqueueDownload", method_enqueue_download, 2},
                                   {"readDownloaded", method_read_downloaded, 3},
                                   {0}};
  register_methods(L, KIND_CONTEXT, methods);
}
