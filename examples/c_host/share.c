// A host that lends its Vulkan device to a script: `share share.lua`.
// The script gets a table with the device's handles and four of the engine's functions. They trust
// it with raw handles, as Vulkan does.
#include <stdlib.h>

#include "engine.h"
#include "script.h"

static Engine engine;

static VkDeviceSize size_at(lua_State *L, int index) {
  return (VkDeviceSize)luaL_checknumber(L, index);
}

static VkBuffer buffer_at(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TLIGHTUSERDATA);
  return lua_touserdata(L, index);
}

// newBuffer(size) gives a zeroed VkBuffer.
static int new_buffer(lua_State *L) {
  const EngineBuffer *buffer = engine_new_buffer(&engine, size_at(L, 1));
  if (!buffer) {
    return luaL_error(L, "the engine has too many buffers");
  }
  lua_pushlightuserdata(L, buffer->handle);
  return 1;
}

// fill(word, buffer, offset, size)
static int fill(lua_State *L) {
  engine_fill(&engine, buffer_at(L, 2), size_at(L, 3), size_at(L, 4), (uint32_t)size_at(L, 1));
  return 0;
}

// copy(to, toOffset, from, fromOffset, size)
static int copy(lua_State *L) {
  VkBufferCopy range = {size_at(L, 4), size_at(L, 2), size_at(L, 5)};
  engine_copy(&engine, buffer_at(L, 3), buffer_at(L, 1), range);
  return 0;
}

// contents(buffer) waits for the queue, and gives the bytes of one of the engine's buffers.
static int contents(lua_State *L) {
  engine_wait(&engine);
  for (int place = 0; place < engine.buffer_count; place++) {
    if (engine.buffers[place].handle == buffer_at(L, 1)) {
      lua_pushlstring(L, engine.buffers[place].contents, engine.buffers[place].size);
      return 1;
    }
  }
  return luaL_argerror(L, 1, "not a buffer of the engine's");
}

static void set_handle(lua_State *L, const char *key, void *handle) {
  lua_pushlightuserdata(L, handle);
  lua_setfield(L, -2, key);
}

// The option `vulkan` of gpu.open.
static void push_vulkan(lua_State *L) {
  lua_newtable(L);
  set_handle(L, "instance", engine.instance);
  set_handle(L, "physicalDevice", engine.physical_device);
  set_handle(L, "device", engine.device);
  set_handle(L, "queue", engine.queue);
  lua_pushinteger(L, engine.queue_family);
  lua_setfield(L, -2, "queueFamily");
  lua_newtable(L);
  for (int place = 0; engine.enabled[place]; place++) {
    lua_pushstring(L, engine.enabled[place]);
    lua_rawseti(L, -2, place + 1);
  }
  lua_setfield(L, -2, "features");
}

int main(int argc, char **argv) {
  static const luaL_Reg functions[] = {
      {"newBuffer", new_buffer}, {"fill", fill}, {"copy", copy}, {"contents", contents}};
  engine_open(&engine);
  lua_State *L = script_new_state();
  lua_newtable(L);
  for (size_t place = 0; place < sizeof functions / sizeof *functions; place++) {
    lua_pushcfunction(L, functions[place].func);
    lua_setfield(L, -2, functions[place].name);
  }
  push_vulkan(L);
  lua_setfield(L, -2, "vulkan");
  bool ran = script_run(L, argc > 1 ? argv[1] : "share.lua");
  // Our work may use a context's buffers, which end with the state. Contexts need the device.
  engine_wait(&engine);
  lua_close(L);
  engine_close(&engine);
  return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
