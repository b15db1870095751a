#include "lua/values.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "lua/arguments.h"
#include "lua/types.h"

// Each level of nesting takes a few slots of the Lua stack.
enum { NESTING_SLOTS = 8 };
// Lists of this length and more are converted by a loop in Lua; see `try_hook`. For shorter ones
// the call would cost more than it saves.
enum { HOOKED_COUNT = 64 };

// Any integer from -2^63 to 2^64 - 1, in two's complement.
typedef struct Integer {
  uint64_t bits;
  bool negative;
} Integer;

static _Noreturn void refuse_value(lua_State *L, int index, const Type *type, const char *name) {
  static const char *const wanted[] = {[TYPE_BOOL] = "a boolean, 0 or 1",
                                       [TYPE_SIGNED] = "an integer in its range",
                                       [TYPE_UNSIGNED] = "an integer in its range",
                                       [TYPE_FLOAT] = "a number",
                                       [TYPE_ARRAY] = "a list of its length",
                                       [TYPE_STRUCT] = "a table by field name",
                                       [TYPE_OPAQUE] = "a string of its size",
                                       [TYPE_COMPLEX] = "a number or a table of re and im"};
  raise_status(L, fail(ERROR_ARGUMENT, "%s is of type %s, so it must be %s, got %s", name,
                       type->name, wanted[type->kind], describe(L, index).text));
}

static bool fits(const Type *type, Integer integer) {
  uint64_t most = type->kind == TYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type->size);
  if (type->kind != TYPE_SIGNED) {
    return !integer.negative && integer.bits <= most;
  }
  return (integer.negative ? ~integer.bits : integer.bits) <= most / 2;
}

// The nearest double could land on a tie between two narrower floats. This one cannot, since its
// last bit is set if any bit was cut off.
static double odd_double(Integer integer) {
  const uint64_t cut = 0x7ff;
  uint64_t size = integer.negative ? 0 - integer.bits : integer.bits;
  size = size >> 53 ? (size | ((size & cut) + cut)) & ~cut : size;
  return integer.negative ? -(double)size : (double)size;
}

static bool store_integer(const Type *type, Integer integer, void *bytes) {
  if (type->kind == TYPE_FLOAT) {
    double nearest = integer.negative ? (double)(int64_t)integer.bits : (double)integer.bits;
    scalar_store_float(type, type->format == FORMAT_BFLOAT16 ? odd_double(integer) : nearest,
                       bytes);
    return true;
  }
  scalar_store_integer(type, integer.bits, bytes);
  return fits(type, integer);
}

static bool store_number(const Type *type, double number, void *bytes) {
  if (type->kind == TYPE_FLOAT) {
    scalar_store_float(type, number, bytes);
    return true;
  }
  if (number >= 0x1p63 && number < 0x1p64) {
    return store_integer(type, (Integer){(uint64_t)number, false}, bytes);
  }
  return number >= -0x1p63 && number < 0x1p63 && (double)(int64_t)number == number &&
         store_integer(type, (Integer){(uint64_t)(int64_t)number, number < 0}, bytes);
}

// C cannot inspect FFI data, so `core.hooks.readNumber` does. It gives the value as a number; for a
// 64-bit integer, whether that is signed; and nothing for data that is no number.
static bool store_cdata(lua_State *L, int index, const Type *type, void *bytes) {
  lua_pushvalue(L, index);
  push_hook(L, "readNumber");
  lua_pushvalue(L, -2);
  lua_call(L, 1, 1);
  bool stored = lua_type(L, -1) == LUA_TNUMBER && store_number(type, lua_tonumber(L, -1), bytes);
  if (lua_isboolean(L, -1)) {
    Integer integer;
    memcpy(&integer.bits, lua_topointer(L, -2), sizeof integer.bits);
    integer.negative = lua_toboolean(L, -1) && (int64_t)integer.bits < 0;
    stored = store_integer(type, integer, bytes);
  }
  lua_pop(L, 2);
  return stored;
}

