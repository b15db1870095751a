#include "lua/data.h"

#include <string.h>

#include "base/arithmetic.h"
#include "lua/arguments.h"
#include "lua/types.h"
#include "lua/values.h"
#include "lua/wrapped.h"

// LuaJIT cannot allocate a userdata of 2 GiB or more.
#define MOST_SCRATCH (LUA_VERSION_NUM == 501 ? (uint64_t)INT32_MAX - 256 : (uint64_t)SIZE_MAX / 2)
// The deepest that a table of data can nest: a buffer's axes, and then those within one element,
// such as an array of matrices.
enum { MAX_NESTING = MAX_RANK + 4 };

void *push_scratch(lua_State *L, uint64_t bytes) {
  if (bytes > MOST_SCRATCH) {
    raise_status(L, fail(ERROR_MEMORY, "%" PRIu64 " bytes are too many for a Lua value", bytes));
  }
  return lua_newuserdata(L, bytes);
}

// Follows the first item of each nested table inward. It records each table's length, and gives the
// depth. A complex number is no level, since a plain number may stand in its place.
static int measure_nesting(lua_State *L, int index, const Type *type,
                           int64_t lengths[MAX_NESTING + 1]) {
  int depth = 0;
  lua_pushvalue(L, index);
  while (depth <= MAX_NESTING && lua_istable(L, -1)) {
    if (depth > 0 && type->kind == TYPE_COMPLEX && is_record(L, lua_gettop(L))) {
      break;
    }
    lengths[depth++] = (int64_t)lua_rawlen(L, -1);
    lua_rawgeti(L, -1, 1);
    lua_replace(L, -2);
  }
  lua_pop(L, 1);
  return depth;
}

// How many of the innermost tables make up one element.
static int element_nesting(const Type *type, int64_t innermost) {
  if (innermost == 0 && type->components > 0) {
    return 0;
  }
  if (type->kind == TYPE_ARRAY && innermost == type->components) {
    return 1;
  }
  int depth = 0;
  for (; type->kind == TYPE_ARRAY; type = type->element) {
    depth++;
  }
  return depth + (type->kind == TYPE_STRUCT);
}

