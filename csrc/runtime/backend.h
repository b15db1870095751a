// What another module supplies to run the SPI on a device that is not Vulkan's.
//
// The objects and their rules stay the runtime's, so a backend is given only checked arguments. It
// runs work in the order of the calls, and keeps what queued work needs even after it is freed.
#ifndef GPU_RUNTIME_BACKEND_H
#define GPU_RUNTIME_BACKEND_H

#include "vulkan/device.h"

enum { MAX_SLOTS = 32, MAX_UNIFORM_BYTES = 1024 };

typedef struct BackendDevice BackendDevice;
typedef struct BackendMemory BackendMemory;
typedef struct BackendProgram BackendProgram;

typedef struct BackendBytes {
  BackendMemory *memory;
  uint64_t offset, count;
} BackendBytes;

// A generated kernel's buffer slots are numbered with the read slots first, then the write slots.
typedef struct BackendSource {
  const char *code, *entrypoint;
  size_t code_bytes;
  uint32_t reads, slot_count, uniform_bytes;
  uint64_t least_bytes[MAX_SLOTS]; // the size of each slot's type in the shader
} BackendSource;

typedef struct BackendDispatch {
  BackendProgram *program;
  BackendMemory *slots[MAX_SLOTS];
  const uint32_t *uniforms;
  uint32_t columns, rows; // the grid of workgroups, which may be empty
} BackendDispatch;

typedef struct Backend {
  const char *name;
  // The message of this thread's latest failure. Each module has its own copy of base/status.c, so
  // the core cannot read the backend's messages directly.
  const char *(*message)(void);

  // Lists the devices as devices_list does, but need only fill in each one's name, kind and limits.
  Status (*list)(DeviceInfo infos[MAX_DEVICES], uint32_t *count);
  Status (*open)(uint32_t index, BackendDevice **opened);
  // Waits for all work and closes the device. Everything that was made from it has been freed by
  // then.
  void (*close)(BackendDevice *device);
  Status (*synchronize)(BackendDevice *device);

  // The memory is zeroed. With `staging`, it serves only `stage` and `fetch`.
  Status (*allocate)(BackendDevice *device, uint64_t bytes, bool staging, BackendMemory **made);
  void (*free_memory)(BackendMemory *memory);
  Status (*write)(BackendDevice *device, BackendBytes to, const void *data);
  // Waits for queued work, and then copies to the host.
  Status (*read)(BackendDevice *device, BackendBytes from, void *data);
  // Queues a copy that fills `staging`, which `fetch` waits for and hands over.
  Status (*stage)(BackendDevice *device, BackendBytes from, BackendMemory *staging);
  Status (*fetch)(BackendDevice *device, BackendMemory *staging, void *data);

  // With no entry point it only checks the code, and makes nothing.
  Status (*compile)(BackendDevice *device, const BackendSource *source, BackendProgram **made);
  void (*free_program)(BackendProgram *program);
  Status (*dispatch)(BackendDevice *device, const BackendDispatch *dispatch);
} Backend;

#endif
