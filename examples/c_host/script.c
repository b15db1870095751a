#include "script.h"

#include <lualib.h>
#include <stdio.h>

#ifdef LINK_GPU
#include <lua-gpu.h>
#endif

lua_State *script_new_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
#ifdef LINK_GPU
  // Without this, `require` looks for an installed gpu on the usual paths.
  lua_gpu_preload(L);
#endif
  return L;
}

bool script_run(lua_State *L, const char *path) {
  bool ran = luaL_loadfile(L, path) == 0;
  if (ran) {
    lua_insert(L, -2);
    ran = lua_pcall(L, 1, 0, 0) == 0;
  }
  if (!ran) {
    (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  }
  return ran;
}
