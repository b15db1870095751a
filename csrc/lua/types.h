// Element types as userdata, which the registry keeps for the life of the state.
#ifndef GPU_LUA_TYPES_H
#define GPU_LUA_TYPES_H

#include "base/type.h"
#include "lua/state.h"

// Takes a name, a type object or an FFI ctype, at a positive index. It may run Lua code.
const Type *check_type(lua_State *L, int index);
// The type object in a field of the table at `index`, or null.
const Type *get_type(lua_State *L, int index, const char *key);
const Type *named_type(lua_State *L, const char *name);

static inline void push_type(lua_State *L, const Type *type) {
  push_reference(L, (int)type->id);
}

#endif
