// Gives each launch that draws random numbers a sequence of its own.
//
// Sequences have 64-bit numbers, which a context hands out in the order of its calls. A graph
// cannot change the push constants that it recorded, so its launches count from a base in device
// memory, which is set before each replay. A replay thus draws just what its calls would have.
#ifndef GPU_RUNTIME_DRAW_H
#define GPU_RUNTIME_DRAW_H

#include <string.h>

#include "runtime/command.h"

// Lies in the push constants of a command that `draws`, as shaders/body/random.glsl reads it.
typedef struct Draw {
  uint64_t sequence;
  // The address of the base, plus 1 if that is to be added. It is a valid address in any case,
  // since lavapipe may load from it in a branch that is not taken.
  uint64_t base;
} Draw;

enum { DRAW_OFFSET = 16 };

static inline void draw_set(Command *command, uint64_t sequence, const Block *base, bool is_added) {
  Draw draw = {sequence, base->region.address + is_added};
  memcpy(command->push + DRAW_OFFSET, &draw, sizeof draw);
}

// The seed is scrambled by the finalizer of SplitMix64 (Steele, Lea and Flood, "Fast splittable
// pseudorandom number generators", 2014), or the seed 2 would give what 1 gives a launch later.
static inline void draw_seed(Context *context, uint64_t seed) {
  seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9U;
  seed = (seed ^ seed >> 27) * 0x94d049bb133111ebU;
  context->sequence = seed ^ seed >> 31;
}

#endif
