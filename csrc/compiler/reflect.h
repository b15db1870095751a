// What a module asks of a device and of its caller, as text that lua/gpu/shader/reflection.lua
// reads. Each line is a kind and then `key=value` pairs. A value is a whole number, or for `name`
// text with %XX for every byte that is not a letter or a digit.
#ifndef GPU_COMPILER_REFLECT_H
#define GPU_COMPILER_REFLECT_H

#include "compiler/bytes.h"

// Only a module that is known to be valid may go without `validates`.
Status reflect(const Bytes *spirv, const char *entrypoint, bool validates, Bytes *text);

#endif