// Refuses a table that counts from 0, or that has only names.
static void check_list(lua_State *L, int index, uint32_t length) {
  luaL_checkstack(L, 2, NULL);
  lua_rawgeti(L, index, 0);
  if (!lua_isnil(L, -1)) {
    raise_status(L, fail(ERROR_ARGUMENT, "the data must be a list that starts at 1, as Lua's do, "
                                         "but it has an item at index 0"));
  }
  if (length > 0) {
    lua_pop(L, 1);
  } else if (lua_next(L, index)) {
    raise_status(L, fail(ERROR_ARGUMENT, "the data must be a list of elements, got the key %s",
                         describe(L, -2).text));
  }
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_RANK deep
static uint8_t *encode_rows(lua_State *L, int index, const Type *type, const Shape *shape, int axis,
                            uint8_t *bytes) {
  uint32_t length = shape->dims[axis];
  if (!lua_istable(L, index) || lua_rawlen(L, index) != length) {
    raise_status(L, fail(ERROR_ARGUMENT,
                         "the data is ragged: its first items give the shape %s, but along axis %d "
                         "there is %s",
                         shape_text(shape).text, axis, describe(L, index).text));
  }
  check_list(L, index, length);
  if (axis == shape->rank - 1) {
    encode_list(L, index, type, length, bytes, "each element of the data");
    return bytes + (size_t)length * type->size;
  }
  check_unbroken(L, index, length, "the data");
  for (uint32_t row = 0; row < length; row++) {
    lua_rawgeti(L, index, (int)row + 1);
    bytes = encode_rows(L, lua_gettop(L), type, shape, axis + 1, bytes);
    lua_pop(L, 1);
  }
  return bytes;
}

static void take_table(lua_State *L, int index, const Type *type, Data *data) {
  int64_t lengths[MAX_NESTING + 1] = {0};
  int depth = measure_nesting(L, index, type, lengths);
  // The components of vectors may come as one flat list.
  bool flat = depth == 1 && type->packed && lengths[0] % type->components == 0;
  Axes axes = {.rank = depth - element_nesting(type, lengths[depth - 1])};
  axes.rank = axes.rank < 1 ? 1 : axes.rank;
  if (axes.rank > MAX_RANK) {
    raise_status(L, fail(ERROR_ARGUMENT, "the data is nested past the limit of rank 8"));
  }
  memcpy(axes.at, lengths, (size_t)axes.rank * sizeof axes.at[0]);
  demand(L, shape_from_axes(&axes, &data->shape));
  const Type *item = flat ? type->scalar : type;
  data->bytes = push_scratch(L, (uint64_t)shape_count(&data->shape) * item->size);
  encode_rows(L, index, item, &data->shape, 0, data->bytes);
  data->shape.dims[0] /= flat ? type->components : 1;
}

// C cannot inspect FFI data, so a Lua function, `core.hooks.readMemory`, checks its element type
// and gives its address, its size and whether it is const.
static void *take_cdata(lua_State *L, int index, const Type *type, size_t *size, bool *constant) {
  void *bytes;
  push_hook(L, "readMemory");
  lua_pushvalue(L, index);
  if (type) {
    push_type(L, type);
  }
  lua_call(L, type ? 2 : 1, 3);
  memcpy(&bytes, lua_topointer(L, -3), sizeof bytes);
  *size = lua_isnil(L, -2) ? SIZE_MAX : (size_t)lua_tonumber(L, -2);
  *constant = lua_toboolean(L, -1);
  lua_pop(L, 3);
  return bytes;
}

// Null for a value that is not memory.
static void *take_memory(lua_State *L, int index, const Type *type, size_t *size, bool *constant) {
  int given = lua_type(L, index);
  *size = SIZE_MAX;
  *constant = given == LUA_TSTRING;
  if (given == LUA_TSTRING) {
    return (void *)lua_tolstring(L, index, size);
  }
  void *bytes = given == TYPE_CDATA ? take_cdata(L, index, type, size, constant) : NULL;
  bytes = given == LUA_TLIGHTUSERDATA ? lua_touserdata(L, index) : bytes;
  if (!bytes && (given == TYPE_CDATA || given == LUA_TLIGHTUSERDATA)) {
    raise_status(L, fail(ERROR_ARGUMENT, "the data is a null pointer"));
  }
  return bytes;
}

const void *check_bytes(lua_State *L, int index, const char *name, size_t *size) {
  bool constant;
  const void *bytes = take_memory(L, index, NULL, size, &constant);
  if (!bytes) {
    refuse(L, index, name, "a string of bytes, or FFI data");
  }
  // No call takes more bytes through a bare pointer than a uniform block holds.
  await_wrapped(L, &(HostUse){bytes, least(*size, MAX_ELEMENT_BYTES), false}, FOREVER);
  return bytes;
}

// `available` is what the data holds, if it is not a pointer.
static void take_count(lua_State *L, int count, uint64_t available, Data *data) {
  bool counted = count && !lua_isnil(L, count);
  if (data->pointer && !counted) {
    raise_status(L, fail(ERROR_ARGUMENT, count ? "a pointer needs a count"
                                               : "this call takes no pointer, only an FFI array"));
  }
  uint64_t wanted = counted ? check_size(L, count, "count") : available;
  if (!data->pointer && wanted > available) {
    raise_status(L, fail(ERROR_ARGUMENT, "count is %" PRIu64 ", but the data has only %" PRIu64,
                         wanted, available));
  }
  if (counted || data->shape.rank == 0) {
    demand(L, shape_from_axes(&(Axes){1, {(int64_t)wanted}}, &data->shape));
  }
  data->count = (uint32_t)wanted;
}

static bool take_elements(lua_State *L, int index, int count, const Type *type, Data *data) {
  size_t size;
  *data = (Data){0};
  data->bytes = take_memory(L, index, type, &size, &data->constant);
  data->pointer = size == SIZE_MAX;
  if (!data->bytes) {
    return false;
  }
  if (!data->pointer && size % type->size != 0) {
    raise_status(L, fail(ERROR_ARGUMENT,
                         "the data's %zu bytes are not whole elements of %s, which takes %" PRIu32,
                         size, type->name, type->size));
  }
  take_count(L, count, size / type->size, data);
  return true;
}

static void await_data(lua_State *L, const Data *data, const Type *type, bool writes) {
  await_wrapped(L, &(HostUse){data->bytes, (uint64_t)data->count * type->size, writes}, FOREVER);
}

void check_memory(lua_State *L, int index, int count, const Type *type, Data *data) {
  if (!take_elements(L, index, count, type, data)) {
    refuse(L, index, "the data", "a string, an FFI array or a pointer");
  }
  await_data(L, data, type, !data->constant);
}

void check_later_destination(lua_State *L, int index, int count, const Type *type, Data *data) {
  if (lua_type(L, index) == LUA_TSTRING || !take_elements(L, index, count, type, data) ||
      data->constant) {
    refuse(L, index, "dest", "an FFI array or a pointer that can be written");
  }
}

void check_destination(lua_State *L, int index, int count, const Type *type, Data *data) {
  check_later_destination(L, index, count, type, data);
  await_data(L, data, type, true);
}

void check_data(lua_State *L, int index, int count, const Type *type, Data *data) {
  if (lua_istable(L, index)) {
    *data = (Data){0};
    take_table(L, index, type, data);
    take_count(L, count, shape_count(&data->shape), data);
  } else if (take_elements(L, index, count, type, data)) {
    await_data(L, data, type, false);
  } else {
    refuse(L, index, "the data", "a table, a string, an FFI array or a pointer");
  }
}
