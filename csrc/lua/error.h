// Raising a failure as a coded error that blames the user's line.
#ifndef GPU_LUA_ERROR_H
#define GPU_LUA_ERROR_H

#include "lua/state.h"

typedef struct Account {
  char text[160];
} Account;

// A short account of any value, for a message. It allocates nothing.
Account describe(lua_State *L, int index);

__attribute__((cold)) _Noreturn void raise_status(lua_State *L, Status status);
__attribute__((cold)) _Noreturn void refuse(lua_State *L, int index, const char *name,
                                            const char *wanted);

static inline void demand(lua_State *L, Status status) {
  if (status != OK) {
    raise_status(L, status);
  }
}

#endif
