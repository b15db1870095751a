// Compute pipelines, with their layouts.
#ifndef GPU_VULKAN_PROGRAM_H
#define GPU_VULKAN_PROGRAM_H

#include "vulkan/device.h"

enum { MAX_SETS = 32, MAX_DESCRIPTORS = 64, MAX_CONSTANTS = 256 };

typedef enum SlotKind {
  SLOT_STORAGE,
  SLOT_UNIFORM,
  SLOT_IMAGE,    // that a shader loads from and stores to
  SLOT_TEXTURE,  // that it reads through a separate sampler
  SLOT_COMBINED, // a texture with a sampler of its own
  SLOT_SAMPLER,
  SLOT_STORAGE_TEXELS,
  SLOT_UNIFORM_TEXELS,
  SLOT_KINDS
} SlotKind;

// One descriptor's place in a shader.
typedef struct Slot {
  uint32_t set, binding, index;
  SlotKind kind;
} Slot;

static inline bool slot_has_sampler(const Slot *slot) {
  return slot->kind == SLOT_COMBINED || slot->kind == SLOT_SAMPLER;
}

typedef struct Constant {
  uint32_t id, size;
  uint64_t bits;
} Constant;

typedef struct ProgramSource {
  const void *spirv;
  size_t spirv_bytes;
  const char *entrypoint;
  const Constant *constants;
  uint32_t constant_count;
  const Slot *slots;
  uint32_t slot_count;
  uint32_t push_bytes;
  uint32_t subgroup_size; // 0 leaves it to the driver
  const void *driver_cache;
  size_t driver_cache_bytes;
} ProgramSource;

// What the driver would reuse in a later run. The caller frees `data`.
typedef struct DriverCache {
  void *data;
  size_t bytes;
} DriverCache;

typedef struct Program Program;

// `produced` may be null. It stays empty if the driver's data cannot be had.
Status program_new(Device *device, const ProgramSource *source, Program **made,
                   DriverCache *produced);
void program_free(Device *device, Program *program);

#endif
