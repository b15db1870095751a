// Computes the pending results (see runtime/recipe.h) that a call needs.
//
// All of these can run finalizers and raise errors, so a caller checks its objects afterwards.
// `index` is the positive place of any handle of the context.
#ifndef GPU_LUA_SETTLE_H
#define GPU_LUA_SETTLE_H

#include "lua/running.h"

// Runs a chain, after which a consumer's result is on the stack. It gives false if it did not,
// since recipes have changed under the plan. The caller then plans again.
bool settle_run(lua_State *L, int index, const Run *run);
// Runs at most one chain on the way to a recipe's result.
void settle_step(lua_State *L, int index, Recipe *recipe);

// Each pending buffer from `first` to `last` on the stack, in as few passes as may be. Gives
// whether there was any.
bool settle_buffers(lua_State *L, int first, int last);
// The results that nothing depends on, which stand for all the work that was asked for.
void settle_unused(lua_State *L, int index);
// Every result that is still held, of the recording if there is one. It collects garbage first.
void settle_all(lua_State *L, int index);
// The results that read the block of a buffer that has its elements.
void settle_readers(lua_State *L, int index);

#endif
