// What a body's arguments look like, which decides the GLSL that runs it, and how they are packed.
//
// lua/gpu/kernel/arguments.lua declares the same members in the same order. The push constants
// start with the address of a fault record (u64), the pipeline's id and the count (u32 each), which
// if `counted` is that of one row. A body that draws random numbers has a Draw next. The rest
// follows, or if it `spills`, lies at an address that does:
//
//   - if `counted`, the address of the length
//   - the `rank` lengths of the walked axes
//   - for each parameter, its value or its address; then a whole buffer's shape, and the address
//     of its length if it is counted, and that of its counter if the body appends to it; then, if
//     it is strided, a stride in bytes for each axis, as u64 if `wide`
//
// Each member is aligned to its own scalars, and to at least 4. Values narrower than 32 bits are
// widened, except in a struct, which always spills.
#ifndef GPU_RUNTIME_VARIANT_H
#define GPU_RUNTIME_VARIANT_H

#include "runtime/kernel.h"
#include "runtime/view.h"

enum { MAX_BODY_PARAMETERS = 32, HEADER_BYTES = 16, VARIANT_TILE = 32 };

// How invocations find their elements.
typedef enum Walk {
  WALK_GROUPS,  // whole workgroups, with no count
  WALK_VECTORS, // `items` neighbours each, loaded as one vector
  WALK_ITEMS,   // `items` each, a workgroup's width apart
  // Square tiles of the last two axes, where buffers are contiguous along different ones.
  WALK_TILES
} Walk;

typedef enum Mode {
  MODE_VALUE,
  MODE_DENSE,
  MODE_SINGLE, // every invocation has the same element
  MODE_STRIDED
} Mode;

// Its first variant_key_bytes are the key of a pipeline.
typedef struct Variant {
  uint8_t walk, items, rank;
  uint8_t rounds; // the vectors that an invocation takes, a workgroup's width apart
  bool counted, wide;
  bool aligned; // every element lies at a multiple of its size, or of 16
  bool spills;
  bool folded; // its grid may have more than one row
  struct {
    uint32_t mode : 2, counted : 1, type_id : 29; // `counted` is as in Operand
  } parameters[MAX_BODY_PARAMETERS];
} Variant;

// One argument as the kernel will see it: a value, or elements of `type` in `view`. If that is a
// vector taken from scalars, the view has one more axis than `rank`.
typedef struct Operand {
  const Type *type;
  const void *value;
  const View *view;
  int rank;
  bool dense;
  // A whole buffer whose length is read on the device: a counted view that is not written, or an
  // empty one with an edge rule, since only such a variant allows for having no element.
  bool counted;
  uint64_t length_address, counter_address;
  uint64_t strides[MAX_RANK];
} Operand;

typedef struct Walker {
  const Signature *signature;
  Operand operands[MAX_BODY_PARAMETERS];
  Shape range; // merged by variant_choose, unless the body can see it
  uint32_t count;
  uint64_t length_address;
} Walker;

static inline size_t variant_key_bytes(const Signature *signature) {
  return offsetof(Variant, parameters) + signature->parameter_count * sizeof(uint32_t);
}

// Sets all of the variant but `spills` and `folded`, and the operands' strides.
void variant_choose(Walker *walker, bool grouped, bool counted, Variant *variant);
// The elements that a workgroup takes, and the workgroups that cover the range.
uint32_t variant_span(const Walker *walker, const Variant *variant);
uint64_t variant_groups(const Walker *walker, const Variant *variant);
// Packs the arguments that follow the header, as many as fit in `room`, and gives the size of them
// all.
size_t variant_pack(const Walker *walker, const Variant *variant, uint8_t *bytes, size_t room);
bool variant_must_spill(const Walker *walker);

#endif
