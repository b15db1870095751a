// Keeps infinities, NaN and the sign of zero, which Vulkan otherwise lets a driver assume away.
#ifndef GPU_COMPILER_FLOATS_H
#define GPU_COMPILER_FLOATS_H

#include "compiler/rewrite.h"

// GLSL to append to a shader that shaderc optimizes, or it would fold `x * 0.0` itself. GLSL can
// state the mode for one width only, so `floats_open` replaces it.
extern const char FLOATS_REQUEST[];

typedef struct FloatRules {
  uint32_t widths; // the sum of those among 16, 32 and 64 for which the device has the mode
  // Whether the driver still folds arithmetic on a constant zero, and `x - x`, as lavapipe does.
  bool folds;
  // Whether every sum and product is to be `precise`. The library's own code is, so that a step has
  // the same bits in each kernel. Nor does SPIRV-Tools keep that mark in a loop that it unrolls.
  bool is_precise;
} FloatRules;

typedef struct Floats {
  Rewrite *rewrite;
  bool is_precise;
  uint32_t grid; // the variable gl_NumWorkGroups, or 0 unless the driver folds
  uint32_t bool_type, uint_type, grid_type, zero;
  uint32_t truths[2]; // in the function at hand: true, though no compiler can know it
} Floats;

// Asks for the execution mode SignedZeroInfNanPreserve.
Floats floats_open(Rewrite *rewrite, FloatRules rules);
// Whether an instruction is the module's own request for that mode.
bool floats_is_request(const uint32_t *words);
void floats_start_function(Floats *floats);
// Marks an instruction `precise`, and hides the operands in its copy from a driver that folds.
void floats_instruction(const Floats *floats, uint32_t *words);

#endif
