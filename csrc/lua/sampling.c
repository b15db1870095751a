#include "lua/sampling.h"

#include <string.h>

static bool is_word(lua_State *L, int index, const char *word) {
  return lua_type(L, index) == LUA_TSTRING && lua_rawlen(L, index) == strlen(word) &&
         strcmp(lua_tostring(L, index), word) == 0;
}

// For the value on top of the stack, whose key lies below it.
static int choose(lua_State *L, const Parameter *parameter, const char *const *words,
                  const char *wanted) {
  for (int place = 0; words[place]; place++) {
    if (is_word(L, -1, words[place])) {
      return place;
    }
  }
  raise_status(L, fail(ERROR_ARGUMENT, "the %s of '%s' must be %s, got %s", lua_tostring(L, -2),
                       parameter->name, wanted, describe(L, -1).text));
}

static void read_entry(lua_State *L, const Parameter *parameter, Sampling *sampling) {
  static const char *const filters[] = {"nearest", "linear", NULL};
  static const char *const edges[] = {"clamp", "wrap", "mirror", "zero", NULL};
  bool has_buffer = parameter->role == ROLE_IMAGE;
  if (is_word(L, -2, "filter")) {
    sampling->linear = choose(L, parameter, filters, "\"linear\" or \"nearest\"");
  } else if (is_word(L, -2, "edge")) {
    sampling->edge =
        (Edge)choose(L, parameter, edges, "\"clamp\", \"wrap\", \"mirror\" or \"zero\"");
  } else if (!has_buffer || lua_type(L, -2) != LUA_TNUMBER || lua_tonumber(L, -2) != 1) {
    raise_status(L, fail(ERROR_ARGUMENT, "'%s' takes { %sfilter =, edge = }, but got the key %s",
                         parameter->name, has_buffer ? "buffer, " : "", describe(L, -2).text));
  }
}

Sampling take_sampling(lua_State *L, int index, const Parameter *parameter) {
  bool integer = parameter->seen_as != TYPE_FLOAT;
  Sampling sampling = {.edge = EDGE_CLAMP, .linear = !integer, .integer = integer};
  if (!lua_istable(L, index)) {
    if (parameter->role == ROLE_SAMPLER && !lua_isnil(L, index)) {
      refuse(L, index, parameter->name, "a table of filter and edge");
    }
    return sampling;
  }
  if (!slot_has_sampler(&parameter->slot)) {
    refuse(L, index, parameter->name, "a Buffer alone, as it has no sampler of its own");
  }
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    read_entry(L, parameter, &sampling);
  }
  lua_rawgeti(L, index, 1);
  lua_replace(L, index);
  return sampling;
}
