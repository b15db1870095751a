// Computes pending results in order to free memory. A recipe *hoards* the blocks that it reads and
// no open buffer has: had it run at its call, they would be free.
//
// Nobody has asked for these results yet, so one that cannot be computed is left pending, and no
// error of ours is raised. Finalizers may run, so a caller checks its objects afterwards.
#ifndef GPU_LUA_HOARDING_H
#define GPU_LUA_HOARDING_H

#include "lua/running.h"

// For a buffer that is about to close: computes its readers, if they take less memory than it does.
void hoarding_prevent(lua_State *L, int index);

// After a collection, for the context of each handle on the stack: computes the results that hoard
// more than they would take. If memory `is_short`, it computes those that hoard anything.
void hoarding_end(lua_State *L, bool is_short);

// Before a run that would take the reserve (see `recipes_keep_reserve`), collects and ends all
// hoarding. Gives whether it did, in which case the run must be planned again.
bool hoarding_make_room(lua_State *L, int index, const Run *run);

#endif
