// Host data in each of its forms: a table, a string, FFI data or a light userdata.
#ifndef GPU_LUA_DATA_H
#define GPU_LUA_DATA_H

#include "base/layout.h"
#include "base/type.h"
#include "lua/state.h"

// `bytes` lasts as long as the value, and whatever the check left on the stack.
typedef struct Data {
  void *bytes;
  Shape shape;
  uint32_t count;
  bool pointer; // it has no length of its own
  bool constant;
} Data;

// `count` is the index of the number of elements to take, which may be nil there, or 0 if the call
// takes no count and so no pointer. These may run Lua code.
void check_data(lua_State *L, int index, int count, const Type *type, Data *data);
// Only memory of the caller's, and so no table.
void check_memory(lua_State *L, int index, int count, const Type *type, Data *data);
// Only memory that can be written.
void check_destination(lua_State *L, int index, int count, const Type *type, Data *data);
// The first bytes of a string or of FFI data of any type. A pointer gives a `*size` of SIZE_MAX.
const void *check_bytes(lua_State *L, int index, const char *name, size_t *size);

// Pushes memory that the collector frees.
void *push_scratch(lua_State *L, uint64_t bytes);

#endif
