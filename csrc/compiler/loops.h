// Finds the counters of loops that glslang wrote for `for (int k = A; k < B; k += C)`, with
// constants. With a check on one, NVIDIA's compiler makes slower code and Mesa's does not unroll.
#ifndef GPU_COMPILER_LOOPS_H
#define GPU_COMPILER_LOOPS_H

#include "compiler/module.h"

// Sets `below` for each load of a counter in its loop's body.
void loops_bound_counters(Module *module);

#endif
