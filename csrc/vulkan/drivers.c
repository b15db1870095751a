// Workarounds for drivers' bugs in a host with several threads. docs/hosts.md lists those bugs.
#include "vulkan/internal.h"

#include "os/process.h"
#include "os/thread.h"

// A driver is unloaded when the last instance is destroyed, and NVIDIA's then leaks a pthread key.
// That does harm in two ways: another thread that has called the driver runs the key's destructor
// as it ends, and crashes since the code is gone; and a process has only 1,024 keys. While either
// could happen, one instance is kept, so that the driver stays loaded.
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
