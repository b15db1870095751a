// Shared libraries that are opened at run time.
#ifndef GPU_OS_LIBRARY_H
#define GPU_OS_LIBRARY_H

// The address of a function in the first of some libraries that opens, or null. The library stays
// loaded. `names` ends with null.
void *library_function(const char *const *names, const char *function);

// On Linux, keeps a loaded library with this in its name from ever being unloaded.
void library_keep(const char *name);

#endif
