// The formats of an image's texels.
#ifndef GPU_VULKAN_TEXELS_H
#define GPU_VULKAN_TEXELS_H

#include "base/type.h"

typedef struct TexelFormat {
  const char *name;   // GLSL's
  const char *scalar; // the name of the type that a buffer holds `components` of for each texel
  uint32_t components;
  TypeKind seen_as; // by a shader. Integers that are seen as floats are scaled to at most 1.
  bool packed;      // whether that one scalar holds several channels
  int32_t native;   // the VkFormat
} TexelFormat;

// By their numbers in SPIR-V, where 0 is that of an image that declares none.
enum { TEXEL_FORMAT_COUNT = 40 };
extern const TexelFormat TEXEL_FORMATS[TEXEL_FORMAT_COUNT];

#endif
