// Keeps each index into an array of blocks, images or samplers within that array. Vulkan's robust
// access does not cover these, so a bad one could end the process or lose the device.
#ifndef GPU_COMPILER_DESCRIPTORS_H
#define GPU_COMPILER_DESCRIPTORS_H

#include "compiler/bytes.h"

// An index that is out of range becomes 0. The module must be valid.
Status descriptors_confine(Bytes *spirv, const char *entrypoint);

#endif
