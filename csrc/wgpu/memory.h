// Buffers of wgpu-native, and moving any of their bytes although WebGPU moves only whole words.
#ifndef GPU_WGPU_MEMORY_H
#define GPU_WGPU_MEMORY_H

#include "wgpu/device.h"

struct BackendMemory {
  WGPUBuffer buffer;
  uint64_t bytes;             // as asked for; the buffer is padded to whole words
  uint32_t lead;              // of staging memory: the bytes before the data, from word alignment
  WGPUSubmissionIndex staged; // of staging memory: the submission that fills it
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
