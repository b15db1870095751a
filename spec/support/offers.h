// For loader.c: what the devices say that they have: features, limits, queues and kinds of memory.
#ifndef SPEC_OFFERS_H
#define SPEC_OFFERS_H

#include "copy_queues.h"
#include "failures.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { DEVICE_ONLY, UNCACHED, CACHED, HOST_VISIBLE, MEMORY_TYPES };
enum { MOST_ALLOCATIONS = 4096, MOST_EXTENSIONS = 512 };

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
static VkDeviceSize budget_mebibytes = 512;

static uint32_t count_memory_types(void) {
  return wants("host-visible") ? MEMORY_TYPES : HOST_VISIBLE;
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
  if (wants("budget") && result == VK_SUCCESS && total < MOST_EXTENSIONS) {
    all[total++] = (VkExtensionProperties){VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1};
  }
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
  limits->maxPerStageDescriptorStorageImages = 4;
  limits->maxPerStageDescriptorSampledImages = limits->maxPerStageDescriptorSamplers = 16;
  limits->maxTexelBufferElements = 65536;
  limits->bufferImageGranularity = 131072;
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
  if (wants("thread-ends") || wants("nvidia")) {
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
  for (VkBaseOutStructure *next = properties->pNext; next && wants("nvidia"); next = next->pNext) {
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
      memset(((VkPhysicalDeviceVulkan11Properties *)next)->deviceUUID, 'N', VK_UUID_SIZE);
    }
  }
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

// Each mock memory type is allocated as the real type 0, which is lavapipe's only one and has every
// property.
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
                        [HOST_VISIBLE] = {host | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}},
        .memoryHeapCount = 2,
        .memoryHeaps = {{size, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {size, 0}}};
  }
}

// It is asked only for the budget.
static void
changed_vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device,
                                             VkPhysicalDeviceMemoryProperties2 *memory) {
  VkPhysicalDeviceMemoryBudgetPropertiesEXT *told = memory->pNext;
  if (wants("budget")) {
    told->heapBudget[0] = budget_mebibytes << 20U;
  } else {
    REAL(vkGetPhysicalDeviceMemoryProperties2)(device, memory);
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

#endif
