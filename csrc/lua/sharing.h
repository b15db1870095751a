// Vulkan handles that pass between a host and the library.
#ifndef GPU_LUA_SHARING_H
#define GPU_LUA_SHARING_H

#include "lua/state.h"

// A light userdata or an FFI pointer that is not null. It may run Lua code.
void *check_native(lua_State *L, int index, const char *name);

#endif
