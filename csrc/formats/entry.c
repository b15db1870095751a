// The module gpu.formats, which binds the libraries that .npz and .safetensors files need.
#include "formats/open.h"
#include "os/module.h"

#include <string.h>

void add_function(lua_State *L, const char *name, lua_CFunction function) {
  lua_pushcfunction(L, function);
  lua_setfield(L, -2, name);
}

void add_owners(lua_State *L, const char *class_name, lua_CFunction release) {
  luaL_newmetatable(L, class_name);
  add_function(L, "__gc", release);
  lua_pop(L, 1);
}

void *push_owner(lua_State *L, const char *class_name, size_t bytes) {
  void *owner = memset(lua_newuserdata(L, bytes), 0, bytes);
  luaL_getmetatable(L, class_name);
  lua_setmetatable(L, -2);
  return owner;
}

int push_cause(lua_State *L, const char *cause) {
  lua_pushnil(L);
  lua_pushstring(L, cause);
  return 2;
}

EXPORT int luaopen_gpu_formats(lua_State *L);

int luaopen_gpu_formats(lua_State *L) {
  lua_newtable(L);
  open_inflate(L);
  open_json(L);
  return 1;
}
