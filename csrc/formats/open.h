// Each part of the module gpu.formats adds its functions to the table on top of the stack.
// lua/gpu/meta/formats.lua describes them.
#ifndef GPU_FORMATS_OPEN_H
#define GPU_FORMATS_OPEN_H

#include <lauxlib.h>
#include <lua.h>

void open_inflate(lua_State *L);
void open_json(lua_State *L);

void add_function(lua_State *L, const char *name, lua_CFunction function);
// Makes a class of userdata that own something of a library's, which `release` gives back. They
// are how it is freed if Lua raises an error meanwhile.
void add_owners(lua_State *L, const char *class_name, lua_CFunction release);
// Pushes one of those, zeroed.
void *push_owner(lua_State *L, const char *class_name, size_t bytes);
// Pushes nil and the cause, and gives 2.
int push_cause(lua_State *L, const char *cause);

#endif
