// Element types. They are made once and last as long as the Lua state, so equal means identical.
#ifndef GPU_BASE_TYPE_H
#define GPU_BASE_TYPE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum TypeKind {
  TYPE_BOOL,
  TYPE_SIGNED,
  TYPE_UNSIGNED,
  TYPE_FLOAT,
  TYPE_COMPLEX, // two floats, which are its fields `re` and `im`
  TYPE_ARRAY,   // also vectors, and matrices as arrays of columns
  TYPE_STRUCT,
  TYPE_OPAQUE
} TypeKind;

// How a float is encoded. Its size does not tell, since formats may share one.
typedef enum FloatFormat {
  FORMAT_NONE, // of every type that is not a float
  FORMAT_BINARY16,
  FORMAT_BFLOAT16,
  FORMAT_BINARY32,
  FORMAT_BINARY64
} FloatFormat;

// Their names in lua/gpu/types/scalars.lua, in the same order, and then NULL.
extern const char *const FORMAT_NAMES[];

enum { MAX_ELEMENT_BYTES = 65536 };

typedef struct Type Type;

typedef struct Field {
  const char *name;
  const Type *type;
  uint32_t offset;
} Field;

struct Type {
  TypeKind kind;
  FloatFormat format;
  const char *name;
  uint32_t id, size, alignment;
  uint32_t count; // of an array's elements or a struct's fields
  uint32_t stride;
  const Type *element;
  const Field *fields;
  Field *by_name; // room for as many again, which type_complete fills in sorted order

  // The rest follows from the above, by type_complete.
  const Type *scalar;  // the one scalar type that it is made of, if there is only one
  uint32_t components; // how many scalars a scalar or an array of them holds; else 0
  bool packed;         // its components lie side by side
  bool narrow;         // it holds something of less than 32 bits, or that a body must convert
};

// Whether it is one real number or a bool.
static inline bool type_is_scalar(const Type *type) {
  return type->kind <= TYPE_FLOAT;
}

static inline bool type_is_number(const Type *type) {
  return type->kind <= TYPE_COMPLEX;
}

// Room for a value of any such type.
typedef struct NumberBytes {
  uint64_t low, high;
} NumberBytes;

void type_complete(Type *type);
const Field *type_field(const Type *type, const char *name);
// The first member on a path such as "body.mass". If there is one, `*path` becomes the rest, or
// NULL at the end.
const Field *type_follow(const Type *type, const char **path);
// Where an array's nth scalar lies.
uint32_t type_component_offset(const Type *type, uint32_t component);

// The value of an integer or bool, extended to 64 bits by its sign.
uint64_t scalar_load_integer(const Type *type, const void *bytes);
double scalar_load_float(const Type *type, const void *bytes);
void scalar_store_integer(const Type *type, uint64_t value, void *bytes);
// It rounds to the nearest value, with ties to even.
void scalar_store_float(const Type *type, double value, void *bytes);
// The bits of a narrow scalar as the 32-bit one of its kind.
uint32_t scalar_widen(const Type *type, const void *bytes);

// What ends a message that refuses one type in place of another.
static inline const char *conversion_advice(const Type *wanted, const Type *given) {
  if (wanted != given && strcmp(wanted->name, given->name) == 0) {
    return "; the struct was defined again with other members, and each buffer and kernel keeps "
           "the one that it was made with";
  }
  return type_is_number(wanted) && type_is_number(given) ? "; use astype" : "";
}

#endif
