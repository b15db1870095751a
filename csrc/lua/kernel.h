// A kernel's userdata. It has its own copy of the signature, which closing cannot take away while
// a call's arguments are read. The names are strings of the description.
#ifndef GPU_LUA_KERNEL_H
#define GPU_LUA_KERNEL_H

#include "lua/handle.h"
#include "runtime/variant.h"

typedef struct KernelHandle {
  Handle handle;
  Signature signature;
  const char *name;
  Parameter parameters[];
} KernelHandle;

static inline Kernel *check_kernel(lua_State *L, int index, const char *name,
                                   const Context *context) {
  return CONTAINER(check_object(L, index, KIND_KERNEL, name, context), Kernel, object);
}

// Has the Lua layer make the variant's pipeline for the kernel at index 1. Unless it `waits`, that
// may leave the work with other threads, and then gives false.
bool generate_variant(lua_State *L, const Signature *signature, const Variant *variant, bool waits);

#endif
