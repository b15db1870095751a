// Turns each `debugPrintfEXT` into stores to a log (base/log.h), so that it needs no validation
// layer. The shader finds the log through a fault record, whose address is a push constant.
#ifndef GPU_COMPILER_PRINT_H
#define GPU_COMPILER_PRINT_H

#include "compiler/bytes.h"

// The module must be valid.
bool print_is_used(const Bytes *spirv);

// Replaces `spirv`. A body has `places`, as lines.h gives them, and has that address already. Any
// other shader gains a push constant for it. `text` gains these lines of a reflection:
//
//   log offset=                        of that push constant
//   print low= high= text= line= name= operand=...
//
// They have a format's hash, its place, its text, and the type of each value as
// 10000 * kind + 100 * bits + components. The kinds are 1 to 3: signed, unsigned and float.
Status print_lower(Bytes *spirv, const char *entrypoint, const uint32_t *places, Bytes *text);

#endif
