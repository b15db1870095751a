// Runs one planned chain, through the Lua function that chooses its kernels. That function may run
// finalizers and be interrupted by errors, so all that the chain needs is held meanwhile.
#ifndef GPU_LUA_RUNNING_H
#define GPU_LUA_RUNNING_H

#include "lua/handle.h"
#include "runtime/chain.h"

typedef struct Run {
  Chain chain;
  int consumer;  // the place of a function that takes the chain's last node, or 0 to store it
  int target;    // the place of a buffer that the consumer is to fill, or 0
  Recipe *spent; // that node's recipe, if nothing else can ask for it; it is dropped at once
} Run;

// A run is void if a finalizer wrote to one of its inputs meanwhile. Its results are thrown away.
typedef enum Outcome { RUN_DONE, RUN_VOID, RUN_RAISED } Outcome;

// Prepares the Lua state.
void running_open(lua_State *L);

// Plans a run that stores its results; see `chain_plan`.
void run_plan(Run *run, Recipe *const *wanted, uint32_t count);
// Calls the consumer, or else `core.hooks.runChain`, as lua/gpu/meta/core.lua describes. It pushes
// one value: the consumer's result, or the error. `index` is that of any handle of the context.
Outcome run_protected(lua_State *L, int index, const Run *run);

#endif
