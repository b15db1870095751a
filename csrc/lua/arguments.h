// Checks of plain arguments. None of the checks allocates.
#ifndef GPU_LUA_ARGUMENTS_H
#define GPU_LUA_ARGUMENTS_H

#include "base/layout.h"
#include "lua/error.h"

// Any whole number that a double holds exactly, 2.0 included.
int64_t check_integer(lua_State *L, int index, const char *name);
// One that is at least 0.
uint64_t check_size(lua_State *L, int index, const char *name);
// A string with no NUL byte.
const char *check_text(lua_State *L, int index, const char *name);
void check_function(lua_State *L, int index);

// Refuses a list with items past its `length`, since Lua may take any nil for the end.
void check_unbroken(lua_State *L, int index, size_t length, const char *name);
// A list of integers, or a lone one as a list of it. `index` is positive.
void check_axes(lua_State *L, int index, const char *name, Axes *axes);
void check_shape(lua_State *L, int index, Shape *shape);

// It takes a copy, since allocating may end what holds the original.
void push_axes(lua_State *L, Axes axes);

#endif
