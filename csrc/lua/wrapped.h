// Keeps the host's own use of some memory in order with the devices' work on it. Any context of the
// Lua state may have wrapped that memory.
#ifndef GPU_LUA_WRAPPED_H
#define GPU_LUA_WRAPPED_H

#include "lua/state.h"
#include "runtime/host.h"

// Waits for at most so long for the work that `use` must follow, and gives whether that is done.
// It raises a fault of that work, and runs no Lua code.
bool await_wrapped(lua_State *L, const HostUse *use, uint64_t nanoseconds);

// For a buffer that has just been wrapped. Contexts cannot order their work by each other's, so
// memory that two of them have wrapped becomes synchronous in both.
void share_wrapped(lua_State *L, Buffer *buffer);

#endif
