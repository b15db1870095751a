// Running a Lua file in a state of its own.
#ifndef SCRIPT_H
#define SCRIPT_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>

// A state in which `require "gpu"` works.
lua_State *script_new_state(void);
// Calls the file with the value on top of the stack, and reports an error.
bool script_run(lua_State *L, const char *path);

#endif
