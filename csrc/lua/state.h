// What the module keeps for each Lua state, and the few differences between Luas.
//
// Any Lua allocation can run a finalizer that closes an argument, and any error leaves by longjmp.
// So a function in this folder allocates first, then checks that its objects are open, and then
// calls down, holding nothing that an error would lose.
#ifndef GPU_LUA_STATE_H
#define GPU_LUA_STATE_H

#include <lauxlib.h>
#include <lua.h>

#include "base/list.h"
#include "base/status.h"

#if LUA_VERSION_NUM == 501
#define lua_rawlen lua_objlen
#define lua_getuservalue lua_getfenv
#define lua_setuservalue lua_setfenv
#endif

// LuaJIT's own type, which its headers do not name.
enum { TYPE_CDATA = 10 };

// The kinds of userdata. Those before KIND_LAYOUT are objects of the runtime.
typedef enum Kind {
  KIND_CONTEXT,
  KIND_BUFFER,
  KIND_KERNEL,
  KIND_BINDING,
  KIND_STREAM,
  KIND_GRAPH,
  KIND_FUTURE,
  KIND_TASK,
  KIND_LAYOUT,
  KIND_TYPE,
  KIND_COUNT
} Kind;

// The calls of fused functions that are running, one within another.
typedef struct Fusing {
  uint32_t depth;
  uint32_t unread; // the conditions that they have made and not read
  uint64_t serial; // of the outermost
} Fusing;

// The ints are references into the registry.
typedef struct State {
  int metatables[KIND_COUNT], methods[KIND_COUNT], fields[KIND_COUNT];
  int closed_buffer; // a metatable with no finalizer
  int types, hooks, library_source, last_message;
  Status last_status;
  // The latest key of `types` that was asked for, which that table keeps alive, and its type.
  const void *last_type_key;
  const struct Type *last_type;
  Link returned_leases;
  Link contexts;         // those that are open, linked by `object.by_age`
  uint64_t latest_frame; // the number of the frame that began last
  uint64_t outer_frame;  // and of the outermost one that is open, or 0
  int call_with_inputs;  // a function of running.c
  Fusing fusing;
  bool is_printing; // whether printed lines are being handed to a function of the user's
} State;

// Every function of the module has the state as its first upvalue.
static inline State *state_of(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(1));
}

static inline void push_reference(lua_State *L, int reference) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
}

static inline void push_count(lua_State *L, uint64_t count) {
#if LUA_VERSION_NUM >= 503
  lua_pushinteger(L, (lua_Integer)count);
#else
  lua_pushnumber(L, (lua_Number)count);
#endif
}

void push_function(lua_State *L, lua_CFunction function);
// These add to the table on top of the stack.
void set_functions(lua_State *L, const luaL_Reg *functions);
void set_count(lua_State *L, const char *key, uint64_t count);
void set_flag(lua_State *L, const char *key, bool flag);
void set_text(lua_State *L, const char *key, const char *text);
// Adds functions to a table in the registry.
void register_functions(lua_State *L, int reference, const luaL_Reg *functions);

// Pushes one of `core.hooks`, which the Lua layer sets.
void push_hook(lua_State *L, const char *name);

#endif
