// A stand-in for libvulkan.so.1 that forwards to the real loader and changes what passes through.
// Put its folder first in LD_LIBRARY_PATH, and list changes in GPU_TEST_LOADER, with commas:
//
//   no-barriers, no-waits  drop pipeline barriers; drop the semaphore waits of submissions
//   recorded-order         report each dispatch, and each barrier for reading a grid
//   separate-memory        a discrete device with device-only, uncached and cached memory types
//   peephole               and a type that is on the device, but that the host can reach
//   telling                and it reports the type of each allocation
//   copy-queues            a family that only copies, and does so as late as it may
//   thread-ends            NVIDIA's driver, under which threads must end with care: thread_ends.h
//   small-limits           the least limits that Vulkan allows
//   rising-kinds           the devices list as CPU, integrated and discrete
//   no-robustness, no-host-import, no-float-atomics, no-subgroup-size, no-f64, no-f16,
//   no-timestamps          hide that feature
//   memory=N, lost=N       the Nth call that has a result fails so; a lost device stays lost
//   stalled                from `loader_next` to `loader_rest`, no work seems to finish
//
// It reports on standard output, in lines that start with "loader: ". Those that start with
// "loader: misuse" mean that the caller used something that it was not offered. Only
// thread-ends is for several threads.
#include "copy_queues.h"
#include "failures.h"
#include "thread_ends.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { DEVICE_ONLY, UNCACHED, CACHED, PEEPHOLE, MEMORY_TYPES };
enum { MOST_ALLOCATIONS = 4096, MOST_EXTENSIONS = 512, MOST_SUBMISSIONS = 64 };

static const struct {
  const char *change, *extension;
} HIDDEN[] = {
    {"no-robustness", VK_EXT_ROBUSTNESS_2_EXTENSION_NAME},
    {"no-host-import", VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME},
    {"no-float-atomics", VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME},
    {"no-float-atomics", VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME},
    {"no-subgroup-size", VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME},
};

static VkPhysicalDevice listed[MOST_DEVICES];
static VkDeviceMemory unmappable[MOST_ALLOCATIONS];
static long allocations;
static uint32_t count_memory_types(void) {
  return wants("peephole") ? MEMORY_TYPES : PEEPHOLE;
}

static VkResult changed_vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count,
                                                   VkPhysicalDevice *found) {
  // clang-format on
  MAY_FAIL(vkEnumeratePhysicalDevices)
  VkResult result = REAL(vkEnumeratePhysicalDevices)(instance, count, found);
  for (uint32_t index = 0; found && result >= 0 && index < MOST_DEVICES; index++) {
    listed[index] = index < *count ? found[index] : NULL;
  }
  return result;
}

static bool is_hidden(const char *extension) {
  for (size_t index = 0; index < COUNT(HIDDEN); index++) {
    if (wants(HIDDEN[index].change) && strcmp(extension, HIDDEN[index].extension) == 0) {
      return true;
    }
  }
  return false;
}

static VkResult changed_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice device,
                                                             const char *layer, uint32_t *count,
                                                             VkExtensionProperties *shown) {
  MAY_FAIL(vkEnumerateDeviceExtensionProperties)
  static VkExtensionProperties all[MOST_EXTENSIONS];
  uint32_t total = MOST_EXTENSIONS;
  uint32_t kept = 0;
  VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(device, layer, &total, all);
  for (uint32_t index = 0; result >= 0 && index < total; index++) {
    if (is_hidden(all[index].extensionName)) {
      continue;
    }
    if (shown && kept == *count) {
      return VK_INCOMPLETE;
    }
    if (shown) {
      shown[kept] = all[index];
    }
    kept++;
  }
  *count = kept;
  return result;
}

