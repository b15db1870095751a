#include "lua/state.h"

void push_function(lua_State *L, lua_CFunction function) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushcclosure(L, function, 1);
}

void set_functions(lua_State *L, const luaL_Reg *functions) {
  for (; functions->name; functions++) {
    push_function(L, functions->func);
    lua_setfield(L, -2, functions->name);
  }
}

void set_count(lua_State *L, const char *key, uint64_t count) {
  push_count(L, count);
  lua_setfield(L, -2, key);
}

void set_flag(lua_State *L, const char *key, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, -2, key);
}

void set_text(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

void register_functions(lua_State *L, int reference, const luaL_Reg *functions) {
  push_reference(L, reference);
  set_functions(L, functions);
  lua_pop(L, 1);
}

void push_hook(lua_State *L, const char *name) {
  push_reference(L, state_of(L)->hooks);
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
}
