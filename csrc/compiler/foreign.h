// Validates a user's module, and mends in place what other compilers and APIs do in their own way.
//
// - A source language that an older validator or driver would not know, as Slang, becomes unknown.
// - OpenGL numbers storage blocks, uniform blocks, images and textures each from 0, and so does
//   HLSL its registers b, t, u and s. Vulkan has one series, so those that would share a binding by
//   accident move to the numbers after the highest of their set.
#ifndef GPU_COMPILER_FOREIGN_H
#define GPU_COMPILER_FOREIGN_H

#include "compiler/bytes.h"

typedef enum Origin { ORIGIN_SPIRV, ORIGIN_GLSL, ORIGIN_HLSL } Origin;

// What opengl.h leaves in GLSL: a binding that stands for none, and the start of a default's name.
enum { UNBOUND = 65533 };
#define DEFAULT_PREFIX "gpu_default_"

// Each default adds a line to `reflection`, in the form of reflect.h, with its uniform's name and
// the words of all its scalars.
Status foreign_adapt(Bytes *spirv, const char *entrypoint, Origin origin, Bytes *reflection);

#endif
