// Goes into sanitized test programs, and nowhere else.
#include <dlfcn.h>
#include <stdlib.h>

// Libraries are never unloaded, because at exit the leak checker needs the globals and the symbols
// of a driver that was closed.
int dlclose(void *handle) {
  (void)handle;
  return 0;
}

// The shells and other programs that a spec starts are not under test.
__attribute__((constructor)) static void spare_children(void) {
  unsetenv("LD_PRELOAD");
}
