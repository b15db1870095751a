#include "lua/method.h"

#include "lua/error.h"
#include "lua/printing.h"

static _Noreturn void refuse_further(lua_State *L, const Method *method, int last) {
  int extra = last + 1;
  while (lua_isnil(L, extra)) {
    extra++;
  }
  bool spreads_list = method->arguments & ENDS_IN_LIST && lua_type(L, last + 1) == LUA_TNUMBER;
  raise_status(L, fail(ERROR_ARGUMENT, "%s takes no further argument, got %s%s", method->name,
                       describe(L, extra).text,
                       spreads_list ? "; give the axes as one table, such as {2, 3}" : ""));
}

// The second upvalue is the Method.
static int call_method(lua_State *L) {
  const Method *method = lua_touserdata(L, lua_upvalueindex(2));
  int last = method->arguments & ~ENDS_IN_LIST;
  if (drop_trailing_nils(L, last) > last) {
    refuse_further(L, method, last);
  }
  return printing_deliver(L, method->function(L));
}

void set_methods(lua_State *L, const Method *methods) {
  for (; methods->name; methods++) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushlightuserdata(L, (void *)methods);
    lua_pushcclosure(L, methods->arguments == VARIADIC ? methods->function : call_method, 2);
    lua_setfield(L, -2, methods->name);
  }
}

void register_methods(lua_State *L, Kind kind, const Method *methods) {
  push_reference(L, state_of(L)->methods[kind]);
  set_methods(L, methods);
  lua_pop(L, 1);
}
