// All that the library changes in the SPIR-V of a kernel of its own making.
#ifndef GPU_COMPILER_PATCH_H
#define GPU_COMPILER_PATCH_H

#include "compiler/floats.h"

// Replaces `spirv`, keeping NaN in it. For a body, `facts` gets what facts.h says, and its
// variables are zeroed, its indices guarded and its printing lowered too; for another shader
// `facts` is null.
Status patch_module(Bytes *spirv, FloatRules rules, Bytes *facts);

#endif
