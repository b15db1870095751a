// Host data in each of its forms: a table, a string, FFI data or a light userdata.
#ifndef GPU_LUA_DATA_H
#define GPU_LUA_DATA_H

#include "base/layout.h"
#include "base/type.h"
#include "lua/state.h"

// `bytes` points into the Lua value, or into scratch that the check pushed. Both must stay on the
// Lua stack while it is used.
typedef struct Data {
  void *bytes;
  Shape shape;
  uint32_t count;
  bool pointer; // it has no length of its own
  bool constant;
} Data;

// `count` is the stack index of the argument that says how many elements to take, which may be nil.
// It is 0 for a call with no such argument, which then refuses a pointer, whose length is unknown.
// These checks may run Lua code. If the memory is also wrapped, they wait for the queued work that
// the caller's use of it must follow.
void check_data(lua_State *L, int index, int count, const Type *type, Data *data);
// The same, but it refuses a table, since the caller's own memory is needed.
void check_memory(lua_State *L, int index, int count, const Type *type, Data *data);
// The same, but it refuses strings and const data too.
void check_destination(lua_State *L, int index, int count, const Type *type, Data *data);
// Likewise, but it does not wait, since a later call writes the memory.
void check_later_destination(lua_State *L, int index, int count, const Type *type, Data *data);
// The first bytes of a string or of FFI data of any type. A pointer gives a `*size` of SIZE_MAX.
const void *check_bytes(lua_State *L, int index, const char *name, size_t *size);

// Pushes memory that the collector frees.
void *push_scratch(lua_State *L, uint64_t bytes);

#endif
