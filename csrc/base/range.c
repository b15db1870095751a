#include "base/range.h"

#include <math.h>

// The nearest double to a value and what is left over, which only a 64-bit integer has.
typedef struct Number {
  double near, rest;
} Number;

static Number number_of(const Type *type, uint64_t bytes) {
  if (type->kind == TYPE_FLOAT) {
    return (Number){scalar_load_float(type, &bytes), 0};
  }
  // Any byte but 0 is a true bool. Each half of an integer is exact as a double.
  uint64_t bits = type->kind == TYPE_BOOL ? bytes != 0 : scalar_load_integer(type, &bytes);
  uint64_t upper = bits >> 32 << 32;
  double top = type->kind == TYPE_SIGNED ? (double)(int64_t)upper : (double)upper;
  double bottom = (double)(bits - upper);
  double near = top + bottom;
  return (Number){near, top - near + bottom};
}

static bool is_less(Number a, Number b) {
  return a.near < b.near || (a.near == b.near && a.rest < b.rest);
}

static uint64_t sign_bit(const Type *type) {
  return (uint64_t)1 << (8 * type->size - 1);
}

// Every value but NaN.
static Range whole_range(const Type *type) {
  if (type->kind != TYPE_FLOAT) {
    return (Range){type->kind == TYPE_SIGNED ? 0 - sign_bit(type) : 0, 2 * sign_bit(type) - 1};
  }
  uint64_t infinity = 0;
  scalar_store_float(type, INFINITY, &infinity);
  return (Range){0 - infinity, 2 * infinity};
}

static Number number_at(const Type *type, uint64_t ordinal) {
  bool negative_float = type->kind == TYPE_FLOAT && (int64_t)ordinal < 0;
  return number_of(type, negative_float ? sign_bit(type) - ordinal : ordinal);
}

// Drops the values beyond a bound from one end of a range, by bisection. Gives false if none is
// left.
static bool narrow(const Type *type, Bound bound, bool is_low, bool strict, Range *range) {
  Number limit = number_of(bound.type, bound.bytes);
  uint64_t far = is_low ? range->first + range->span : range->first;
  // These count steps from the far end. The value at `good` passes, and none after `most` does.
  uint64_t good = 0;
  uint64_t most = range->span;
  for (uint64_t steps = 0;; steps = most - (most - good) / 2) {
    Number value = number_at(type, is_low ? far - steps : far + steps);
    Number lesser = is_low ? limit : value;
    Number greater = is_low ? value : limit;
    bool passes = strict ? is_less(lesser, greater) : !is_less(greater, lesser);
    if (isnan(limit.near) || (steps == 0 && !passes)) {
      return false;
    }
    good = passes ? steps : good;
    most = passes ? most : steps - 1;
    if (good == most) {
      *range = (Range){is_low ? far - good : far, good};
      return true;
    }
  }
}

bool range_between(const Type *type, Bound low, Bound high, bool strict, Range *range) {
  *range = whole_range(type);
  return (!low.type || narrow(type, low, true, strict, range)) &&
         (!high.type || narrow(type, high, false, strict, range));
}
