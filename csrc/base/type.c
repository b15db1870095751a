#include "base/type.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const FORMAT_NAMES[] = {"none", "binary16", "bfloat16", "binary32", "binary64", NULL};

static int compare_names(const void *first, const void *second) {
  return strcmp(((const Field *)first)->name, ((const Field *)second)->name);
}

void type_complete(Type *type) {
  if (type_is_scalar(type)) {
    type->scalar = type;
    type->components = 1;
  } else if (type->kind == TYPE_ARRAY) {
    type->scalar = type->element->scalar;
    type->components = type->element->components * type->count;
    type->narrow = type->element->narrow;
  } else if (type->kind != TYPE_OPAQUE && type->count > 0) {
    type->scalar = type->fields[0].type->scalar;
    for (uint32_t place = 0; place < type->count; place++) {
      const Type *member = type->fields[place].type;
      type->scalar = member->scalar == type->scalar ? type->scalar : NULL;
      type->narrow |= member->narrow;
      type->by_name[place] = type->fields[place];
    }
    qsort(type->by_name, type->count, sizeof(Field), compare_names);
  }
  type->narrow |= type->alignment < 4;
  type->packed = type->scalar == type ||
                 (type->kind == TYPE_ARRAY && type->element->packed &&
                  type->stride == type->element->size && type->size == type->count * type->stride);
}

const Field *type_field(const Type *type, const char *name) {
  if (type->kind != TYPE_STRUCT && type->kind != TYPE_COMPLEX) {
    return NULL;
  }
  return bsearch(&(Field){.name = name}, type->by_name, type->count, sizeof(Field), compare_names);
}

const Field *type_follow(const Type *type, const char **path) {
  // The whole path comes first, since a member of a file's struct may have a dot in its name.
  const Field *whole = type_field(type, *path);
  if (whole) {
    *path = NULL;
    return whole;
  }
  size_t length = strcspn(*path, ".");
  for (uint32_t place = 0; type->kind == TYPE_STRUCT && place < type->count; place++) {
    const Field *field = &type->fields[place];
    if (strncmp(field->name, *path, length) == 0 && field->name[length] == '\0') {
      *path += length + 1;
      return field;
    }
  }
  return NULL;
}

uint32_t type_component_offset(const Type *type, uint32_t component) {
  uint32_t offset = 0;
  for (; type->kind == TYPE_ARRAY; type = type->element) {
    offset += component / type->element->components * type->stride;
    component %= type->element->components;
  }
  return offset;
}

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_ONE_UNIT = 0x400 };

static uint16_t half_from_double(double value) {
  unsigned sign = signbit(value) ? HALF_SIGN : 0;
  double size = fabs(value);
  if (!(size < 65520)) {
    return (uint16_t)(sign | (isnan(value) ? HALF_NAN : HALF_INFINITY));
  }
  // Subnormals share the least exponent. A fraction that rounds up carries into the exponent.
  int exponent = size < 0x1p-14 ? -14 : ilogb(size);
  unsigned units = (unsigned)nearbyint(ldexp(size, 10 - exponent));
  return (uint16_t)(sign | ((unsigned)(exponent + 14) * HALF_ONE_UNIT + units));
}

static double half_to_double(uint16_t half) {
  int exponent = (half & HALF_INFINITY) / HALF_ONE_UNIT;
  int fraction = half % HALF_ONE_UNIT;
  double size;
  if (exponent == 31) {
    size = fraction ? NAN : INFINITY;
  } else {
    size = exponent ? ldexp(fraction + HALF_ONE_UNIT, exponent - 25) : ldexp(fraction, -24);
  }
  return half & HALF_SIGN ? -size : size;
}

// A bfloat16 is the upper half of a binary32.
enum { BFLOAT_INFINITY = 0x7f80, BFLOAT_NAN = 0x7fc0, BFLOAT_ONE_UNIT = 0x80 };

static uint16_t bfloat_from_double(double value) {
  unsigned sign = signbit(value) ? HALF_SIGN : 0;
  double size = fabs(value);
  if (!(size < 0x1p128)) {
    return (uint16_t)(sign | (isnan(value) ? BFLOAT_NAN : BFLOAT_INFINITY));
  }
  int exponent = size < 0x1p-126 ? -126 : ilogb(size);
  unsigned units = (unsigned)nearbyint(ldexp(size, 7 - exponent));
  return (uint16_t)(sign | ((unsigned)(exponent + 126) * BFLOAT_ONE_UNIT + units));
}

static double bfloat_to_double(uint16_t bfloat) {
  float single;
  memcpy(&single, &(uint32_t){(uint32_t)bfloat << 16}, sizeof single);
  return single;
}

// With a constant size, each `memcpy` compiles to one instruction. Copying the low bytes of a wider
// value is right because hosts are little-endian, as Vulkan devices are.
static void copy_scalar(void *to, const void *from, uint32_t size) {
  switch (size) {
  case 1:
    memcpy(to, from, 1);
    break;
  case 2:
    memcpy(to, from, 2);
    break;
  case 4:
    memcpy(to, from, 4);
    break;
  default:
    memcpy(to, from, 8);
  }
}

uint64_t scalar_load_integer(const Type *type, const void *bytes) {
  uint64_t value = 0;
  copy_scalar(&value, bytes, type->size);
  uint64_t sign = type->kind == TYPE_SIGNED ? (uint64_t)1 << (8 * type->size - 1) : 0;
  return (value ^ sign) - sign;
}

double scalar_load_float(const Type *type, const void *bytes) {
  union {
    uint16_t half;
    float single;
    double full;
  } value = {0};
  copy_scalar(&value, bytes, type->size);
  switch (type->format) {
  case FORMAT_BINARY16:
    return half_to_double(value.half);
  case FORMAT_BFLOAT16:
    return bfloat_to_double(value.half);
  case FORMAT_BINARY32:
    return value.single;
  case FORMAT_BINARY64:
  case FORMAT_NONE:
    break;
  }
  return value.full;
}

void scalar_store_integer(const Type *type, uint64_t value, void *bytes) {
  copy_scalar(bytes, &value, type->size);
}

void scalar_store_float(const Type *type, double value, void *bytes) {
  switch (type->format) {
  case FORMAT_BINARY16:
    memcpy(bytes, &(uint16_t){half_from_double(value)}, 2);
    break;
  case FORMAT_BFLOAT16:
    memcpy(bytes, &(uint16_t){bfloat_from_double(value)}, 2);
    break;
  case FORMAT_BINARY32:
    memcpy(bytes, &(float){(float)value}, 4);
    break;
  case FORMAT_BINARY64:
    memcpy(bytes, &value, 8);
    break;
  case FORMAT_NONE:
    break;
  }
}

uint32_t scalar_widen(const Type *type, const void *bytes) {
  if (type->kind != TYPE_FLOAT) {
    return (uint32_t)scalar_load_integer(type, bytes);
  }
  uint32_t bits;
  memcpy(&bits, &(float){(float)scalar_load_float(type, bytes)}, 4);
  return bits;
}
