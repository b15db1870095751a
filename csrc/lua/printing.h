// Hands what kernels printed to Lua. That runs a user's function, so it is done only as a call that
// has waited returns or raises, and never within one of the library's operations.
#ifndef GPU_LUA_PRINTING_H
#define GPU_LUA_PRINTING_H

#include "lua/state.h"

// Gives `results`, and leaves the stack as it is. It raises what the user's function does.
int printing_deliver(lua_State *L, int results);
// For a call that is about to raise. Its own error matters more than one of the user's function.
void printing_deliver_quietly(lua_State *L);

#endif
