// Lua 5.1 and LuaJIT run some finalizers after they have closed their libraries, so a module must
// stay loaded. Where the linker has no `-z nodelete` to say so, the module pins itself.
#include "os/system.h"

#if defined(_WIN32)

__attribute__((constructor)) static void stay_loaded(void) {
  static const wchar_t here;
  HMODULE module;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &here,
                     &module);
}

#elif defined(__APPLE__)

#include <dlfcn.h>

__attribute__((constructor)) static void stay_loaded(void) {
  static const char here;
  Dl_info module;
  if (dladdr(&here, &module)) {
    (void)dlopen(module.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

#endif
