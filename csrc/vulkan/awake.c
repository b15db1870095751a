// NVIDIA's driver lowers the clock of a GPU that has been idle for a second or two, and the next
// burst of work then takes several times as long. It does not while the process holds a CUDA
// context on that GPU, even one that is never used. CUDA's driver interface comes with the driver,
// so it is opened at run time, and needs no toolkit.
#include "vulkan/awake.h"

#include <string.h>

#include "os/library.h"
#include "os/process.h"
#include "vulkan/internal.h"

// A CUDA device is an int, and each function gives 0 for success.
typedef struct Cuda {
  int (*init)(unsigned flags);
  int (*count_devices)(int *count);
  int (*get_device)(int *device, int ordinal);
  int (*get_uuid)(uint8_t uuid[VK_UUID_SIZE], int device);
  int (*retain_context)(void **context, int device);
  int (*release_context)(int device);
} Cuda;

static bool find(void *pointer, const char *name) {
#ifdef _WIN32
  static const char *const libraries[] = {"nvcuda.dll", NULL};
#else
  static const char *const libraries[] = {"libcuda.so.1", NULL};
#endif
  void *function = library_function(libraries, name);
  memcpy(pointer, (void *)&function, sizeof function);
  return function != NULL;
}

// Only the second version of cuDeviceGetUuid, from CUDA 11.4, tells a GPU's partitions apart.
static bool open_cuda(Cuda *cuda) {
  return find((void *)&cuda->init, "cuInit") &&
         find((void *)&cuda->count_devices, "cuDeviceGetCount") &&
         find((void *)&cuda->get_device, "cuDeviceGet") &&
         (find((void *)&cuda->get_uuid, "cuDeviceGetUuid_v2") ||
          find((void *)&cuda->get_uuid, "cuDeviceGetUuid")) &&
         find((void *)&cuda->retain_context, "cuDevicePrimaryCtxRetain") &&
         find((void *)&cuda->release_context, "cuDevicePrimaryCtxRelease_v2") && cuda->init(0) == 0;
}

// CUDA numbers the devices in an order of its own, and may hide some.
static bool find_same_device(const Cuda *cuda, const Device *device, int *found) {
  VkPhysicalDeviceVulkan11Properties v11 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &v11};
  device->vk.GetPhysicalDeviceProperties2(device->adapter.physical, &properties);
  int count = 0;
  if (cuda->count_devices(&count) != 0) {
    return false;
  }
  for (int ordinal = 0; ordinal < count; ordinal++) {
    uint8_t uuid[VK_UUID_SIZE];
    if (cuda->get_device(found, ordinal) == 0 && cuda->get_uuid(uuid, *found) == 0 &&
        memcmp(uuid, v11.deviceUUID, sizeof uuid) == 0) {
      return true;
    }
  }
  return false;
}

// The primary context is counted and shared, so a host that uses CUDA itself is not disturbed.
void awake_begin(const Device *device, Awake *awake) {
  if (device->info.vendor != VENDOR_NVIDIA || awake->release) {
    return;
  }
  Cuda cuda;
  void *context;
  drivers_lock();
  if (open_cuda(&cuda) && find_same_device(&cuda, device, &awake->cuda_device) &&
      cuda.retain_context(&context, awake->cuda_device) == 0) {
    awake->release = cuda.release_context;
  }
  process_unlock();
}

void awake_end(Awake *awake) {
  if (awake->release) {
    drivers_lock();
    awake->release(awake->cuda_device);
    process_unlock();
    *awake = (Awake){0};
  }
}
