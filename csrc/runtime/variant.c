#include "runtime/variant.h"

#include <string.h>

#include "base/arithmetic.h"

// An invocation takes several elements, so that enough loads are in flight to fill the memory bus.
enum { ITEMS = 4, VECTOR_BYTES = 16, TILE_THREADS = VARIANT_TILE * VARIANT_TILE / ITEMS };
enum { LONG_LAUNCH = 1 << 21 }; // elements

// Sets an operand's strides in bytes, aligned with the last axes of `shape`. A broadcast axis gets
// 0.
static Mode stride_over(Operand *operand, const Shape *shape) {
  const View *view = operand->view;
  strides_broadcast(&view->layout, operand->rank, shape->rank, view->type->size, operand->strides);
  bool dense = true;
  bool single = true;
  uint64_t expected = operand->type->size;
  for (int axis = shape->rank; axis-- > 0;) {
    dense &= shape->dims[axis] <= 1 || operand->strides[axis] == expected;
    single &= operand->strides[axis] == 0;
    expected *= shape->dims[axis];
  }
  if (dense) {
    return MODE_DENSE;
  }
  return single ? MODE_SINGLE : MODE_STRIDED;
}

static Mode mode_of(const Walker *walker, const Parameter *parameter, Operand *operand) {
  if (!operand->view) {
    return MODE_VALUE;
  }
  if (parameter->role == ROLE_WHOLE) {
    Shape own = operand->view->layout.shape;
    own.rank = operand->rank;
    return operand->dense || stride_over(operand, &own) == MODE_DENSE ? MODE_DENSE : MODE_STRIDED;
  }
  if (operand->dense &&
      view_bytes(operand->view) == (uint64_t)walker->count * operand->type->size) {
    return MODE_DENSE;
  }
  return stride_over(operand, &walker->range);
}

// The operands that need coordinates.
typedef struct Strided {
  uint32_t count;
  uint64_t *strides[MAX_BODY_PARAMETERS];
} Strided;

static bool wants_tiles(const Walker *walker, const Strided *strided) {
  int last = walker->range.rank - 1;
  if (last < 1 || walker->signature->threads[0] != TILE_THREADS ||
      least(walker->range.dims[last], walker->range.dims[last - 1]) < VARIANT_TILE / 2) {
    return false;
  }
  for (uint32_t place = 0; place < strided->count; place++) {
    const uint64_t *strides = strided->strides[place];
    if (strides[last - 1] > 0 && strides[last - 1] < strides[last]) {
      return true;
    }
  }
  return false;
}

// How many neighbours can be loaded as one vector from every dense operand; 1 if none can.
static uint8_t vector_items(const Walker *walker, const Variant *variant) {
  uint64_t items = ITEMS;
  bool any = false;
  for (uint32_t place = 0; place < walker->signature->parameter_count; place++) {
    const Operand *operand = &walker->operands[place];
    if (walker->signature->parameters[place].role == ROLE_ELEMENT &&
        variant->parameters[place].mode == MODE_DENSE) {
      uint32_t room = alignment_of(view_address(operand->view), VECTOR_BYTES);
      // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no type is empty
      items = type_is_scalar(operand->type) ? least(items, room / operand->type->size) : 1;
      any = true;
    }
  }
  return any && items > 1 ? (uint8_t)items : 1;
}

// Vectors of narrow elements are too small to fill the bus, so a long launch takes several each.
static uint8_t vector_rounds(const Walker *walker, uint32_t vector_bytes) {
  return walker->count < LONG_LAUNCH ? 1 : (uint8_t)greatest(VECTOR_BYTES / vector_bytes, 1);
}

static void choose_walk(Walker *walker, const Strided *strided, uint32_t largest,
                        Variant *variant) {
  const Signature *signature = walker->signature;
  if (strided->count > 0 && !signature->names_coordinates) {
    shape_merge_axes(&walker->range, strided->strides, strided->count);
  }
  variant->rank =
      (uint8_t)(strided->count > 0 || signature->names_coordinates ? walker->range.rank : 0);
  variant->walk = WALK_ITEMS;
  if (!signature->blind || largest > VECTOR_BYTES) {
    return;
  }
  uint8_t neighbours = variant->rank == 0 ? vector_items(walker, variant) : 1;
  variant->items = neighbours > 1 ? neighbours : ITEMS;
  if (neighbours > 1) {
    variant->walk = WALK_VECTORS;
    variant->rounds = vector_rounds(walker, neighbours * largest);
  } else if (!variant->counted && wants_tiles(walker, strided)) {
    variant->walk = WALK_TILES;
  }
}

