#include "wgpu/device.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "os/child.h"
#include "wgpu/trial.h"

// Queued work holds memory until it ends. Each time that MOST_LOAD more bytes have been queued, the
// host waits for the work before them, so a loop that never reads runs in bounded memory. Every
// submission counts as SUBMISSION_LOAD bytes, which bounds their number too.
#define MOST_LOAD (64 * MIB)
#define SUBMISSION_LOAD (MOST_LOAD / 64)

typedef struct Adapters {
  WGPUInstance instance;
  uint32_t count;
  WGPUAdapter best_first[MAX_DEVICES];
} Adapters;

static int length_of(WGPUStringView text) {
  return (int)least(text.length, MESSAGE_BYTES);
}

static void describe(WGPUAdapter adapter, DeviceInfo *info) {
  WGPUAdapterInfo given = {0};
  WGPULimits limits = {0};
  wgpuAdapterGetInfo(adapter, &given);
  wgpuAdapterGetLimits(adapter, &limits);
  *info = (DeviceInfo){
      .kind = given.adapterType == WGPUAdapterType_DiscreteGPU     ? DEVICE_DISCRETE
              : given.adapterType == WGPUAdapterType_IntegratedGPU ? DEVICE_INTEGRATED
              : given.adapterType == WGPUAdapterType_CPU           ? DEVICE_CPU
                                                                   : DEVICE_VIRTUAL,
      .memory = INT64_MAX, // WebGPU does not tell
      .limits = {.threads = (uint32_t)least(limits.maxComputeInvocationsPerWorkgroup,
                                            limits.maxComputeWorkgroupSizeX),
                 .shared_bytes = limits.maxComputeWorkgroupStorageSize,
                 // An allocation is padded by less than two words.
                 .allocation_bytes = limits.maxBufferSize - (uint64_t)2 * WORD_BYTES,
                 .descriptor_bytes = limits.maxStorageBufferBindingSize / WORD_BYTES * WORD_BYTES,
                 .storage_alignment = limits.minStorageBufferOffsetAlignment}};
  snprintf(info->name, sizeof info->name, "%.*s", length_of(given.device), given.device.data);
  wgpuAdapterInfoFreeMembers(given);
}

// OpenGL is left out, since asking for it opens the display.
static Status adapters_find(Adapters *adapters) {
  // The default flags make wgpu compile a shader that validates indirect calls, at every open.
  // Giving any flag replaces them, so this gives a harmless one.
  WGPUInstanceExtras extras = {.chain = {.sType = (WGPUSType)WGPUSType_InstanceExtras},
                               .backends = WGPUInstanceBackend_Primary,
                               .flags = WGPUInstanceFlag_DiscardHalLabels};
  WGPUInstance instance =
      wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
  WGPUAdapter found[MAX_DEVICES];
  size_t count = wgpuInstanceEnumerateAdapters(instance, NULL, NULL);
  if (count == 0 || count > MAX_DEVICES) {
    wgpuInstanceRelease(instance);
    return fail(ERROR_UNAVAILABLE,
                "wgpu-native finds %zu devices; install the GPU's driver, or mesa-vulkan-drivers",
                count);
  }
  count = wgpuInstanceEnumerateAdapters(instance, NULL, found);
  *adapters = (Adapters){.instance = instance};
  for (DeviceKind kind = DEVICE_DISCRETE; kind <= DEVICE_CPU; kind++) {
    for (size_t place = 0; place < count; place++) {
      DeviceInfo info;
      describe(found[place], &info);
      if (info.kind == kind) {
        adapters->best_first[adapters->count++] = found[place];
      }
    }
  }
  return OK;
}

static void adapters_release(const Adapters *adapters) {
  for (uint32_t place = 0; place < adapters->count; place++) {
    wgpuAdapterRelease(adapters->best_first[place]);
  }
  wgpuInstanceRelease(adapters->instance);
}

Status adapters_list(DeviceInfo infos[MAX_DEVICES], uint32_t *count) {
  Adapters adapters;
  TRY(adapters_find(&adapters));
  for (*count = 0; *count < adapters.count; ++*count) {
    describe(adapters.best_first[*count], &infos[*count]);
    infos[*count].index = *count;
  }
  adapters_release(&adapters);
  return OK;
}

