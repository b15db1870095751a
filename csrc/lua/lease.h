// Keeps wrapped data alive until the runtime gives it back, which a graph may delay past its
// buffer.
#ifndef GPU_LUA_LEASE_H
#define GPU_LUA_LEASE_H

#include "lua/state.h"
#include "runtime/allocator.h"

// Pushes a lease that holds the value at `data`. It counts as returned until the runtime takes it.
Lease *push_lease(lua_State *L, int data);
// Lets go of the data that the runtime no longer needs. It allocates nothing.
void leases_end_returned(lua_State *L, State *state);

#endif
