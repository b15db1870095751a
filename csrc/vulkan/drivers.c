// Keeps a host's threads from tripping over the drivers that they share.
#include "vulkan/internal.h"

#include "os/process.h"
#include "os/thread.h"

// A driver is unloaded with the last instance, while NVIDIA's may still have state and destructors
// in other threads that have called it. So one instance outlasts them.
static struct {
  VkInstance instance;
  PFN_vkDestroyInstance destroy;
  uint32_t generation;
} kept;

static void release_kept(void) {
  if (kept.instance && kept.generation == process_generation() && thread_is_alone()) {
    kept.destroy(kept.instance, NULL);
    kept.instance = NULL;
  }
}

void drivers_meet_thread(void) {
  thread_watch(release_kept);
}

// Loaders and drivers have raced when threads made and destroyed instances at once, and NVIDIA's
// deadlocks if a thread that has called it ends during vkDestroyDevice.
void drivers_lock(void) {
  drivers_meet_thread();
  process_lock();
  thread_await_ending();
}

void drivers_close_instance(const Device *device) {
  if (device->sees_nvidia && !kept.instance && !thread_is_alone()) {
    kept.instance = device->instance;
    kept.destroy = device->vk.DestroyInstance;
    kept.generation = process_generation();
  } else {
    device->vk.DestroyInstance(device->instance, NULL);
    release_kept();
  }
}
