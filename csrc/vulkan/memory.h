// The driver's allocations, each with one buffer over all of it.
#ifndef GPU_VULKAN_MEMORY_H
#define GPU_VULKAN_MEMORY_H

#include "vulkan/device.h"

typedef enum MemoryKind {
  MEMORY_DEVICE,      // the host reaches it only on a CPU device
  MEMORY_HOST,        // host-visible, and host-cached if the device offers that
  MEMORY_SHARED,      // host-visible, and device-local if the device offers that
  MEMORY_HOST_VISIBLE // device-local, and host-visible for small reads if offered
} MemoryKind;

typedef struct Memory Memory;

// Some bytes of an allocation, as each side reaches them.
typedef struct Region {
  Memory *memory;
  uint64_t offset;
  uint64_t address;
  uint8_t *host;               // null if the host cannot reach it
  const uint8_t *host_visible; // uncached device memory, fit only for reading a few bytes
} Region;

// How much of the device's memory this process may use, and how much it does.
typedef struct Budget {
  uint64_t bytes, used;
} Budget;

// Where the driver does not tell, the budget is all of the memory, and none counts as used.
Budget memory_budget(Device *device);
// The size of the heap that MEMORY_HOST comes from.
uint64_t memory_host_bytes(const Device *device);

Status memory_allocate(Device *device, MemoryKind kind, uint64_t bytes, bool favoured,
                       Region *region);
// The caller's own memory, at any address.
Status memory_import(Device *device, void *data, uint64_t bytes, Region *region);
// Some bytes of a host's VkBuffer, which memory_free leaves to the host.
Status memory_adopt(Device *device, void *buffer, uint64_t offset, uint64_t bytes, Region *region);
// The VkBuffer.
void *memory_native(const Memory *memory);
// Makes another VkBuffer over part of an allocation. Robust buffer access keeps a bad index within
// the VkBuffer, so a shader that is given this one cannot reach the neighbouring blocks.
Status memory_window(Device *device, const Region *region, uint64_t bytes, Memory **window);
void memory_free(Device *device, Memory *memory);

#endif
