// Stands for a program that has Vulkan work of its own. It knows nothing of Lua.
#ifndef ENGINE_H
#define ENGINE_H

#include <vulkan/vulkan.h>

enum { ENGINE_BUFFERS = 16, ENGINE_NAMES = 16 };

typedef struct EngineBuffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceSize size;
  void *contents;
} EngineBuffer;

typedef struct Engine {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  uint32_t queue_family;
  VkQueue queue;
  const char *enabled[ENGINE_NAMES]; // features and extensions, ending with a null
  VkCommandPool pool;
  EngineBuffer buffers[ENGINE_BUFFERS];
  int buffer_count;
} Engine;

// These end the process if Vulkan fails.
void engine_open(Engine *engine);
void engine_close(Engine *engine);
// Null when the engine has no room for another.
EngineBuffer *engine_new_buffer(Engine *engine, VkDeviceSize size);
// These submit work and return at once.
void engine_fill(Engine *engine, VkBuffer to, VkDeviceSize offset, VkDeviceSize size,
                 uint32_t word);
void engine_copy(Engine *engine, VkBuffer from, VkBuffer to, VkBufferCopy range);
void engine_wait(Engine *engine);

#endif
