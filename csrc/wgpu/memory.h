// Buffers of wgpu-native, and moving any of their bytes although WebGPU moves only whole words.
#ifndef GPU_WGPU_MEMORY_H
#define GPU_WGPU_MEMORY_H

#include "wgpu/device.h"

struct BackendMemory {
  WGPUBuffer buffer;
  uint64_t bytes;             // that were asked for
  uint32_t lead;              // the bytes in staging memory that come before those
  WGPUSubmissionIndex staged; // fills staging memory
};

// On failure there is nothing to release.
Status buffer_create(BackendDevice *device, uint64_t bytes, WGPUBufferUsage usage,
                     WGPUBuffer *made);

// These are as runtime/backend.h says.
Status storage_allocate(BackendDevice *device, uint64_t bytes, bool staging, BackendMemory **made);
void storage_free(BackendMemory *memory);
Status storage_write(BackendDevice *device, BackendBytes to, const void *data);
Status storage_read(BackendDevice *device, BackendBytes from, void *data);
Status storage_stage(BackendDevice *device, BackendBytes from, BackendMemory *staging);
Status storage_fetch(BackendDevice *device, BackendMemory *staging, void *data);

#endif
