// A lease keeps the Lua value behind wrapped memory from the collector until the runtime is done
// with that memory. A graph may still use it after its buffer is closed.
#ifndef GPU_LUA_LEASE_H
#define GPU_LUA_LEASE_H

#include "lua/state.h"
#include "runtime/allocator.h"

// Pushes a lease that holds the value at `data`. It starts in the list of returned leases, so it is
// freed if the runtime never takes it.
Lease *push_lease(lua_State *L, int data);
// Lets go of the data that the runtime no longer needs. It allocates nothing.
void leases_end_returned(lua_State *L, State *state);

#endif
