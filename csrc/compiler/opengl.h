// Turns preprocessed GLSL that is written in OpenGL's manner into what Vulkan takes. glslang's own
// relaxed rules would drop the initializers, and an older shaderc does not offer them.
//
// - Uniforms outside a block become the members of one. The initializer of `x` goes to a variable
//   `gpu_default_x`, from which foreign.h reads it.
// - An atomic counter becomes a storage block of one `uint`.
// - The layouts `packed` and `shared` become standard ones.
// - Whatever has no binding gets UNBOUND, which foreign.h replaces.
#ifndef GPU_COMPILER_OPENGL_H
#define GPU_COMPILER_OPENGL_H

#include "compiler/bytes.h"

// Leaves `translated` empty if the text needs no change. Every line keeps its number.
Status opengl_translate(const Bytes *text, Bytes *translated);

#endif
