// Works out how large integers can be, from constants, loop counters and an invocation's place in
// its workgroup. An index that is known to fit needs no check.
#ifndef GPU_COMPILER_RANGES_H
#define GPU_COMPILER_RANGES_H

#include "compiler/module.h"

// Sets `below` where it can. The module's variables must be zeroed, and its loops bounded already.
void ranges_find(Module *module);

#endif
