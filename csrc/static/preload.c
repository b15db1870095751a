#include "static/lua-gpu.h"

#include <lauxlib.h>
#include <lua.h>

#include "static/embedded.h"

int luaopen_gpu_core(lua_State *L);
int luaopen_gpu_compiler(lua_State *L);
int luaopen_gpu_formats(lua_State *L);

// A module is parsed only when it is required, as one in a file is.
static int load_embedded(lua_State *L) {
  const Embedded *file = &EMBEDDED[lua_tointeger(L, lua_upvalueindex(1))];
  if (luaL_loadbuffer(L, (const char *)file->source, file->bytes, file->chunk_name) != 0) {
    return lua_error(L);
  }
  lua_pushstring(L, file->module);
  lua_call(L, 1, 1);
  return 1;
}

__attribute__((visibility("default"))) void lua_gpu_preload(lua_State *L) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "preload");
  lua_pushcfunction(L, luaopen_gpu_core);
  lua_setfield(L, -2, "gpu.core");
  lua_pushcfunction(L, luaopen_gpu_compiler);
  lua_setfield(L, -2, "gpu.compiler");
  lua_pushcfunction(L, luaopen_gpu_formats);
  lua_setfield(L, -2, "gpu.formats");
  for (int place = 0; EMBEDDED[place].module; place++) {
    lua_pushinteger(L, place);
    lua_pushcclosure(L, load_embedded, 1);
    lua_setfield(L, -2, EMBEDDED[place].module);
  }
  lua_pop(L, 2);
}
