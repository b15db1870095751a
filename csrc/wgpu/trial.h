// Compiling a shader first in a process of its own.
//
// wgpu's compiler panics on some WGSL, such as `sign` of a `u32`, and a panic ends the process.
// Only code that the program wgpu-trial has survived is compiled in the host.
#ifndef GPU_WGPU_TRIAL_H
#define GPU_WGPU_TRIAL_H

#include "wgpu/device.h"

#define TRIAL_PROGRAM "wgpu-trial"

// The program's input. The code follows, and then the entry point, if any, with its NUL.
typedef struct Trial {
  uint32_t device_index;
  size_t entrypoint_bytes;
  BackendSource source; // whose pointers mean nothing there
} Trial;

// The last byte that the program writes, unless it crashes. TRIAL_NOT_HELD means that it could not
// read its input or open the device, and so compiled nothing.
enum { TRIAL_SURVIVED = 1, TRIAL_NOT_HELD };

// As wgsl_compile, after the trial.
Status trial_compile(BackendDevice *device, const BackendSource *source, BackendProgram **made);

#endif
