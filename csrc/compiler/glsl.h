// GLSL or HLSL to SPIR-V, by shaderc. It reads no files: the caller has found every include
// already.
#ifndef GPU_COMPILER_GLSL_H
#define GPU_COMPILER_GLSL_H

#include "compiler/bytes.h"

typedef struct Source Source;

typedef struct Include {
  const char *request; // its opening quote or bracket, and then its path
  const Source *source;
  const char *problem; // why there is no source
} Include;

struct Source {
  const char *name;
  const char *text;
  size_t size;
  const Include *includes;
  size_t include_count;
  const char *hlsl_entry; // the function at which HLSL starts; null for GLSL
  bool has_lines;         // whether its SPIR-V is to say where each instruction came from
};

// Expands includes and macros, and refuses what then passes the limits.
Status glsl_preprocess(const Source *source, Bytes *text);
Status glsl_compile(const Source *source, bool optimize, Bytes *spirv);

#endif
