// Makes up for what glslang lacks in HLSL. Each `text` is preprocessed.
#ifndef GPU_COMPILER_HLSL_H
#define GPU_COMPILER_HLSL_H

#include "compiler/glsl.h"
#include "compiler/tokens.h"

// Such as `float3x4`.
bool hlsl_is_matrix_type(Token token);

// Entry points are the functions that have `numthreads`. Given a name that no function has, glslang
// would make a shader that does nothing. With none `wanted`, this takes "main" or else the only
// one. `name` ends with a NUL.
Status hlsl_choose_entry(const Bytes *text, const char *wanted, Bytes *name);

// Mends these, or leaves `translated` empty if the text has none. Every line keeps its number.
//
// - glslang refuses `unsigned int`.
// - It makes invalid code of `raw.InterlockedAdd(0, 1)`, since it leaves the 1 an `int`.
// - It gives the size of a byte-address buffer in words, and not in bytes.
// - It puts an integer that is cast to a matrix only on the diagonal.
// - Its `sign` of a float is a float, and not an `int`.
Status hlsl_translate(const Bytes *text, Bytes *translated);

// Mends glslang's module. In HLSL a remainder has the sign of the dividend, and
// WavePrefixSum and its like leave out the lane's own value.
Status hlsl_correct(Bytes *spirv);

// Refuses `*` between matrices, which is elementwise in HLSL and which glslang takes for `mul`.
// `spirv` was compiled from `text`.
Status hlsl_check_products(Source source, const Bytes *text, const Bytes *spirv);

#endif