static inline bool store_scalar(lua_State *L, int index, const Type *type, void *bytes) {
  int given = lua_type(L, index);
  if (given == LUA_TNUMBER) {
#if LUA_VERSION_NUM >= 503
    // Lua holds an unsigned integer past 2^63 as a negative one, so u64 takes those back.
    if ((type->kind != TYPE_FLOAT || type->format == FORMAT_BFLOAT16) && lua_isinteger(L, index)) {
      lua_Integer integer = lua_tointeger(L, index);
      bool wrapped = type->kind == TYPE_UNSIGNED && type->size == sizeof integer;
      return store_integer(type, (Integer){(uint64_t)integer, integer < 0 && !wrapped}, bytes);
    }
#endif
    return store_number(type, lua_tonumber(L, index), bytes);
  }
  if (given == LUA_TBOOLEAN && type->kind == TYPE_BOOL) {
    return store_integer(type, (Integer){(uint64_t)lua_toboolean(L, index), false}, bytes);
  }
  return given == TYPE_CDATA && store_cdata(L, index, type, bytes);
}

// LuaJIT compiles a loop over a table to a tenth of the time that its C interface takes. The hook
// gets a table, the elements, their count and their type, and gives nil if it did not do the job.
static bool try_hook(lua_State *L, const char *hook, int list, const Type *type, uint32_t count,
                     uint8_t *bytes) {
  if (count < HOOKED_COUNT || !type_is_scalar(type)) {
    return false;
  }
  push_hook(L, hook);
  if (!lua_isnil(L, -1)) {
    lua_pushvalue(L, list);
    lua_pushlightuserdata(L, bytes);
    push_count(L, count);
    push_type(L, type);
    lua_call(L, 4, 1);
  }
  bool done = !lua_isnil(L, -1);
  lua_pop(L, 1);
  return done;
}

// LuaJIT encodes all values but numbers in the payload bits of NaN, and its FFI loads a float
// without checking. A NaN from the device could thus be taken for a pointer, so each becomes the
// standard NaN first.
static void make_nans_plain(const Type *type, uint32_t count, void *bytes) {
  for (float *at = bytes; type->format == FORMAT_BINARY32 && at < (float *)bytes + count; at++) {
    *at = isnan(*at) ? NAN : *at;
  }
  for (double *at = bytes; type->format == FORMAT_BINARY64 && at < (double *)bytes + count; at++) {
    *at = isnan(*at) ? NAN : *at;
  }
}

// NOLINTBEGIN(misc-no-recursion): types nest to a bounded depth

// Stores a value without clearing its padding, because the columns of a row-major matrix are
// interleaved: the padding of one holds the elements of the others.
static void store_value(lua_State *L, int index, const Type *type, uint8_t *bytes,
                        const char *name);

static void store_list(lua_State *L, int index, const Type *type, uint32_t count, uint32_t stride,
                       uint8_t *bytes, const char *name) {
  int top = lua_gettop(L);
  bool scalar = type_is_scalar(type);
  for (uint32_t place = 0; place < count; place++, bytes += stride) {
    lua_rawgeti(L, index, (int)place + 1);
    if (!scalar || !store_scalar(L, -1, type, bytes)) {
      store_value(L, top + 1, type, bytes, name);
    }
    lua_settop(L, top);
  }
}

// A matrix may also come as one flat list.
static bool store_array(lua_State *L, int index, const Type *type, uint8_t *bytes,
                        const char *name) {
  size_t length = lua_rawlen(L, index);
  if (length == type->count) {
    store_list(L, index, type->element, type->count, type->stride, bytes, name);
    return true;
  }
  for (uint32_t place = 0; length == type->components && place < length; place++) {
    lua_rawgeti(L, index, (int)place + 1);
    store_value(L, lua_gettop(L), type->scalar, bytes + type_component_offset(type, place), name);
    lua_pop(L, 1);
  }
  return length == type->components && length > 0;
}

// Pushes the table that the one at `index` inherits from, or gives false and pushes nothing. It
// searches the metatable for `__index`, since pushing that name could run a finalizer.
static bool push_parent(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) {
    return false;
  }
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "__index") == 0 &&
        lua_istable(L, -1)) {
      lua_replace(L, -3);
      lua_pop(L, 1);
      return true;
    }
  }
  lua_pop(L, 1);
  return false;
}

