// Files, folders and hashing for the Lua layer. lua/gpu/meta/files.lua describes the functions.
#ifndef GPU_LUA_FILES_H
#define GPU_LUA_FILES_H

#include <lua.h>

// Adds them to the table on top of the stack.
void open_files(lua_State *L);

#endif
