// Which values of a scalar type lie between two numbers, as a range of ordinals. An integer's
// ordinal is its value, and a float's is its signed distance from zero in representable steps.
// shaders/primitives/range.glsl tests elements against such a range.
#ifndef GPU_BASE_RANGE_H
#define GPU_BASE_RANGE_H

#include "base/type.h"

// A scalar of any type. It is compared exactly, whether or not the elements' type can hold it.
typedef struct Bound {
  const Type *type; // null where there is no bound
  uint64_t bytes;
} Bound;

typedef struct Range {
  uint64_t first; // in two's complement
  uint64_t span;  // how much greater the last ordinal is
} Range;

// Gives false if no value lies between the bounds. With `strict`, one that equals a bound does not.
bool range_between(const Type *type, Bound low, Bound high, bool strict, Range *range);

#endif
