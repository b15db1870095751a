// Registering the public functions. Lua drops a surplus argument in silence, which would turn
// `x:clone "f16"` into a plain copy, so each function states how many it takes.
#ifndef GPU_LUA_METHOD_H
#define GPU_LUA_METHOD_H

#include "lua/state.h"

enum {
  // Added to a count, it makes the refusal of NumPy's `reshape(2, 3)` explain that a list is
  // wanted.
  ENDS_IN_LIST = 0x100,
  // In place of a count: the function checks for itself, and is called directly.
  VARIADIC = -1
};

typedef struct Method {
  const char *name; // null ends a list
  lua_CFunction function;
  int arguments; // the most that it takes, `self` included
} Method;

// Adds functions to the table on top of the stack. The list must be static.
void set_methods(lua_State *L, const Method *methods);
// Adds methods to a kind of userdata.
void register_methods(lua_State *L, Kind kind, const Method *methods);

// Drops the nils at the top of the stack, which are no arguments, but keeps `least` values. Gives
// how many values are left.
static inline int drop_trailing_nils(lua_State *L, int least) {
  int top = lua_gettop(L);
  for (; top > least && lua_isnil(L, top); top--) {
    lua_pop(L, 1);
  }
  return top;
}

#endif