// wgpu-native reports errors through the callbacks below. It calls them during the call that failed
// and on the same thread, so the thread's message can be set here. The first error is kept, unless
// the device is then lost.
static void keep_error(BackendDevice *device, Status status, WGPUStringView message) {
  if (device->error == OK || status == ERROR_LOST) {
    device->error = fail(status, "%.*s", length_of(message), message.data);
  }
}

static void on_error(const WGPUDevice *source, WGPUErrorType type, WGPUStringView message,
                     void *device, void *unused) {
  (void)source, (void)unused;
  keep_error(device, type == WGPUErrorType_OutOfMemory ? ERROR_MEMORY : ERROR_ARGUMENT, message);
}

static void on_loss(const WGPUDevice *source, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *device, void *unused) {
  (void)source, (void)reason, (void)unused;
  keep_error(device, ERROR_LOST, message);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice made, WGPUStringView message,
                      void *device, void *unused) {
  (void)unused;
  if (status == WGPURequestDeviceStatus_Success) {
    ((BackendDevice *)device)->device = made;
  } else {
    keep_error(device, ERROR_UNAVAILABLE, message);
  }
}

// Asks for the adapter's full limits, and for the optional features that WGSL needs for 16- and
// 64-bit types and for subgroups.
static Status request_device(WGPUAdapter adapter, BackendDevice *device) {
  static const uint32_t wanted[] = {WGPUFeatureName_ShaderF16, WGPUNativeFeature_ShaderF64,
                                    WGPUNativeFeature_ShaderInt64, WGPUNativeFeature_Subgroup};
  WGPUFeatureName features[LENGTH(wanted)];
  WGPULimits limits = {0};
  WGPUDeviceDescriptor request = {
      .requiredFeatures = features,
      .requiredLimits = &limits,
      .deviceLostCallbackInfo = {.callback = on_loss, .userdata1 = device},
      .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = device}};
  wgpuAdapterGetLimits(adapter, &limits);
  for (size_t place = 0; place < LENGTH(wanted); place++) {
    if (wgpuAdapterHasFeature(adapter, (WGPUFeatureName)wanted[place])) {
      features[request.requiredFeatureCount++] = (WGPUFeatureName)wanted[place];
    }
  }
  wgpuAdapterRequestDevice(
      adapter, &request,
      (WGPURequestDeviceCallbackInfo){.callback = on_device, .userdata1 = device});
  return device->error;
}

Status adapter_open(uint32_t index, BackendDevice **opened) {
  Adapters adapters;
  TRY(adapters_find(&adapters));
  BackendDevice *device = calloc(1, sizeof *device);
  Status status = !device                  ? out_of_host_memory()
                  : index < adapters.count ? request_device(adapters.best_first[index], device)
                                           : fail(ERROR_UNAVAILABLE, "the device has gone");
  adapters_release(&adapters);
  if (status != OK) {
    free(device);
    return status;
  }
  device->index = index;
  device->queue = wgpuDeviceGetQueue(device->device);
  status = child_find(TRIAL_PROGRAM, &device->trial_path);
  if (status != OK) {
    device_free(device);
    return status;
  }
  *opened = device;
  return OK;
}

void device_free(BackendDevice *device) {
  wgpuQueueRelease(device->queue);
  wgpuDeviceRelease(device->device);
  free(device->trial_path);
  free(device);
}

Status device_check(BackendDevice *device, Status invalid) {
  Status status = device->error;
  device->error = OK;
  return status == ERROR_ARGUMENT ? invalid : status;
}

Status device_submit(BackendDevice *device, WGPUCommandEncoder encoder) {
  WGPUCommandBuffer commands = NULL;
  if (encoder) {
    commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuCommandEncoderRelease(encoder);
  }
  if (device->error == OK) {
    device->submitted = wgpuQueueSubmitForIndex(device->queue, commands != NULL, &commands);
    device->load += SUBMISSION_LOAD;
  }
  if (commands) {
    wgpuCommandBufferRelease(commands);
  }
  if (device->error == OK && device->load >= MOST_LOAD) {
    wgpuDevicePoll(device->device, device->marked > 0, &device->marked);
    device->marked = device->submitted;
    device->load = 0;
  }
  return device_check(device, ERROR_ARGUMENT);
}

Status device_synchronize(BackendDevice *device) {
  wgpuDevicePoll(device->device, true, NULL);
  return device_check(device, ERROR_LOST);
}
