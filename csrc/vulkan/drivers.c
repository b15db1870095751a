// Keeps a host's threads from tripping over the drivers that they share.
#include "vulkan/internal.h"

#include "os/process.h"
#include "os/thread.h"

// A driver is unloaded with the last instance, and NVIDIA's then leaves a thread key behind. Other
// threads that have called it run that key's destructor as they end, though its code is gone, and a
// process has only so many keys. One instance is kept while either would do harm.
static bool may_unload(void) {
  return thread_is_alone() && thread_has_spare_keys();
}

static struct {
  VkInstance instance;
  PFN_vkDestroyInstance destroy;
  uint32_t generation;
} kept;

static void release_kept(void) {
  if (kept.instance && kept.generation == process_generation() && may_unload()) {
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
  if (device->sees_nvidia && !kept.instance && !may_unload()) {
    kept.instance = device->instance;
    kept.destroy = device->vk.DestroyInstance;
    kept.generation = process_generation();
  } else {
    device->vk.DestroyInstance(device->instance, NULL);
    release_kept();
  }
}
