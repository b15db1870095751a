// A kernel's userdata. Reading a call's arguments can run a finalizer that closes the kernel, so
// the userdata has its own copy of the signature. The names in it point into the Lua strings of the
// kernel's description.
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
