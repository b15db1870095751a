// The entry of liblua-gpu.a, which holds all of the Lua module gpu.
#ifndef LUA_GPU_H
#define LUA_GPU_H

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

// Puts the modules into package.preload, so that `require "gpu"` reads no file. The state must have
// the standard libraries. It loads nothing yet, and raises only if Lua has no memory.
void lua_gpu_preload(struct lua_State *L);

#ifdef __cplusplus
}
#endif

#endif
