// Compiling WGSL that follows the protocol of generated kernels, and running it.
#ifndef GPU_WGPU_PROGRAM_H
#define GPU_WGPU_PROGRAM_H

#include "wgpu/device.h"

// These are as runtime/backend.h says. The code is valid UTF-8, which wgpu-native takes on trust.
Status wgsl_compile(BackendDevice *device, const BackendSource *source, BackendProgram **made);
void wgsl_free(BackendProgram *program);
Status wgsl_dispatch(BackendDevice *device, const BackendDispatch *dispatch);

#endif
