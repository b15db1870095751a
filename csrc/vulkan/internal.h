// The structs behind this folder's opaque types.
#ifndef GPU_VULKAN_INTERNAL_H
#define GPU_VULKAN_INTERNAL_H

#include "vulkan/adapter.h"
#include "vulkan/memory.h"
#include "vulkan/program.h"
#include "vulkan/recorder.h"

struct Device {
  Functions vk;
  VkInstance instance;
  VkDevice handle;
  VkQueue queues[MAX_QUEUES];
  VkCommandPool command_pool;
  bool lost;
  Adapter adapter;
  DeviceInfo info;
};

struct Memory {
  VkDeviceMemory allocation; // null in a window, which borrows another's
  VkBuffer buffer;
  bool imported;
};

struct Program {
  VkPipeline pipeline;
  VkPipelineLayout layout;
  VkDescriptorSetLayout sets[MAX_SETS];
  uint32_t set_count;
};

// Turns a result into a status; `action` completes "cannot ...".
Status device_check(Device *device, VkResult result, const char *action);
VkCommandBuffer recorder_commands(const Recorder *recorder);

#endif
