// A call of a fused function: its chains are one kernel at once, and it may leave no comparison
// unused.
#include "lua/open.h"
#include "lua/settle.h"

// Lua's `if` takes any buffer as true, so in a fused function a comparison that
// nothing reads is taken for such a branch. `note_read` counts each one off.
static int core_watch(lua_State *L) {
  Fusing *fusing = &state_of(L)->fusing;
  if (fusing->depth > 0) {
    peek_buffer(L, 1, "a condition", NULL)->watched_by = fusing->serial;
    fusing->unread++;
  }
  lua_settop(L, 1);
  return 1;
}

static int core_is_fusing(lua_State *L) {
  lua_pushboolean(L, state_of(L)->fusing.depth > 0);
  return 1;
}

// Takes a function and its arguments.
static int call_and_settle(lua_State *L) {
  State *state = state_of(L);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  luaL_checkstack(L, 1, NULL);
  if (state->fusing.depth > 1) {
    return lua_gettop(L);
  }
  for (int index = 1; index <= lua_gettop(L); index++) {
    const Handle *handle = to_handle(L, index, KIND_BUFFER);
    if (handle && handle->object) {
      note_read(state, CONTAINER(handle->object, Buffer, object));
    }
  }
  if (state->fusing.unread > 0) {
    raise_status(L, fail(ERROR_ARGUMENT,
                         "a fused function left a comparison unused. Lua cannot branch on a "
                         "buffer, which is always true; use gpu.where(x:lt(y), a, b), or :item()"));
  }
  // Several results share a pass now. A single one may yet run straight into a target.
  Recipe *only = lua_gettop(L) == 1 ? recipe_at(L, 1) : NULL;
  if (only) {
    only->ends_chain = true;
    recipe_claim_room(only);
  } else {
    settle_buffers(L, 1, lua_gettop(L));
  }
  return lua_gettop(L);
}

static int core_fuse(lua_State *L) {
  Fusing *fusing = &state_of(L)->fusing;
  push_function(L, call_and_settle);
  lua_insert(L, 1);
  if (fusing->depth++ == 0) {
    fusing->serial++;
    fusing->unread = 0;
  }
  bool returned = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) == 0;
  fusing->depth--;
  return returned ? lua_gettop(L) : lua_error(L);
}

void open_fusing(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"watch", core_watch}, {"isFusing", core_is_fusing}, {"fuse", core_fuse}, {NULL, NULL}};
  set_functions(L, functions);
}