// Clears the hidden features in a chain of structures; true if any of them was set.
static bool hide_features(VkBaseOutStructure *chain) {
#define FEATURES(change, tag, Type, first, last) \
  { \
    change, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##tag, offsetof(VkPhysicalDevice##Type, first), \
        offsetof(VkPhysicalDevice##Type, last) \
  }
  static const struct {
    const char *change;
    VkStructureType type;
    size_t first, last;
  } RUNS[] = {
      FEATURES("no-f64", FEATURES_2, Features2, features.shaderFloat64, features.shaderFloat64),
      FEATURES("no-f16", VULKAN_1_2_FEATURES, Vulkan12Features, shaderFloat16, shaderFloat16),
      FEATURES("no-robustness", ROBUSTNESS_2_FEATURES_EXT, Robustness2FeaturesEXT,
               robustBufferAccess2, nullDescriptor),
      FEATURES("no-float-atomics", SHADER_ATOMIC_FLOAT_FEATURES_EXT, ShaderAtomicFloatFeaturesEXT,
               shaderBufferFloat32Atomics, sparseImageFloat32AtomicAdd),
      FEATURES("no-subgroup-size", SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures,
               subgroupSizeControl, computeFullSubgroups),
      FEATURES("no-subgroup-size", VULKAN_1_3_FEATURES, Vulkan13Features, subgroupSizeControl,
               computeFullSubgroups),
  };
  bool any = false;
  for (; chain; chain = chain->pNext) {
    for (size_t run = 0; run < COUNT(RUNS); run++) {
      bool hides = chain->sType == RUNS[run].type && wants(RUNS[run].change);
      for (size_t at = RUNS[run].first; hides && at <= RUNS[run].last; at += sizeof(VkBool32)) {
        VkBool32 *feature = (VkBool32 *)((char *)chain + at);
        any = any || *feature;
        *feature = VK_FALSE;
      }
    }
  }
  return any;
}

static void changed_vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device,
                                                 VkPhysicalDeviceFeatures2 *features) {
  REAL(vkGetPhysicalDeviceFeatures2)(device, features);
  hide_features((VkBaseOutStructure *)features);
}

static void shrink(VkPhysicalDeviceLimits *limits) {
  limits->maxComputeWorkGroupInvocations = limits->maxPushConstantsSize = 128;
  limits->maxComputeSharedMemorySize = limits->maxUniformBufferRange = 16384;
  limits->maxStorageBufferRange = 1U << 27U;
  limits->maxMemoryAllocationCount = MOST_ALLOCATIONS;
  limits->maxBoundDescriptorSets = limits->maxPerStageDescriptorStorageBuffers = 4;
  limits->maxPerStageDescriptorUniformBuffers = 12;
  limits->minStorageBufferOffsetAlignment = limits->minUniformBufferOffsetAlignment = 256;
  limits->nonCoherentAtomSize = 256;
  for (size_t axis = 0; axis < 3; axis++) {
    limits->maxComputeWorkGroupCount[axis] = 65535;
    limits->maxComputeWorkGroupSize[axis] = axis < 2 ? 128 : 64;
  }
}

static void changed_vkGetPhysicalDeviceProperties(VkPhysicalDevice device,
                                                  VkPhysicalDeviceProperties *properties) {
  static const VkPhysicalDeviceType RISING[] = {VK_PHYSICAL_DEVICE_TYPE_CPU,
                                                VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                                VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  if (wants("separate-memory")) {
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  }
  for (size_t index = 0; wants("rising-kinds") && index < COUNT(RISING); index++) {
    if (listed[index] == device) {
      properties->deviceType = RISING[index];
      (void)snprintf(properties->deviceName, sizeof properties->deviceName, "Listed %zu", index);
    }
  }
  if (wants("small-limits")) {
    shrink(&properties->limits);
  }
  if (wants("thread-ends")) {
    properties->vendorID = 0x10de;
  }
  if (wants("no-timestamps")) {
    properties->limits.timestampComputeAndGraphics = VK_FALSE;
  }
}

static void changed_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                                   VkPhysicalDeviceProperties2 *properties) {
  REAL(vkGetPhysicalDeviceProperties2)(device, properties);
  changed_vkGetPhysicalDeviceProperties(device, &properties->properties);
  VkBaseOutStructure *next = wants("small-limits") ? properties->pNext : NULL;
  for (; next; next = next->pNext) {
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
      ((VkPhysicalDeviceVulkan11Properties *)next)->maxMemoryAllocationSize = 1U << 30U;
    } else if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES) {
      ((VkPhysicalDeviceMaintenance3Properties *)next)->maxMemoryAllocationSize = 1U << 30U;
    }
  }
}

static void changed_vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device,
                                                             uint32_t *count,
                                                             VkQueueFamilyProperties *families) {
  REAL(vkGetPhysicalDeviceQueueFamilyProperties)(device, count, families);
  if (wants("copy-queues")) {
    copy_queues_offer(count, families);
  }
  for (uint32_t index = 0; families && wants("no-timestamps") && index < *count; index++) {
    families[index].timestampValidBits = 0;
  }
}

