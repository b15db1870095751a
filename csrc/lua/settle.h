// Computing pending results (see runtime/recipe.h), which takes Lua code to choose the kernels.
//
// All of these can run finalizers and raise errors, so a caller checks its objects afterwards.
// `index` is the positive place of any handle of the context.
#ifndef GPU_LUA_SETTLE_H
#define GPU_LUA_SETTLE_H

#include "lua/handle.h"
#include "runtime/chain.h"

// A chain on its way through a Lua function.
typedef struct Run {
  Chain chain;
  int consumer;  // the place of a function that takes the chain's last node, or 0 to store it
  int target;    // the place of a buffer that the consumer is to fill, or 0
  Recipe *spent; // that node's recipe, if nothing else can ask for it; it is dropped at once
} Run;

// Prepares the Lua state.
void settle_open(lua_State *L);

// The recipe of the value at `index` if that is a pending buffer that can be used, and else null.
Recipe *recipe_at(lua_State *L, int index);

// Calls the consumer, or `core.hooks.runChain`, as lua/gpu/meta/core.lua describes. Gives false if
// a finalizer wrote to an input meanwhile, so that the work is void. A consumer leaves one result.
bool settle_run(lua_State *L, int index, Run *run);
// Runs one chain on the way to a recipe's result.
void settle_step(lua_State *L, int index, Recipe *recipe);

// Each pending buffer from `first` to `last` on the stack, in as few passes as may be. Gives
// whether there was any.
bool settle_buffers(lua_State *L, int first, int last);
// The results that nothing depends on, which stand for all the work that was asked for.
void settle_unused(lua_State *L, int index);
// Every result that is still held, of the recording if there is one. It collects garbage first.
// Gives whether there was any.
bool settle_all(lua_State *L, int index);
// The results that read the buffer's block.
void settle_readers(lua_State *L, int index);
// Those results only if that frees memory, for a buffer that is about to close. It raises no error
// of ours, since closing never fails.
void settle_before_close(lua_State *L, int index);
// After a collection: the results that keep more memory from being freed than they would take.
// Unless memory has run out, one that is newer than the collection before may still wait.
// The context is that of the first handle on the stack.
void settle_hoarders(lua_State *L, bool is_urgent);

#endif
