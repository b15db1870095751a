#include "lua/types.h"

#include "base/range.h"
#include "lua/handle.h"
#include "lua/open.h"
#include "lua/values.h"

enum { SHORT_NAME = 40 };

// The names of the type and its fields point into Lua strings, which the userdata's user value
// keeps alive.
typedef struct TypeHandle {
  Handle handle;
  Type type;
  Field fields[]; // in order, and then by name
} TypeHandle;

static const Type *to_type(lua_State *L, int index) {
  const TypeHandle *handle = (const TypeHandle *)to_handle(L, index, KIND_TYPE);
  return handle ? &handle->type : NULL;
}

const Type *check_type(lua_State *L, int index) {
  State *state = state_of(L);
  const void *key = lua_topointer(L, index);
  if (key && key == state->last_type_key) {
    return state->last_type;
  }
  push_reference(L, state->types);
  lua_pushvalue(L, index);
  lua_rawget(L, -2);
  const TypeHandle *known = lua_touserdata(L, -1);
  lua_pop(L, 2);
  // The latest key is remembered by its address, which is safe only if the table of types keeps
  // that very string alive. Lua interns short strings, but equal long ones may be separate objects.
  // A struct's name may come to mean another type.
  if (known && known->type.kind != TYPE_STRUCT && lua_rawlen(L, index) <= SHORT_NAME) {
    state->last_type_key = key;
    state->last_type = &known->type;
  }
  if (!known) {
    push_hook(L, "resolveType");
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    known = (TypeHandle *)check_handle(L, -1, KIND_TYPE, "the type");
    lua_pop(L, 1);
  }
  return &known->type;
}

const Type *get_type(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  const Type *type = to_type(L, -1);
  lua_pop(L, 1);
  return type;
}

const Type *named_type(lua_State *L, const char *name) {
  push_reference(L, state_of(L)->types);
  const Type *type = get_type(L, -1, name);
  lua_pop(L, 1);
  return type;
}

static uint32_t get_size(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  uint32_t size = (uint32_t)lua_tonumber(L, -1);
  lua_pop(L, 1);
  return size;
}

static const char *get_name(lua_State *L, int index) {
  lua_getfield(L, index, "name");
  const char *name = luaL_checkstring(L, -1);
  lua_pop(L, 1);
  return name;
}

static TypeKind get_kind(lua_State *L) {
  static const char *const names[] = {"bool",  "signed", "unsigned", "float", "complex",
                                      "array", "struct", "opaque",   NULL};
  lua_getfield(L, 1, "class");
  lua_getfield(L, 1, "kind");
  TypeKind kind = (TypeKind)luaL_checkoption(L, lua_isnil(L, -2) ? -1 : -2, NULL, names);
  lua_pop(L, 2);
  return kind;
}

static FloatFormat get_format(lua_State *L) {
  lua_getfield(L, 1, "format");
  FloatFormat format = (FloatFormat)luaL_checkoption(L, -1, "none", FORMAT_NAMES);
  lua_pop(L, 1);
  return format;
}

static int core_new_type(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_getfield(L, 1, "fields");
  const Type *part = get_type(L, 1, "part");
  uint32_t listed = lua_istable(L, 2) ? (uint32_t)lua_rawlen(L, 2) : 0;
  uint32_t field_count = part ? 2 : listed;
  TypeHandle *made = push_userdata(L, KIND_TYPE, sizeof *made + 2 * sizeof(Field) * field_count);
  made->type = (Type){.kind = get_kind(L),
                      .format = get_format(L),
                      .name = get_name(L, 1),
                      .size = get_size(L, 1, "size"),
                      .alignment = get_size(L, 1, "alignment"),
                      .count = field_count ? field_count : get_size(L, 1, "count"),
                      .stride = get_size(L, 1, "stride"),
                      .element = get_type(L, 1, "element"),
                      .fields = made->fields,
                      .by_name = made->fields + field_count};
  if (part) {
    made->fields[0] = (Field){"re", part, 0};
    made->fields[1] = (Field){"im", part, part->size};
  }
  for (uint32_t place = 0; place < listed; place++) {
    lua_rawgeti(L, 2, (int)place + 1);
    made->fields[place] =
        (Field){get_name(L, -1), get_type(L, -1, "type"), get_size(L, -1, "offset")};
    lua_pop(L, 1);
  }
  lua_getfield(L, 1, "encoded");
  made->type.narrow = lua_toboolean(L, -1);
  lua_pop(L, 1);
  type_complete(&made->type);
  lua_pushvalue(L, 1);
  lua_setuservalue(L, -2);
  lua_pushvalue(L, -1);
  made->type.id = (uint32_t)luaL_ref(L, LUA_REGISTRYINDEX);
  push_count(L, made->type.id);
  return 2;
}