// All stand for the real type 0, which on lavapipe is the only one and can do everything.
static void changed_vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                                        VkPhysicalDeviceMemoryProperties *memory) {
  REAL(vkGetPhysicalDeviceMemoryProperties)(device, memory);
  if (wants("separate-memory")) {
    VkFlags host = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkDeviceSize size = memory->memoryHeaps[0].size;
    *memory = (VkPhysicalDeviceMemoryProperties){
        .memoryTypeCount = count_memory_types(),
        .memoryTypes = {[DEVICE_ONLY] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                        [UNCACHED] = {host, 1},
                        [CACHED] = {host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1},
                        [PEEPHOLE] = {host | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}},
        .memoryHeapCount = 2,
        .memoryHeaps = {{size, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {size, 0}}};
  }
}

static void changed_vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                                  VkMemoryRequirements *requirements) {
  REAL(vkGetBufferMemoryRequirements)(device, buffer, requirements);
  if (wants("separate-memory")) {
    requirements->memoryTypeBits = (1U << count_memory_types()) - 1;
  }
}

static VkResult changed_vkGetMemoryHostPointerPropertiesEXT(
    VkDevice device, VkExternalMemoryHandleTypeFlagBits type, const void *pointer,
    VkMemoryHostPointerPropertiesEXT *properties) {
  MAY_FAIL(vkGetMemoryHostPointerPropertiesEXT)
  PFN_vkVoidFunction real =
      REAL(vkGetDeviceProcAddr)(device, "vkGetMemoryHostPointerPropertiesEXT");
  VkResult result =
      ((PFN_vkGetMemoryHostPointerPropertiesEXT)real)(device, type, pointer, properties);
  if (wants("separate-memory")) {
    properties->memoryTypeBits = 1U << CACHED;
  }
  return result;
}

// Replaces the first `old` in a list of handles.
#define REPLACE(list, old, new) \
  for (size_t slot = 0; slot < COUNT(list); slot++) { \
    if ((list)[slot] == (old)) { \
      (list)[slot] = (new); \
      break; \
    } \
  }

static VkResult changed_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                         const VkAllocationCallbacks *allocator,
                                         VkDeviceMemory *made) {
  static const char *const NAMES[] = {"device-only", "uncached", "cached", "peephole"};
  MAY_FAIL(vkAllocateMemory)
  if (wants("small-limits") && allocations >= MOST_ALLOCATIONS) {
    report("misuse:", "there are too many allocations");
  }
  allocations++;
  if (!wants("separate-memory")) {
    return REAL(vkAllocateMemory)(device, info, allocator, made);
  }
  if (wants("telling")) {
    report("allocated", NAMES[info->memoryTypeIndex]);
  }
  VkMemoryAllocateInfo real_info = *info;
  real_info.memoryTypeIndex = 0;
  VkResult result = REAL(vkAllocateMemory)(device, &real_info, allocator, made);
  if (result == VK_SUCCESS && info->memoryTypeIndex == DEVICE_ONLY) {
    REPLACE(unmappable, VK_NULL_HANDLE, *made)
  }
  return result;
}

static void changed_vkFreeMemory(VkDevice device, VkDeviceMemory memory,
                                 const VkAllocationCallbacks *allocator) {
  REPLACE(unmappable, memory, VK_NULL_HANDLE)
  allocations -= memory != VK_NULL_HANDLE;
  REAL(vkFreeMemory)(device, memory, allocator);
}

static VkResult changed_vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                                    VkDeviceSize size, VkMemoryMapFlags flags, void **data) {
  MAY_FAIL(vkMapMemory)
  for (size_t index = 0; index < COUNT(unmappable); index++) {
    if (unmappable[index] == memory) {
      report("misuse:", "device-only memory is mapped");
      return VK_ERROR_MEMORY_MAP_FAILED;
    }
  }
  return REAL(vkMapMemory)(device, memory, offset, size, flags, data);
}

static VkResult changed_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkDevice *made) {
  MAY_FAIL(vkCreateDevice)
  bool hidden = hide_features((VkBaseOutStructure *)info->pNext);
  for (uint32_t index = 0; index < info->enabledExtensionCount; index++) {
    hidden = hidden || is_hidden(info->ppEnabledExtensionNames[index]);
  }
  if (hidden) {
    report("misuse:", "a hidden feature or extension is enabled");
    return VK_ERROR_FEATURE_NOT_PRESENT;
  }
  VkDeviceCreateInfo real_info = *info;
  real_info.queueCreateInfoCount -= wants("copy-queues");
  VkResult result = REAL(vkCreateDevice)(physical, &real_info, allocator, made);
  if (result == VK_SUCCESS) {
    REPLACE(devices, NULL, *made)
    thread_ends_after_making();
  }
  return result;
}

