// shaderc works out HLSL's arithmetic on known values by GLSL's rules, which gives the wrong answer
// for `%`, `fmod` and `*` between matrices. So an operand of each is multiplied by a 1 that it
// cannot know. That leaves instructions in the module, which hlsl.h mends or refuses. Arithmetic on
// `const` integers comes out right, and is left alone, since it may be an array's size.
#ifndef GPU_COMPILER_FOLDING_H
#define GPU_COMPILER_FOLDING_H

#include "compiler/bytes.h"

// `text` is preprocessed. Leaves `changed` empty if it needs no change. Every line keeps its
// number.
Status folding_prevent(const Bytes *text, Bytes *changed);

#endif