void variant_choose(Walker *walker, bool grouped, bool counted, Variant *variant) {
  const Signature *signature = walker->signature;
  memset(variant, 0, variant_key_bytes(signature));
  variant->items = variant->rounds = 1;
  variant->counted = counted;
  variant->aligned = true;
  Strided strided;
  strided.count = 0;
  uint32_t largest = 0;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    Operand *operand = &walker->operands[place];
    Mode mode = mode_of(walker, parameter, operand);
    variant->parameters[place].mode = mode & 3U;
    variant->parameters[place].type_id = operand->type->id & 0x1fffffffU;
    variant->parameters[place].counted = operand->counted;
    if (mode == MODE_VALUE) {
      continue;
    }
    bool per_element = parameter->role == ROLE_ELEMENT;
    uint64_t address_bits = view_address(operand->view);
    if (mode == MODE_STRIDED) {
      for (int axis = 0; axis < (per_element ? walker->range.rank : operand->rank); axis++) {
        address_bits |= operand->strides[axis];
      }
      variant->wide |=
          layout_extent(&operand->view->layout) * operand->view->type->size > UINT32_MAX;
      strided.strides[strided.count] = operand->strides;
      strided.count += per_element;
    }
    variant->aligned &= (address_bits & (alignment_of(operand->type->size, VECTOR_BYTES) - 1)) == 0;
    largest = per_element && operand->type->size > largest ? operand->type->size : largest;
  }
  if (grouped) {
    variant->walk = WALK_GROUPS;
    variant->rank = signature->names_coordinates;
  } else {
    choose_walk(walker, &strided, largest, variant);
  }
}

uint32_t variant_span(const Walker *walker, const Variant *variant) {
  return walker->signature->threads[0] * variant->items * variant->rounds;
}

uint64_t variant_groups(const Walker *walker, const Variant *variant) {
  if (variant->walk != WALK_TILES) {
    return divide_up(walker->count, variant_span(walker, variant));
  }
  uint32_t columns = walker->range.dims[variant->rank - 1];
  uint32_t rows = walker->range.dims[variant->rank - 2];
  return walker->count / columns / rows * divide_up(rows, VARIANT_TILE) *
         divide_up(columns, VARIANT_TILE);
}

typedef struct Packer {
  uint8_t *bytes;
  size_t room, size;
} Packer;

static inline void put(Packer *packer, const void *value, size_t size, size_t alignment) {
  size_t start = align_up(packer->size, alignment);
  packer->size = start + size;
  if (packer->size <= packer->room) {
    memcpy(packer->bytes + start, value, size);
  }
}

static void put_word(Packer *packer, uint32_t word) {
  put(packer, &word, sizeof word, sizeof word);
}

static void put_long(Packer *packer, uint64_t value) {
  put(packer, &value, sizeof value, sizeof value);
}

static void put_value(Packer *packer, const Type *type, const uint8_t *value) {
  if (!type->narrow || !type->packed) {
    put(packer, value, type->size, greatest(type->alignment, 4));
    return;
  }
  for (uint32_t component = 0; component < type->components; component++) {
    put_word(packer, scalar_widen(type->scalar, value + (size_t)component * type->scalar->size));
  }
}

size_t variant_pack(const Walker *walker, const Variant *variant, uint8_t *bytes, size_t room) {
  Packer packer = {.room = room};
  packer.bytes = bytes;
  if (variant->counted) {
    put_long(&packer, walker->length_address);
  }
  for (int axis = 0; axis < variant->rank; axis++) {
    put_word(&packer, walker->range.dims[axis]);
  }
  for (uint32_t place = 0; place < walker->signature->parameter_count; place++) {
    const Operand *operand = &walker->operands[place];
    bool whole = walker->signature->parameters[place].role == ROLE_WHOLE;
    if (!operand->view) {
      put_value(&packer, operand->type, operand->value);
      continue;
    }
    put_long(&packer, view_address(operand->view));
    for (int axis = 0; whole && axis < operand->rank; axis++) {
      put_word(&packer, operand->view->layout.shape.dims[axis]);
    }
    if (operand->counted) {
      put_long(&packer, operand->length_address);
    }
    if (walker->signature->parameters[place].appends) {
      put_long(&packer, operand->counter_address);
    }
    int strides = variant->parameters[place].mode != MODE_STRIDED ? 0
                  : whole                                         ? operand->rank
                                                                  : variant->rank;
    for (int axis = 0; axis < strides; axis++) {
      if (variant->wide) {
        put_long(&packer, operand->strides[axis]);
      } else {
        put_word(&packer, (uint32_t)operand->strides[axis]);
      }
    }
  }
  return align_up(packer.size, 4);
}

// Narrow members in push constants need features beyond the baseline.
bool variant_must_spill(const Walker *walker) {
  for (uint32_t place = 0; place < walker->signature->parameter_count; place++) {
    const Operand *operand = &walker->operands[place];
    if (!operand->view && operand->type->narrow && !operand->type->packed) {
      return true;
    }
  }
  return false;
}