static VkResult changed_vkCreateInstance(const VkInstanceCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkInstance *made) {
  MAY_FAIL(vkCreateInstance)
  VkResult result = REAL(vkCreateInstance)(info, allocator, made);
  instances += result == VK_SUCCESS;
  return result;
}

static void changed_vkDestroyInstance(VkInstance instance, const VkAllocationCallbacks *allocator) {
  thread_ends_drop_instance();
  REAL(vkDestroyInstance)(instance, allocator);
}

static void changed_vkDestroyDevice(VkDevice device, const VkAllocationCallbacks *allocator) {
  REPLACE(devices, device, NULL)
  thread_ends_before_destroying();
  REAL(vkDestroyDevice)(device, allocator);
}

static void changed_vkGetDeviceQueue(VkDevice device, uint32_t family, uint32_t index,
                                     VkQueue *queue) {
  if (wants("copy-queues") && family == COPY_FAMILY) {
    *queue = copy_queue(device);
  } else {
    REAL(vkGetDeviceQueue)(device, family, index, queue);
  }
}

static VkResult changed_vkCreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                            const VkAllocationCallbacks *allocator,
                                            VkCommandPool *made) {
  MAY_FAIL(vkCreateCommandPool)
  VkCommandPoolCreateInfo real_info = *info;
  real_info.queueFamilyIndex = wants("copy-queues") ? 0 : info->queueFamilyIndex;
  return REAL(vkCreateCommandPool)(device, &real_info, allocator, made);
}

static VkResult changed_vkCreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkBuffer *made) {
  MAY_FAIL(vkCreateBuffer)
  VkBufferCreateInfo real_info = *info;
  if (wants("copy-queues")) {
    if (info->sharingMode != VK_SHARING_MODE_CONCURRENT) {
      report("misuse:", "a buffer is not shared between the families");
    }
    real_info.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
  }
  return REAL(vkCreateBuffer)(device, &real_info, allocator, made);
}

static VkResult changed_vkDeviceWaitIdle(VkDevice device) {
  copy_queues_run();
  MAY_FAIL(vkDeviceWaitIdle)
  return REAL(vkDeviceWaitIdle)(device);
}

static VkResult changed_vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits,
                                      VkFence fence) {
  MAY_FAIL(vkQueueSubmit)
  VkSubmitInfo changed[MOST_SUBMISSIONS];
  if (wants("no-waits") && count > 0 && count <= MOST_SUBMISSIONS) {
    for (uint32_t index = 0; index < count; index++) {
      changed[index] = submits[index];
      changed[index].waitSemaphoreCount = 0;
      ((VkTimelineSemaphoreSubmitInfo *)submits[index].pNext)->waitSemaphoreValueCount = 0;
    }
    submits = changed;
  }
  if (copy_queues_hold(queue, submits)) {
    report("held", "a copy");
    return VK_SUCCESS;
  }
  copy_queues_run_for(submits->waitSemaphoreCount, submits->pWaitSemaphores);
  return REAL(vkQueueSubmit)(queue, count, submits, fence);
}

static bool is_stalled(void) {
  return failure.at > 0 && !failure.resting && wants("stalled");
}

static VkResult changed_vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info,
                                         uint64_t timeout) {
  MAY_FAIL(vkWaitSemaphores)
  copy_queues_run_for(info->semaphoreCount, info->pSemaphores);
  return is_stalled() ? VK_TIMEOUT : REAL(vkWaitSemaphores)(device, info, timeout);
}

static VkResult changed_vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore,
                                                   uint64_t *value) {
  MAY_FAIL(vkGetSemaphoreCounterValue)
  *value = 0;
  return is_stalled() ? VK_SUCCESS : REAL(vkGetSemaphoreCounterValue)(device, semaphore, value);
}

