// Reaches the real Vulkan loader from a library that has taken its name. Include it first.
#ifndef SPEC_REAL_LOADER_H
#define SPEC_REAL_LOADER_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: the C library's own name for offering dlinfo
#endif
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#define REAL(name) ((PFN_##name)real_function(#name))

static void *real_loader;

// The first library of our name on the dynamic linker's own search path that is not this one.
static inline void *open_real_loader(void) {
  void *program = dlopen(NULL, RTLD_NOW);
  Dl_serinfo size;
  dlinfo(program, RTLD_DI_SERINFOSIZE, &size);
  Dl_serinfo *search = malloc(size.dls_size);
  if (!search) {
    return NULL;
  }
  *search = size;
  dlinfo(program, RTLD_DI_SERINFO, search);
  const Dl_serpath *folders = search->dls_serpath;
  void *found = NULL;
  for (unsigned index = 0; index < search->dls_cnt && !found; index++) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/libvulkan.so.1", folders[index].dls_name);
    // The search also opens the mock itself. RTLD_NODELETE then keeps it loaded, with its counts of
    // calls, after the library under test has closed it.
    void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    found = library && !dlsym(library, "loader_next") ? library : NULL;
  }
  free(search);
  return found;
}

// The functions that the real loader exports find the driver from their first argument, so one
// pointer serves every device.
static inline PFN_vkVoidFunction real_function(const char *name) {
  union {
    void *symbol;
    PFN_vkVoidFunction function;
  } found = {.symbol = dlsym(real_loader, name)};
  return found.function;
}

#endif