// Whether the key under the top of the stack is in one of the tables from `first` to `last`.
static bool is_overridden(lua_State *L, int first, int last) {
  bool found = false;
  for (int table = first; table <= last && !found; table++) {
    lua_pushvalue(L, -2);
    lua_rawget(L, table);
    found = !lua_isnil(L, -1);
    lua_pop(L, 1);
  }
  return found;
}

// An object may take members from its class, as defaults. A class has methods and other keys too,
// which are passed over.
static void store_inherited(lua_State *L, int index, const Type *type, uint8_t *bytes) {
  enum { MOST_ANCESTORS = 32 }; // which also ends a chain that loops
  lua_pushvalue(L, index);
  int object = lua_gettop(L);
  for (int heir = object; heir < object + MOST_ANCESTORS && push_parent(L, heir); heir++) {
    luaL_checkstack(L, NESTING_SLOTS, NULL);
    for (lua_pushnil(L); lua_next(L, heir + 1); lua_pop(L, 1)) {
      const Field *field =
          lua_type(L, -2) == LUA_TSTRING ? type_field(type, lua_tostring(L, -2)) : NULL;
      if (field && !lua_isfunction(L, -1) && !is_overridden(L, object, heir)) {
        store_value(L, lua_gettop(L), field->type, bytes + field->offset, field->name);
      }
    }
  }
  lua_settop(L, object - 1);
}

static bool store_struct(lua_State *L, int index, const Type *type, uint8_t *bytes) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    const Field *field =
        lua_type(L, -2) == LUA_TSTRING ? type_field(type, lua_tostring(L, -2)) : NULL;
    if (!field) {
      raise_status(L, fail(ERROR_ARGUMENT, "the %s %s has no member %s",
                           type->kind == TYPE_STRUCT ? "struct" : "type", type->name,
                           describe(L, -2).text));
    }
    store_value(L, lua_gettop(L), field->type, bytes + field->offset, field->name);
  }
  store_inherited(L, index, type, bytes);
  return true;
}

bool is_record(lua_State *L, int index) {
  if (!lua_istable(L, index) || lua_rawlen(L, index) > 0) {
    return false;
  }
  int top = lua_gettop(L);
  lua_pushnil(L);
  bool found = lua_next(L, index) || lua_getmetatable(L, index);
  lua_settop(L, top);
  return found;
}

static bool store_complex(lua_State *L, int index, const Type *type, uint8_t *bytes) {
  luaL_checkstack(L, NESTING_SLOTS, NULL);
  memset(bytes, 0, type->size);
  return is_record(L, index) ? store_struct(L, index, type, bytes)
                             : store_scalar(L, index, type->scalar, bytes);
}

static void store_value(lua_State *L, int index, const Type *type, uint8_t *bytes,
                        const char *name) {
  bool stored = false;
  if (type_is_scalar(type)) {
    stored = store_scalar(L, index, type, bytes);
  } else if (type->kind == TYPE_COMPLEX) {
    stored = store_complex(L, index, type, bytes);
  } else if (type->kind == TYPE_OPAQUE) {
    stored = lua_type(L, index) == LUA_TSTRING && lua_rawlen(L, index) == type->size;
    memcpy(bytes, stored ? lua_tostring(L, index) : "", stored ? type->size : 0);
  } else if (lua_istable(L, index)) {
    luaL_checkstack(L, NESTING_SLOTS, NULL);
    stored = type->kind == TYPE_STRUCT ? store_struct(L, index, type, bytes)
                                       : store_array(L, index, type, bytes, name);
  }
  if (!stored) {
    refuse_value(L, index, type, name);
  }
}

void encode_value(lua_State *L, int index, const Type *type, void *bytes, const char *name) {
  if (!type->packed) {
    memset(bytes, 0, type->size);
  }
  store_value(L, index, type, bytes, name);
}

void encode_list(lua_State *L, int index, const Type *type, uint32_t count, uint8_t *bytes,
                 const char *name) {
  if (!type->packed) {
    memset(bytes, 0, (size_t)count * type->size);
  }
  luaL_checkstack(L, NESTING_SLOTS, NULL);
  if (!try_hook(L, "storeNumbers", index, type, count, bytes)) {
    check_unbroken(L, index, count, "the list");
    store_list(L, index, type, count, type->size, bytes, name);
  }
}