static void changed_vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                                         VkPipelineStageFlags after, VkDependencyFlags flags,
                                         uint32_t count, const VkMemoryBarrier *barriers,
                                         uint32_t buffer_count,
                                         const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                         const VkImageMemoryBarrier *images) {
  if (wants("no-barriers")) {
    return;
  }
  if (wants("recorded-order") && after & VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT &&
      barriers->dstAccessMask & VK_ACCESS_INDIRECT_COMMAND_READ_BIT) {
    report("recorded", "barrier");
  }
  REAL(vkCmdPipelineBarrier)
  (commands, before, after, flags, count, barriers, buffer_count, buffers, image_count, images);
}

static void changed_vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  if (wants("recorded-order")) {
    report("recorded", "direct");
  }
  REAL(vkCmdDispatch)(commands, x, y, z);
}

static void changed_vkCmdDispatchIndirect(VkCommandBuffer commands, VkBuffer buffer,
                                          VkDeviceSize offset) {
  if (wants("recorded-order")) {
    report("recorded", "indirect");
  }
  REAL(vkCmdDispatchIndirect)(commands, buffer, offset);
}

static PFN_vkVoidFunction changed_vkGetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction interpose(const char *name, PFN_vkVoidFunction real) {
#define CHANGED(name) \
  { "vk" #name, (PFN_vkVoidFunction)changed_vk##name }
  // clang-format off
  static const struct {
    const char *name;
    PFN_vkVoidFunction function;
  } FUNCTIONS[] = {
    CHANGED(AllocateCommandBuffers), CHANGED(AllocateDescriptorSets), CHANGED(AllocateMemory),
    CHANGED(BeginCommandBuffer), CHANGED(BindBufferMemory), CHANGED(CreateBuffer),
    CHANGED(CmdDispatch), CHANGED(CmdDispatchIndirect), CHANGED(CmdPipelineBarrier),
    CHANGED(CreateCommandPool), CHANGED(CreateComputePipelines), CHANGED(CreateDescriptorPool),
    CHANGED(CreateDescriptorSetLayout), CHANGED(CreateDevice),
    CHANGED(CreateInstance), CHANGED(CreatePipelineCache), CHANGED(CreatePipelineLayout),
    CHANGED(CreateQueryPool), CHANGED(CreateSemaphore), CHANGED(CreateShaderModule),
    CHANGED(DestroyDevice), CHANGED(DeviceWaitIdle), CHANGED(EndCommandBuffer),
    CHANGED(EnumerateDeviceExtensionProperties), CHANGED(EnumeratePhysicalDevices),
    CHANGED(FreeMemory), CHANGED(GetBufferMemoryRequirements), CHANGED(GetDeviceProcAddr),
    CHANGED(GetMemoryHostPointerPropertiesEXT), CHANGED(GetPhysicalDeviceFeatures2),
    CHANGED(GetPhysicalDeviceMemoryProperties), CHANGED(GetPhysicalDeviceProperties),
    CHANGED(GetPhysicalDeviceProperties2), CHANGED(GetPhysicalDeviceQueueFamilyProperties),
    CHANGED(DestroyInstance), CHANGED(GetDeviceQueue),
    CHANGED(GetPipelineCacheData), CHANGED(GetQueryPoolResults), CHANGED(GetSemaphoreCounterValue),
    CHANGED(MapMemory), CHANGED(QueueSubmit), CHANGED(QueueWaitIdle), CHANGED(ResetCommandBuffer),
    CHANGED(ResetCommandPool), CHANGED(ResetDescriptorPool), CHANGED(WaitSemaphores),
  };
  // clang-format on
  for (size_t index = 0; real && index < COUNT(FUNCTIONS); index++) {
    if (strcmp(name, FUNCTIONS[index].name) == 0) {
      return FUNCTIONS[index].function;
    }
  }
  return real;
}

static PFN_vkVoidFunction changed_vkGetDeviceProcAddr(VkDevice device, const char *name) {
  return interpose(name, REAL(vkGetDeviceProcAddr)(device, name));
}

EXPORT PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name);
EXPORT int loader_next(void *state), loader_rest(void *state);

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
  start();
  return interpose(name, REAL(vkGetInstanceProcAddr)(instance, name));
}

// These two are Lua C functions, for package.loadlib, so that one process can fail each call in
// turn. The first revives the device, counts from zero and fails one call later than before.
int loader_next(void *state) {
  (void)state;
  start();
  failure.at++;
  failure.calls = 0;
  failure.previous = NULL;
  failure.happened = failure.resting = false;
  return 0;
}

// Fails nothing until `loader_next`, and returns its last argument if the failure was reached.
int loader_rest(void *state) {
  (void)state;
  failure.resting = true;
  return failure.happened;
}
