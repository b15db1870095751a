#include "lua/lease.h"

// The registry holds the lease, and the lease the data. The data is therefore never garbage
// together with its buffer, and its finalizer cannot run first.
Lease *push_lease(lua_State *L, int data) {
  Lease *lease = lua_newuserdata(L, sizeof *lease);
  lua_createtable(L, 1, 0);
  lua_pushvalue(L, data);
  lua_rawseti(L, -2, 1);
  lua_setuservalue(L, -2);
  lua_pushlightuserdata(L, lease);
  lua_pushvalue(L, -2);
  lua_rawset(L, LUA_REGISTRYINDEX);
  lease->returned = &state_of(L)->returned_leases;
  list_append(lease->returned, &lease->link);
  return lease;
}

void leases_end_returned(lua_State *L, State *state) {
  Link *returned = &state->returned_leases;
  while (!list_is_empty(returned)) {
    lua_pushlightuserdata(L, CONTAINER(list_take_first(returned), Lease, link));
    lua_pushnil(L);
    lua_rawset(L, LUA_REGISTRYINDEX);
  }
}
