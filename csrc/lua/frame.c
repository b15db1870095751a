// An error can interrupt Lua code at any instruction, since a debug hook may raise one to enforce a
// time limit. Cleaning up after an error is therefore done here, in C, where no hook runs.
#include "lua/frame.h"

#include <string.h>

#include "base/arithmetic.h"
#include "lua/handle.h"
#include "lua/lease.h"
#include "lua/open.h"
#include "lua/printing.h"
#include "runtime/kernel.h"

static Context *context_at(Link *link) {
  return CONTAINER(link, Context, object.by_age);
}

void frames_cover(State *state, Context *context) {
  context->serial = greatest(context->serial, state->latest_frame);
  list_append(&state->contexts, &context->object.by_age);
}

// A frame is a scope with the same number in every context, so it need not be told of one.
static uint64_t frame_begin(State *state) {
  uint64_t frame = state->latest_frame;
  for (Link *link = state->contexts.next; link != &state->contexts; link = link->next) {
    frame = greatest(frame, context_at(link)->serial);
  }
  state->latest_frame = ++frame;
  for (Link *link = state->contexts.next; link != &state->contexts; link = link->next) {
    context_at(link)->serial = frame;
  }
  return frame;
}

// Gives whether the value is a userdata of ours.
static bool spare(lua_State *L, int index, uint64_t frame) {
  const Handle *handle = to_any_handle(L, index);
  if (handle && handle->object && !handle->object->closed) {
    scope_spare(frame, handle->object);
  }
  return handle != NULL;
}

// The walk of a table ends at its first plain value, so a million numbers cost no more than one.
static void spare_result(lua_State *L, int index, uint64_t frame) {
  if (!spare(L, index, frame) && lua_istable(L, index)) {
    int top = lua_gettop(L);
    lua_pushnil(L);
    while (lua_next(L, index) && spare(L, -1, frame)) {
      lua_pop(L, 1);
    }
    lua_settop(L, top);
  }
}

static int core_frame(lua_State *L) {
  State *state = state_of(L);
  luaL_checkany(L, 1);
  uint64_t frame = frame_begin(state);
  uint64_t outer = state->outer_frame;
  state->outer_frame = outer ? outer : frame;
  bool returned = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) == 0;
  state->outer_frame = outer;
  int count = lua_gettop(L);
  luaL_checkstack(L, 2, NULL);
  for (int index = 1; returned && index <= count; index++) {
    spare_result(L, index, frame);
  }
  for (Link *link = state->contexts.next; link != &state->contexts; link = link->next) {
    scope_end(context_at(link), frame, &KERNEL_CLASS);
  }
  leases_end_returned(L, state);
  if (!returned) {
    printing_deliver_quietly(L);
  }
  return returned ? printing_deliver(L, count) : lua_error(L);
}

// While a module loads, Lua 5.1 and LuaJIT keep a mark in its place in `package.loaded`: a light
// userdata or a number. An error leaves the mark behind, and every later `require` then fails.
static void forget_unfinished_modules(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    bool is_mark = lua_islightuserdata(L, -1) || lua_type(L, -1) == LUA_TNUMBER;
    if (is_mark && lua_type(L, -2) == LUA_TSTRING && strncmp(lua_tostring(L, -2), "gpu.", 4) == 0) {
      lua_pushvalue(L, -2);
      lua_pushnil(L);
      lua_rawset(L, -5);
    }
  }
  lua_pop(L, 1);
}

static int core_require(lua_State *L) {
  lua_settop(L, 1);
  lua_getglobal(L, "require");
  lua_insert(L, 1);
  if (lua_pcall(L, 1, 1, 0) != 0) {
    forget_unfinished_modules(L);
    return lua_error(L);
  }
  return 1;
}

void open_frames(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"frame", core_frame}, {"require", core_require}, {NULL, NULL}};
  set_functions(L, functions);
}
