// Keeping a device's clock up while it has no work.
#ifndef GPU_VULKAN_AWAKE_H
#define GPU_VULKAN_AWAKE_H

#include "vulkan/device.h"

// All zeros while nothing is held.
typedef struct Awake {
  int (*release)(int cuda_device);
  int cuda_device;
} Awake;

// It does nothing where there is no way, or where the way fails, since only speed depends on it.
void awake_begin(const Device *device, Awake *awake);
void awake_end(Awake *awake);

#endif
