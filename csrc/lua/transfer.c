// A buffer's methods that move its elements to and from the host.
#include "runtime/transfer.h"
#include "base/arithmetic.h"
#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/data.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/printing.h"
#include "lua/values.h"

// One element of up to this size is kept on the C stack, and a larger one in scratch.
enum { SMALL_BYTES = 256 };

static uint64_t check_first(lua_State *L) {
  return lua_isnil(L, 3) ? 0 : check_size(L, 3, "first");
}

static Status write_buffer(lua_State *L) {
  Buffer *to = check_self(L);
  Buffer *from = check_buffer(L, 2, "the data", to->object.context);
  uint32_t available = from->view.layout.count;
  Range range = {check_first(L), lua_isnil(L, 4) ? available : check_size(L, 4, "count")};
  if (range.count > available) {
    return fail(ERROR_ARGUMENT, "count is %" PRIu64 ", but the data has only %" PRIu32, range.count,
                available);
  }
  return transfer_copy(to, range, from);
}

static int method_write(lua_State *L) {
  const Type *type = check_self(L)->view.type;
  lua_settop(L, 4);
  if (to_handle(L, 2, KIND_BUFFER)) {
    PERSIST(L, write_buffer(L));
  } else {
    Data data;
    check_data(L, 2, 4, type, &data);
    PERSIST(L, transfer_write(check_self(L), (Range){check_first(L), data.count}, data.bytes));
  }
  lua_settop(L, 1);
  return 1;
}

// Of a counted view, it reads only the part of the range that lies within the length.
static Status read_range(Buffer *buffer, Range range, void *bytes) {
  if (buffer_is_counted(buffer) && range.first + range.count <= buffer->view.layout.count) {
    Shape shape;
    TRY(transfer_shape(buffer, &shape));
    range.count = least(range.count, shape_count(&shape) - least(shape_count(&shape), range.first));
  }
  return transfer_read(buffer, range, bytes);
}

static int method_read(lua_State *L) {
  const Type *type = check_self(L)->view.type;
  Data data;
  lua_settop(L, 4);
  check_destination(L, 2, 4, type, &data);
  PERSIST(L, read_range(check_self(L), (Range){check_first(L), data.count}, data.bytes));
  lua_settop(L, 2);
  return 1;
}

// Pushes scratch that holds all of the elements.
static void *read_all(lua_State *L, const Type *type, Shape *shape) {
  PERSIST(L, transfer_shape(check_self(L), shape));
  void *bytes = push_scratch(L, (uint64_t)shape_count(shape) * type->size);
  PERSIST(L, transfer_read(check_self(L), (Range){0, shape_count(shape)}, bytes));
  return bytes;
}

static int method_to_table(lua_State *L) {
  const Type *type = check_self(L)->view.type;
  Shape shape;
  void *bytes = read_all(L, type, &shape);
  push_nested(L, type, &shape, bytes);
  return 1;
}

static int method_to_bytes(lua_State *L) {
  const Type *type = check_self(L)->view.type;
  Shape shape;
  const void *bytes = read_all(L, type, &shape);
  lua_pushlstring(L, bytes, (size_t)shape_count(&shape) * type->size);
  return 1;
}

static Status read_item(Buffer *buffer, const Axes *indices, void *bytes) {
  Shape shape;
  Layout layout;
  uint32_t position;
  TRY(transfer_shape(buffer, &shape));
  layout_dense(&shape, &layout);
  TRY(layout_position(&layout, indices, &position));
  return transfer_read(buffer, (Range){position, 1}, bytes);
}

static int method_item(lua_State *L) {
  const Type *type = check_self(L)->view.type;
  Axes indices = {.rank = drop_trailing_nils(L, 1) - 1};
  if (indices.rank > MAX_RANK) {
    raise_status(L, fail(ERROR_ARGUMENT, "%d indices pass the limit of rank 8", indices.rank));
  }
  for (int axis = 0; axis < indices.rank; axis++) {
    indices.at[axis] = check_integer(L, axis + 2, "an index");
  }
  uint8_t small[SMALL_BYTES];
  void *bytes = type->size <= sizeof small ? small : push_scratch(L, type->size);
  PERSIST(L, read_item(check_self(L), &indices, bytes));
  push_value(L, type, bytes);
  return printing_deliver(L, 1);
}

static int method_fill(lua_State *L) {
  const Type *type = check_self(L)->view.type;
  lua_settop(L, 2);
  uint8_t small[SMALL_BYTES];
  void *bytes = type->size <= sizeof small ? small : push_scratch(L, type->size);
  encode_value(L, 2, type, bytes, "the value");
  PERSIST(L, transfer_fill(check_self(L), bytes));
  lua_settop(L, 1);
  return 1;
}

void open_transfers(lua_State *L) {
  static const Method methods[] = {{"write", method_write, 4},
                                   {"read", method_read, 4},
                                   {"toTable", method_to_table, 1},
                                   {"toBytes", method_to_bytes, 1},
                                   {"item", method_item, VARIADIC},
                                   {"fill", method_fill, 2},
                                   {0}};
  register_methods(L, KIND_BUFFER, methods);
}
