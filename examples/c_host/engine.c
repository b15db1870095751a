#include "engine.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 512 };

static void require(bool holds, const char *what) {
  if (!holds) {
    (void)fprintf(stderr, "engine: failed: %s\n", what);
    exit(EXIT_FAILURE);
  }
}

#define MUST(call) require((call) >= VK_SUCCESS, #call)

// The first device that is no CPU, or else the last, and its first family that can compute.
static void choose_device(Engine *engine) {
  VkPhysicalDevice devices[MOST];
  uint32_t count = MOST;
  MUST(vkEnumeratePhysicalDevices(engine->instance, &count, devices));
  require(count > 0, "finding a device");
  VkPhysicalDeviceProperties properties = {.deviceType = VK_PHYSICAL_DEVICE_TYPE_CPU};
  for (uint32_t at = 0; at < count && properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; at++) {
    engine->physical_device = devices[at];
    vkGetPhysicalDeviceProperties(devices[at], &properties);
  }
  VkQueueFamilyProperties families[MOST];
  count = MOST;
  vkGetPhysicalDeviceQueueFamilyProperties(engine->physical_device, &count, families);
  while (engine->queue_family < count &&
         !(families[engine->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
    engine->queue_family++;
  }
  require(engine->queue_family < count, "finding a compute queue");
}

static bool has_extension(const Engine *engine, const char *name) {
  static VkExtensionProperties offered[MOST];
  uint32_t count = MOST;
  MUST(vkEnumerateDeviceExtensionProperties(engine->physical_device, NULL, &count, offered));
  while (count > 0 && strcmp(offered[count - 1].extensionName, name) != 0) {
    count--;
  }
  return count > 0;
}

static void create_device(Engine *engine) {
  VkPhysicalDeviceVulkan12Features v12 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan11Features v11 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &v12};
  VkPhysicalDeviceFeatures base = {0};
  const char **names = engine->enabled;
#define ENABLE(features, name) ((features).name = VK_TRUE, *names++ = #name)
  // What gpu.requirements() lists.
  ENABLE(base, robustBufferAccess);
  ENABLE(base, shaderInt64);
  ENABLE(v11, storageBuffer16BitAccess);
  ENABLE(v12, storageBuffer8BitAccess);
  ENABLE(v12, bufferDeviceAddress);
  ENABLE(v12, scalarBlockLayout);
  ENABLE(v12, timelineSemaphore);

  // Two of the optional ones: for f64, and for ctx:wrap.
  VkPhysicalDeviceFeatures offered;
  vkGetPhysicalDeviceFeatures(engine->physical_device, &offered);
  if (offered.shaderFloat64) {
    ENABLE(base, shaderFloat64);
  }
  const char *extension = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
  *names = has_extension(engine, extension) ? extension : NULL;

  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = engine->queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo request = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &v11,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = *names ? 1 : 0,
                                .ppEnabledExtensionNames = names,
                                .pEnabledFeatures = &base};
  MUST(vkCreateDevice(engine->physical_device, &request, NULL, &engine->device));
  vkGetDeviceQueue(engine->device, engine->queue_family, 0, &engine->queue);
}

void engine_open(Engine *engine) {
  *engine = (Engine){0};
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
  MUST(vkCreateInstance(&instance, NULL, &engine->instance));
  choose_device(engine);
  create_device(engine);
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .queueFamilyIndex = engine->queue_family};
  MUST(vkCreateCommandPool(engine->device, &pool, NULL, &engine->pool));
}

void engine_close(Engine *engine) {
  engine_wait(engine);
  for (int place = 0; place < engine->buffer_count; place++) {
    vkDestroyBuffer(engine->device, engine->buffers[place].handle, NULL);
    vkFreeMemory(engine->device, engine->buffers[place].memory, NULL);
  }
  vkDestroyCommandPool(engine->device, engine->pool, NULL);
  vkDestroyDevice(engine->device, NULL);
  vkDestroyInstance(engine->instance, NULL);
}

static uint32_t mappable_type(const Engine *engine, uint32_t allowed) {
  const VkFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(engine->physical_device, &memory);
  // Vulkan promises that there is one.
  uint32_t type = 0;
  while (!(allowed >> type & 1) || (memory.memoryTypes[type].propertyFlags & wanted) != wanted) {
    type++;
  }
  return type;
}

EngineBuffer *engine_new_buffer(Engine *engine, VkDeviceSize size) {
  if (engine->buffer_count == ENGINE_BUFFERS) {
    return NULL;
  }
  EngineBuffer *buffer = &engine->buffers[engine->buffer_count++];
  buffer->size = size;
  // ctx:adopt needs these four uses, and memory that has a device address.
  VkBufferCreateInfo request = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  MUST(vkCreateBuffer(engine->device, &request, NULL, &buffer->handle));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(engine->device, buffer->handle, &needs);
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = &flags,
                                 .allocationSize = needs.size,
                                 .memoryTypeIndex = mappable_type(engine, needs.memoryTypeBits)};
  MUST(vkAllocateMemory(engine->device, &memory, NULL, &buffer->memory));
  MUST(vkBindBufferMemory(engine->device, buffer->handle, buffer->memory, 0));
  MUST(vkMapMemory(engine->device, buffer->memory, 0, size, 0, &buffer->contents));
  memset(buffer->contents, 0, size);
  return buffer;
}

static VkCommandBuffer begin_work(const Engine *engine) {
  VkCommandBufferAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = engine->pool,
                                         .commandBufferCount = 1};
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  MUST(vkAllocateCommandBuffers(engine->device, &request, &commands));
  MUST(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

// This barrier is for the engine's own later transfers and reads. The library needs none.
static void submit_work(const Engine *engine, VkCommandBuffer commands) {
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT |
                                              VK_ACCESS_TRANSFER_WRITE_BIT |
                                              VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                       VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
                       0, NULL, 0, NULL);
  MUST(vkEndCommandBuffer(commands));
  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  MUST(vkQueueSubmit(engine->queue, 1, &submit, VK_NULL_HANDLE));
}

void engine_fill(Engine *engine, VkBuffer to, VkDeviceSize offset, VkDeviceSize size,
                 uint32_t word) {
  VkCommandBuffer commands = begin_work(engine);
  vkCmdFillBuffer(commands, to, offset, size, word);
  submit_work(engine, commands);
}

void engine_copy(Engine *engine, VkBuffer from, VkBuffer to, VkBufferCopy range) {
  VkCommandBuffer commands = begin_work(engine);
  vkCmdCopyBuffer(commands, from, to, 1, &range);
  submit_work(engine, commands);
}

void engine_wait(Engine *engine) {
  MUST(vkQueueWaitIdle(engine->queue));
}
