// The one place where a Vulkan context and a context on a backend, such as wgpu, part ways.
//
// The runtime checks a call in the same way for both, and then does the work through the context's
// table. Only the calls of the SPI are here. The rest of the runtime is written for Vulkan alone,
// and `live_object` of the binding keeps a backend's objects away from it.
#ifndef GPU_RUNTIME_PROVIDER_H
#define GPU_RUNTIME_PROVIDER_H

#include "runtime/binding.h"
#include "runtime/snapshot.h"
#include "runtime/transfer.h"

struct Provider {
  const char *name;
  bool only_spi;

  // Ends a context whose objects have all ended.
  void (*close)(Context *context);
  // Waits for all that is queued in some lanes. `action` is the call's name, for messages.
  Status (*synchronize)(Context *context, uint32_t lanes, const char *action);
  Budget (*budget)(Context *context);

  // Gives a block and counts its bytes. For `idle`, see `block_take_idle`.
  Status (*take)(Context *context, Pool pool, uint64_t bytes, bool idle, Block **taken);
  // Takes back a block that has no reference left.
  void (*release)(Block *block);

  // Zeroes a buffer that was just made.
  Status (*clear)(Buffer *buffer);
  Status (*write)(Buffer *buffer, Range range, const void *data);
  Status (*read)(Context *context, const View *view, Range range, void *data);
  // Queues the copy that fills a snapshot, whose `elements` are allocated already.
  Status (*stage)(Buffer *buffer, Snapshot *snapshot);
  // Copies out the first `count` elements of a snapshot whose work is done.
  Status (*fetch)(Context *context, const Snapshot *snapshot, uint32_t count, void *data);

  // `words` is the whole uniform block.
  Status (*dispatch)(const Binding *binding, const uint32_t *words);
  // Frees a kernel's compiled code.
  void (*end_kernel)(Kernel *kernel);
};

extern const Provider VULKAN_PROVIDER;

// Its functions. Each is defined beside the checks that lead to it.
void vulkan_close(Context *context);
Status vulkan_synchronize(Context *context, uint32_t lanes, const char *action);
Status vulkan_take(Context *context, Pool pool, uint64_t bytes, bool idle, Block **taken);
void vulkan_release(Block *block);
Status vulkan_write(Buffer *buffer, Range range, const void *data);
Status vulkan_read(Context *context, const View *view, Range range, void *data);
Status vulkan_stage(Buffer *buffer, Snapshot *snapshot);
Status vulkan_fetch(Context *context, const Snapshot *snapshot, uint32_t count, void *data);
Status vulkan_dispatch(const Binding *binding, const uint32_t *words);
void vulkan_end_kernel(Kernel *kernel);

#endif
