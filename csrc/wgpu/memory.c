#include "wgpu/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

// A transfer holds about this much host memory at a time.
#define PIECE_BYTES (16 * MIB)

Status buffer_create(BackendDevice *device, uint64_t bytes, WGPUBufferUsage usage,
                     WGPUBuffer *made) {
  WGPUBufferDescriptor request = {.usage = usage | WGPUBufferUsage_CopyDst,
                                  .size = align_up(bytes, WORD_BYTES)};
  WGPUBuffer buffer = wgpuDeviceCreateBuffer(device->device, &request);
  Status status = device_check(device, ERROR_MEMORY);
  if (status != OK) {
    wgpuBufferRelease(buffer);
    return status == ERROR_MEMORY
               ? fail(status, "the device has no room for %" PRIu64 " more bytes", bytes)
               : status;
  }
  device->load += bytes;
  *made = buffer;
  return OK;
}

Status storage_allocate(BackendDevice *device, uint64_t bytes, bool staging, BackendMemory **made) {
  WGPUBuffer buffer;
  TRY(staging ? buffer_create(device, bytes + WORD_BYTES, WGPUBufferUsage_MapRead, &buffer)
              : buffer_create(device, bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc,
                              &buffer));
  *made = malloc(sizeof **made);
  if (!*made) {
    wgpuBufferRelease(buffer);
    return out_of_host_memory();
  }
  **made = (BackendMemory){.buffer = buffer, .bytes = bytes};
  return OK;
}

void storage_free(BackendMemory *memory) {
  wgpuBufferRelease(memory->buffer);
  free(memory);
}

Status storage_stage(BackendDevice *device, BackendBytes from, BackendMemory *staging) {
  if (from.count == 0) {
    return OK;
  }
  staging->lead = from.offset % WORD_BYTES;
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device->device, NULL);
  wgpuCommandEncoderCopyBufferToBuffer(encoder, from.memory->buffer, from.offset - staging->lead,
                                       staging->buffer, 0,
                                       align_up(staging->lead + from.count, WORD_BYTES));
  TRY(device_submit(device, encoder));
  staging->staged = device->submitted;
  return OK;
}

static void on_map(WGPUMapAsyncStatus status, WGPUStringView message, void *outcome, void *unused) {
  (void)message, (void)unused;
  *(WGPUMapAsyncStatus *)outcome = status;
}

Status storage_fetch(BackendDevice *device, BackendMemory *staging, void *data) {
  if (staging->bytes == 0) {
    return OK;
  }
  size_t bytes = align_up(staging->lead + staging->bytes, WORD_BYTES);
  WGPUMapAsyncStatus outcome = 0;
  wgpuBufferMapAsync(staging->buffer, WGPUMapMode_Read, 0, bytes,
                     (WGPUBufferMapCallbackInfo){.callback = on_map, .userdata1 = &outcome});
  while (!outcome) {
    wgpuDevicePoll(device->device, true, &staging->staged);
  }
  TRY(device_check(device, ERROR_LOST));
  if (outcome != WGPUMapAsyncStatus_Success) {
    return fail(ERROR_LOST, "wgpu-native cannot map a download");
  }
  const char *mapped = wgpuBufferGetConstMappedRange(staging->buffer, 0, bytes);
  memcpy(data, mapped + staging->lead, staging->bytes);
  wgpuBufferUnmap(staging->buffer);
  return OK;
}

Status storage_read(BackendDevice *device, BackendBytes from, void *data) {
  for (uint64_t done = 0; done < from.count; done += PIECE_BYTES) {
    BackendBytes piece = {from.memory, from.offset + done, least(from.count - done, PIECE_BYTES)};
    BackendMemory *staging;
    TRY(storage_allocate(device, piece.count, true, &staging));
    Status status = storage_stage(device, piece, staging);
    status = status == OK ? storage_fetch(device, staging, (char *)data + done) : status;
    storage_free(staging);
    TRY(status);
  }
  return OK;
}

static Status write_words(BackendDevice *device, BackendBytes to, const void *data) {
  wgpuQueueWriteBuffer(device->queue, to.memory->buffer, to.offset, data, to.count);
  device->load += to.count;
  return device_submit(device, NULL);
}

// WebGPU writes only whole words, so the word's other bytes are read first and written back. That
// read waits for the device, and is skipped if those bytes are only the buffer's padding.
static Status write_within_word(BackendDevice *device, BackendBytes to, const void *data) {
  BackendBytes whole = {to.memory, to.offset / WORD_BYTES * WORD_BYTES, WORD_BYTES};
  char word[WORD_BYTES] = {0};
  if (to.offset > whole.offset || to.offset + to.count < to.memory->bytes) {
    TRY(storage_read(device, whole, word));
  }
  memcpy(word + (to.offset - whole.offset), data, to.count);
  return write_words(device, whole, word);
}

Status storage_write(BackendDevice *device, BackendBytes to, const void *data) {
  for (uint64_t done = 0; done < to.count;) {
    BackendBytes piece = {to.memory, to.offset + done, to.count - done};
    uint64_t lead = piece.offset % WORD_BYTES;
    bool partial = lead > 0 || piece.count < WORD_BYTES;
    piece.count = partial ? least(piece.count, WORD_BYTES - lead)
                          : least(piece.count / WORD_BYTES * WORD_BYTES, PIECE_BYTES);
    TRY((partial ? write_within_word : write_words)(device, piece, (const char *)data + done));
    done += piece.count;
  }
  return OK;
}
