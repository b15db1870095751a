// A context on a backend: the provider that hands the runtime's work over to runtime/backend.h.
#ifndef GPU_RUNTIME_DELEGATE_H
#define GPU_RUNTIME_DELEGATE_H

#include "runtime/backend.h"
#include "runtime/kernel.h"

Status delegate_open(const Backend *backend, const DeviceChoice *choice, Context **opened);

// These two take only a context that `delegate_open` gave, and a kernel of one.
Status delegate_check_code(Context *context, const char *code, size_t bytes);
Status delegate_compile(Kernel *kernel, const char *code, size_t bytes);

#endif
