// A device of wgpu-native, its errors and its queue.
//
// wgpu-native ends the process when it is asked to submit work that it has refused, or when an
// error has no handler. So every error is kept by the device, and checked before each submission.
#ifndef GPU_WGPU_DEVICE_H
#define GPU_WGPU_DEVICE_H

#include <wgpu.h>

#include "runtime/backend.h"

// WebGPU copies and binds only whole words.
enum { WORD_BYTES = 4 };

struct BackendDevice {
  WGPUDevice device;
  WGPUQueue queue;
  uint32_t index;
  char *trial_path;
  Status error; // the first since `device_check`, which `status_message` explains
  WGPUSubmissionIndex submitted, marked; // the latest, and the one that the next stall waits for
  uint64_t load;                         // about how many bytes the work since `marked` holds
};

Status adapters_list(DeviceInfo infos[MAX_DEVICES], uint32_t *count);
Status adapter_open(uint32_t index, BackendDevice **opened);
void device_free(BackendDevice *device);

// Gives the error that was kept, and forgets it. wgpu reports most failures only as validation
// errors, so the caller names in `invalid` the status that such an error means for its call.
Status device_check(BackendDevice *device, Status invalid);
// Submits the queued buffer writes, and then the commands of `encoder`. It releases `encoder`,
// which may be null.
Status device_submit(BackendDevice *device, WGPUCommandEncoder encoder);
Status device_synchronize(BackendDevice *device);

#endif
