#include "lua/printing.h"

#include <stdio.h>
#include <string.h>

#include "lua/handle.h"
#include "lua/open.h"
#include "runtime/printing.h"

static bool is_due(const State *state) {
  bool found = false;
  for (const Link *link = state->contexts.next; link != &state->contexts; link = link->next) {
    const Context *context = CONTAINER(link, Context, object.by_age);
    if (context->recipes.running || context->recording || context->muted) {
      return false;
    }
    found |= context->printed && context->printed->is_due;
  }
  return found && !state->outer_frame && !state->is_printing;
}

// Gives false if the hook raised, and then leaves its error on the stack.
static bool call_hook(lua_State *L) {
  State *state = state_of(L);
  if (!is_due(state) || !lua_checkstack(L, 2)) {
    return true;
  }
  push_hook(L, "deliverPrinted");
  state->is_printing = true;
  bool returned = lua_pcall(L, 0, 0, 0) == 0;
  state->is_printing = false;
  // A wait within the user's function must not start another round, which might never end.
  for (Link *link = state->contexts.next; link != &state->contexts; link = link->next) {
    Printed *printed = CONTAINER(link, Context, object.by_age)->printed;
    if (printed) {
      printed->is_due = false;
    }
  }
  return returned;
}

int printing_deliver(lua_State *L, int results) {
  return call_hook(L) ? results : lua_error(L);
}

void printing_deliver_quietly(lua_State *L) {
  if (!call_hook(L)) {
    lua_pop(L, 1);
  }
}

static void push_line(lua_State *L, const Line *line) {
  uint32_t words[sizeof *line / sizeof(uint32_t)];
  memcpy(words, line, sizeof words);
  lua_createtable(L, sizeof words / sizeof *words, 0);
  for (size_t place = 0; place < sizeof words / sizeof *words; place++) {
    push_count(L, words[place]);
    lua_rawseti(L, -2, (int)place + 1);
  }
}

// Making the tables may run a finalizer that closes the context, so they are made from a copy.
static int core_take_printed(lua_State *L) {
  const Context *context = usable_context_at(L, 1);
  if (!context || !context->printed || !context->printed->is_due) {
    return 0;
  }
  uint32_t count = context->printed->count;
  Line *lines = lua_newuserdata(L, count * sizeof *lines);
  Printed *printed = check_context(L, 1)->printed;
  memcpy(lines, printed->lines, count * sizeof *lines);
  uint64_t dropped = printed->dropped + printed->count - count;
  printed->count = 0;
  printed->dropped = 0;
  lua_createtable(L, (int)count, 0);
  for (uint32_t place = 0; place < count; place++) {
    push_line(L, &lines[place]);
    lua_rawseti(L, -2, (int)place + 1);
  }
  push_count(L, dropped);
  return 2;
}

// Lua's own string.format lacks 64-bit integers before 5.3, and some conversions.
static int core_format_bits(lua_State *L) {
  const char *flags = luaL_checkstring(L, 1);
  char letter = *luaL_checkstring(L, 2);
  uint64_t bits = (uint64_t)luaL_checknumber(L, 4) << 32 | (uint64_t)luaL_checknumber(L, 3);
  bool is_wide = lua_toboolean(L, 5);
  char format[32];
  char text[512];
  luaL_argcheck(L, strlen(flags) <= 16 && !flags[strspn(flags, "-+ #.0123456789")], 1, "bad flags");
  luaL_argcheck(L, letter && strchr("diuoxXaAeEfFgG", letter), 2, "no conversion");
  bool is_integer = strchr("diuoxX", letter);
  snprintf(format, sizeof format, "%%%s%s%c", flags, is_integer ? "ll" : "", letter);
  union {
    uint64_t bits;
    double real;
  } wide = {bits};
  union {
    uint32_t bits;
    float real;
  } narrow = {(uint32_t)bits};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
  if (is_integer) {
    snprintf(text, sizeof text, format, (unsigned long long)bits);
  } else {
    snprintf(text, sizeof text, format, is_wide ? wide.real : (double)narrow.real);
  }
#pragma GCC diagnostic pop
  lua_pushstring(L, text);
  return 1;
}

void open_printing(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"takePrinted", core_take_printed}, {"formatBits", core_format_bits}, {NULL, NULL}};
  set_functions(L, functions);
}
