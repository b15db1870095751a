// Runs Lua's collector as device memory is allocated. By itself it would seldom run, since it sees
// only a small userdata for each buffer.
#ifndef GPU_LUA_COLLECTOR_H
#define GPU_LUA_COLLECTOR_H

#include "lua/handle.h"

// Collects if the context of an object has gained more than its allowance of bytes since the last
// time. A call that allocates does this before it checks its objects, since finalizers may run.
void collector_pace(lua_State *L, const Handle *handle);

// A full collection, even if the collector is stopped, as it then stays.
void collector_collect(lua_State *L);

// Collects after a lack of memory, for another try. Any other failure, or the last, is raised.
void collector_rescue(lua_State *L, Status status, int tries);

// Collects before a context is opened, in case others have been dropped.
void collector_prepare_open(lua_State *L);
// As `collector_rescue`, for a failure to open one.
void collector_rescue_open(lua_State *L, Status status, int tries);

// Evaluates `call` until it succeeds. That must check its objects anew, since finalizers have run.
#define PERSIST(L, call) \
  do { \
    Status outcome; \
    for (int tries = 0; (outcome = (call)) != OK; tries++) { \
      collector_rescue(L, outcome, tries); \
    } \
  } while (0)

#endif
