// Checks each index into an array, vector or matrix that is not known to fit.
#ifndef GPU_COMPILER_GUARD_H
#define GPU_COMPILER_GUARD_H

#include "compiler/bytes.h"

// Passes those indices through the module's own function, which it must call somewhere:
//
//   uint gpu_within(const uint64_t index, const uint64_t length)
//
// `spirv` is as glslang wrote it, with its names.
Status guard_indices(Bytes *spirv);

#endif
