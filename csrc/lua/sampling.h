// The table that chooses a sampler: `{ buffer, filter = "linear", edge = "clamp" }`.
#ifndef GPU_LUA_SAMPLING_H
#define GPU_LUA_SAMPLING_H

#include "lua/error.h"
#include "runtime/kernel.h"

// Reads the argument of an image or a sampler, at a positive `index`. A table there is replaced by
// its buffer, or by nil for a separate sampler, which has none.
Sampling take_sampling(lua_State *L, int index, const Parameter *parameter);

#endif