static void push_integer(lua_State *L, const Type *type, uint64_t bits) {
#if LUA_VERSION_NUM >= 503
  (void)type;
  lua_pushinteger(L, (lua_Integer)bits);
#else
  bool is_signed = type->kind == TYPE_SIGNED;
  uint64_t size = is_signed && (int64_t)bits < 0 ? 0 - bits : bits;
  if (size <= (uint64_t)MAX_OFFSET) {
    lua_pushnumber(L, (double)(int64_t)bits);
    return;
  }
  push_hook(L, "makeInteger");
  if (lua_isnil(L, -1)) {
    raise_status(L,
                 fail(ERROR_UNSUPPORTED, "this Lua has no exact number for an integer past 2^53; "
                                         "read it with toBytes"));
  }
  push_count(L, bits >> 32);
  push_count(L, bits & UINT32_MAX);
  lua_pushboolean(L, is_signed);
  lua_call(L, 3, 1);
#endif
}

static inline void push_scalar(lua_State *L, const Type *type, const void *bytes) {
  if (type->kind == TYPE_FLOAT) {
    lua_pushnumber(L, scalar_load_float(type, bytes));
  } else if (type->kind == TYPE_BOOL) {
    lua_pushboolean(L, *(const uint8_t *)bytes);
  } else {
    push_integer(L, type, scalar_load_integer(type, bytes));
  }
}

static void push_list(lua_State *L, uint32_t count) {
  if (count > INT_MAX) {
    raise_status(L, fail(ERROR_MEMORY, "%" PRIu32 " items are too many for a Lua table", count));
  }
  luaL_checkstack(L, NESTING_SLOTS, NULL);
  lua_createtable(L, (int)count, 0);
}

static void set_items(lua_State *L, const Type *type, uint32_t count, uint32_t stride,
                      const uint8_t *bytes) {
  bool scalar = type_is_scalar(type);
  for (uint32_t place = 0; place < count; place++, bytes += stride) {
    if (scalar) {
      push_scalar(L, type, bytes);
    } else {
      push_value(L, type, bytes);
    }
    lua_rawseti(L, -2, (int)place + 1);
  }
}

void push_value(lua_State *L, const Type *type, const void *bytes) {
  if (type_is_scalar(type)) {
    push_scalar(L, type, bytes);
  } else if (type->kind == TYPE_OPAQUE) {
    lua_pushlstring(L, bytes, type->size);
  } else if (type->kind == TYPE_ARRAY) {
    push_list(L, type->count);
    set_items(L, type->element, type->count, type->stride, bytes);
  } else {
    luaL_checkstack(L, NESTING_SLOTS, NULL);
    lua_createtable(L, 0, (int)type->count);
    for (const Field *field = type->fields; field < type->fields + type->count; field++) {
      push_value(L, field->type, (const uint8_t *)bytes + field->offset);
      lua_setfield(L, -2, field->name);
    }
  }
}

void set_values(lua_State *L, const Type *type, uint32_t count, uint8_t *bytes) {
  make_nans_plain(type, LUA_VERSION_NUM == 501 ? count : 0, bytes);
  if (!try_hook(L, "loadNumbers", lua_gettop(L), type, count, bytes)) {
    set_items(L, type, count, type->size, bytes);
  }
}

void push_nested(lua_State *L, const Type *type, const Shape *shape, uint8_t *bytes) {
  push_list(L, shape->dims[0]);
  if (shape->rank == 1) {
    set_values(L, type, shape->dims[0], bytes);
    return;
  }
  Shape inner = {.rank = shape->rank - 1};
  memcpy(inner.dims, shape->dims + 1, (size_t)inner.rank * sizeof inner.dims[0]);
  size_t row_bytes = (size_t)shape_count(&inner) * type->size;
  for (uint32_t row = 0; row < shape->dims[0]; row++) {
    push_nested(L, type, &inner, bytes + row * row_bytes);
    lua_rawseti(L, -2, (int)row + 1);
  }
}
// NOLINTEND(misc-no-recursion)
