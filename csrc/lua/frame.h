// Frames: calls of the library that close their temporary objects, however they end.
#ifndef GPU_LUA_FRAME_H
#define GPU_LUA_FRAME_H

#include "lua/state.h"
#include "runtime/context.h"

// Makes frames cover a context that was just opened, those that are running included. Closing the
// context takes it off the state's list again.
void frames_cover(State *state, Context *context);

#endif
