#include "lua/sharing.h"

#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/data.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/settle.h"
#include "lua/types.h"
#include "runtime/host.h"

void *check_native(lua_State *L, int index, const char *name) {
  void *native = lua_islightuserdata(L, index) ? lua_touserdata(L, index) : NULL;
  if (lua_type(L, index) == TYPE_CDATA) {
    size_t size;
    const void *bytes = check_bytes(L, index, name, &size);
    native = size == SIZE_MAX ? (void *)bytes : NULL;
  }
  if (!native) {
    refuse(L, index, name,
           "a Vulkan handle, as a light userdata or an FFI pointer that is not null");
  }
  return native;
}

static int core_adopt(lua_State *L) {
  const Handle *self = check_handle(L, 1, KIND_CONTEXT, "self");
  lua_settop(L, 5);
  const Type *type = check_type(L, 2);
  void *native = check_native(L, 3, "buffer");
  uint64_t offset = check_size(L, 4, "offset");
  Axes count;
  Shape shape;
  check_axes(L, 5, "count", &count);
  demand(L, shape_from_axes(&count, &shape));
  collector_pace(L, self);
  Handle *handle = push_handle(L, KIND_BUFFER, 1);
  Buffer *buffer;
  PERSIST(L, host_adopt(check_context(L, 1), type, native, offset, &shape, &buffer));
  handle->object = &buffer->object;
  return 1;
}

static int method_native(lua_State *L) {
  check_self(L);
  settle_readers(L, 1);
  Buffer *buffer = check_self(L);
  uint64_t bytes = view_bytes(&buffer->view);
  void *native;
  uint64_t offset;
  demand(L, host_share(buffer, &native, &offset));
  lua_pushlightuserdata(L, native);
  push_count(L, offset);
  push_count(L, bytes);
  return 3;
}

static void set_list(lua_State *L, const char *key, const char *const *names) {
  lua_newtable(L);
  for (int place = 0; names[place]; place++) {
    lua_pushstring(L, names[place]);
    lua_rawseti(L, -2, place + 1);
  }
  lua_setfield(L, -2, key);
}

static int core_requirements(lua_State *L) {
  Requirements requirements;
  device_requirements(&requirements);
  lua_newtable(L);
  set_list(L, "features", requirements.features);
  set_list(L, "extensions", (const char *const[]){NULL});
  set_list(L, "optionalFeatures", requirements.optional_features);
  set_list(L, "optionalExtensions", requirements.optional_extensions);
  return 1;
}

void open_sharing(lua_State *L) {
  static const Method methods[] = {{"native", method_native, 1}, {0}};
  static const luaL_Reg functions[] = {{"adopt", core_adopt}, {NULL, NULL}};
  static const Method public[] = {{"requirements", core_requirements, 0}, {0}};
  register_methods(L, KIND_BUFFER, methods);
  set_functions(L, functions);
  set_methods(L, public);
}
