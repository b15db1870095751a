// Runs a helper program in a child process, so that a crash in it does not end the host. It is not
// implemented on Windows.
#ifndef GPU_OS_CHILD_H
#define GPU_OS_CHILD_H

#include "base/status.h"

// What a child wrote to its standard output and error. Its exit status cannot be relied on, because
// a host that reaps all of its children may collect that before we do.
typedef struct ChildOutput {
  char start[8192]; // as much as fits, and a NUL
  char last;        // the last byte of the output, or 0 if there was none
} ChildOutput;

// The full path of a program in the folder of the module that calls. The caller frees it.
Status child_find(const char *name, char **path);
// The program must read all of its input before it writes.
Status child_run(const char *path, const void *input, size_t bytes, ChildOutput *output);

#endif
