#include "lua/arguments.h"

#include <math.h>
#include <string.h>

static bool to_integer(lua_State *L, int index, const char *name, int64_t *integer) {
  if (lua_type(L, index) != LUA_TNUMBER) {
    return false;
  }
  double number = lua_tonumber(L, index);
  if (!(fabs(number) <= (double)MAX_OFFSET)) {
    refuse(L, index, name, "an integer within the limit of 2^53");
  }
  *integer = (int64_t)number;
  return (double)*integer == number;
}

int64_t check_integer(lua_State *L, int index, const char *name) {
  int64_t integer;
  if (!to_integer(L, index, name, &integer)) {
    refuse(L, index, name, "an integer");
  }
  return integer;
}

uint64_t check_size(lua_State *L, int index, const char *name) {
  int64_t integer;
  if (!to_integer(L, index, name, &integer) || integer < 0) {
    refuse(L, index, name, "an integer of at least 0");
  }
  return (uint64_t)integer;
}

const char *check_text(lua_State *L, int index, const char *name) {
  if (lua_type(L, index) != LUA_TSTRING || strlen(lua_tostring(L, index)) != lua_rawlen(L, index)) {
    refuse(L, index, name, "a string with no NUL byte");
  }
  return lua_tostring(L, index);
}

void check_function(lua_State *L, int index) {
  if (!lua_isfunction(L, index)) {
    refuse(L, index, "fn", "a function");
  }
}

void check_unbroken(lua_State *L, int index, size_t length, const char *name) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) == LUA_TNUMBER && lua_tonumber(L, -2) > (double)length) {
      raise_status(L, fail(ERROR_ARGUMENT, "%s has a nil at [%zu], before its item [%s]", name,
                           length + 1, describe(L, -2).text));
    }
  }
}

void check_axes(lua_State *L, int index, const char *name, Axes *axes) {
  axes->rank = 1;
  if (to_integer(L, index, name, &axes->at[0])) {
    return;
  }
  if (!lua_istable(L, index)) {
    refuse(L, index, name, "an integer or a list of them");
  }
  size_t rank = lua_rawlen(L, index);
  if (rank < 1 || rank > MAX_RANK) {
    raise_status(L, fail(ERROR_ARGUMENT, "%s must have rank 1 to 8, got %zu", name, rank));
  }
  axes->rank = (int)rank;
  for (int axis = 0; axis < axes->rank; axis++) {
    lua_rawgeti(L, index, axis + 1);
    if (!to_integer(L, -1, name, &axes->at[axis])) {
      raise_status(L, fail(ERROR_ARGUMENT, "%s must hold integers, got %s for axis %d", name,
                           describe(L, -1).text, axis));
    }
    lua_pop(L, 1);
  }
  check_unbroken(L, index, rank, name);
}

void check_shape(lua_State *L, int index, Shape *shape) {
  Axes axes;
  check_axes(L, index, "the shape", &axes);
  demand(L, shape_from_axes(&axes, shape));
}

void push_axes(lua_State *L, Axes axes) {
  lua_createtable(L, axes.rank, 0);
  for (int axis = 0; axis < axes.rank; axis++) {
    push_count(L, (uint64_t)axes.at[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
}
