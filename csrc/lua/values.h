// Lua values to and from the bytes of elements. All of these may allocate, or run Lua code.
#ifndef GPU_LUA_VALUES_H
#define GPU_LUA_VALUES_H

#include "base/layout.h"
#include "base/type.h"
#include "lua/state.h"

// Sets all of the type's bytes, or raises `argument`. `index` is positive.
void encode_value(lua_State *L, int index, const Type *type, void *bytes, const char *name);
// Likewise for the first `count` items of a list.
void encode_list(lua_State *L, int index, const Type *type, uint32_t count, uint8_t *bytes,
                 const char *name);

void push_value(lua_State *L, const Type *type, const void *bytes);
// Sets the first `count` items of the table on top of the stack. This function and the next may
// overwrite the payloads of NaN in `bytes`, so it must be a scratch copy.
void set_values(lua_State *L, const Type *type, uint32_t count, uint8_t *bytes);
// Pushes dense elements as nested tables.
void push_nested(lua_State *L, const Type *type, const Shape *shape, uint8_t *bytes);
// Whether a value is a table of named members, and so no list, not even an empty one.
bool is_record(lua_State *L, int index);

#endif
