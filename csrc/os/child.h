// Running a program of ours to its end, so that its crash is not the host's. Windows has none of
// it.
#ifndef GPU_OS_CHILD_H
#define GPU_OS_CHILD_H

#include "base/status.h"

// What a child wrote to its standard output and error. Its exit status is not here, because a host
// that reaps every child takes that first.
typedef struct ChildOutput {
  char start[8192]; // as much as fits, and a NUL
  char last;        // 0 if there was nothing
} ChildOutput;

// The full path of a program in the folder of the module that calls. The caller frees it.
Status child_find(const char *name, char **path);
// The program must read all of its input before it writes.
Status child_run(const char *path, const void *input, size_t bytes, ChildOutput *output);

#endif
