// A context on a backend. The runtime checks a call as ever, and then hands it over through these.
#ifndef GPU_RUNTIME_DELEGATE_H
#define GPU_RUNTIME_DELEGATE_H

#include "runtime/backend.h"
#include "runtime/binding.h"
#include "runtime/transfer.h"

struct Delegate {
  const Backend *backend;
  BackendDevice *device;
  DeviceInfo info;
};

Status delegate_open(const Backend *backend, const DeviceChoice *choice, Context **opened);
void delegate_close(Context *context);
Status delegate_synchronize(Context *context);

// A backend allocates each block by itself, so these have no slab. POOL_PINNED asks for the staging
// memory of a snapshot.
Status delegate_take(Context *context, Pool pool, uint64_t bytes, Block **taken);
void delegate_release(Block *block);

// The views are dense.
Status delegate_write(Context *context, const View *view, Range range, const void *data);
Status delegate_read(Context *context, const View *view, Range range, void *data);
Status delegate_stage(Context *context, const View *view, Block *snapshot);
Status delegate_fetch(Context *context, Block *snapshot, void *data);

Status delegate_check_code(Context *context, const char *code, size_t bytes);
Status delegate_compile(Kernel *kernel, const char *code, size_t bytes);
void delegate_end_kernel(Kernel *kernel);
// `words` is the whole uniform block.
Status delegate_dispatch(const Binding *binding, const uint32_t *words);

#endif