static int core_encode(lua_State *L) {
  lua_settop(L, 3);
  const Type *type = check_type(L, 1);
  void *bytes = lua_newuserdata(L, type->size);
  encode_value(L, 2, type, bytes, luaL_checkstring(L, 3));
  lua_pushlstring(L, bytes, type->size);
  return 1;
}

// A type and then a value of it, or two nils.
static Bound check_bound(lua_State *L, int index) {
  Bound bound = {.type = lua_isnil(L, index) ? NULL : check_type(L, index)};
  if (bound.type) {
    luaL_argcheck(L, type_is_scalar(bound.type), index, "a bound is a scalar");
    encode_value(L, index + 1, bound.type, &bound.bytes, "a bound");
  }
  return bound;
}

static int core_range(lua_State *L) {
  lua_settop(L, 6);
  const Type *type = check_type(L, 1);
  Bound low = check_bound(L, 3);
  Bound high = check_bound(L, 5);
  Range range;
  if (!range_between(type, low, high, lua_toboolean(L, 2), &range)) {
    return 0;
  }
  push_count(L, range.first >> 32);
  push_count(L, range.first & UINT32_MAX);
  push_count(L, range.span >> 32);
  push_count(L, range.span & UINT32_MAX);
  return 4;
}

static int core_type_of(lua_State *L) {
  if (!to_handle(L, 1, KIND_BUFFER)) {
    lua_pushnil(L);
    return 1;
  }
  push_type(L, peek_buffer(L, 1, "an argument", NULL)->view.type);
  return 1;
}

static int field_name(lua_State *L) {
  lua_pushstring(L, check_type(L, 1)->name);
  return 1;
}

static int field_size(lua_State *L) {
  push_count(L, check_type(L, 1)->size);
  return 1;
}

static int ask_hook(lua_State *L, const char *key) {
  push_hook(L, "indexType");
  lua_pushvalue(L, 1);
  lua_pushstring(L, key);
  lua_call(L, 2, 1);
  return 1;
}

static int field_fields(lua_State *L) {
  return ask_hook(L, "fields");
}

static int field_ctype(lua_State *L) {
  return ask_hook(L, "ctype");
}

static int field_min(lua_State *L) {
  return ask_hook(L, "min");
}

static int field_max(lua_State *L) {
  return ask_hook(L, "max");
}

static int field_epsilon(lua_State *L) {
  return ask_hook(L, "epsilon");
}

static int concatenate(lua_State *L) {
  for (int index = 1; index <= 2; index++) {
    const Type *type = to_type(L, index);
    if (type) {
      lua_pushstring(L, type->name);
    } else {
      lua_pushvalue(L, index);
    }
  }
  lua_concat(L, 2);
  return 1;
}

void open_types(lua_State *L) {
  static const luaL_Reg functions[] = {{"newType", core_new_type},
                                       {"encode", core_encode},
                                       {"range", core_range},
                                       {"typeOf", core_type_of},
                                       {NULL, NULL}};
  static const luaL_Reg fields[] = {{"name", field_name},       {"size", field_size},
                                    {"fields", field_fields},   {"ctype", field_ctype},
                                    {"min", field_min},         {"max", field_max},
                                    {"epsilon", field_epsilon}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {
      {"__tostring", field_name}, {"__concat", concatenate}, {NULL, NULL}};
  const State *state = state_of(L);
  set_functions(L, functions);
  register_functions(L, state->fields[KIND_TYPE], fields);
  register_functions(L, state->metatables[KIND_TYPE], metamethods);
  push_reference(L, state->types);
  lua_setfield(L, -2, "types");
}
