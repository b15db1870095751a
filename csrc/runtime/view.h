// Typed, strided elements of a block: what a buffer names, and what the runtime's temporaries are.
#ifndef GPU_RUNTIME_VIEW_H
#define GPU_RUNTIME_VIEW_H

#include <string.h>

#include "base/layout.h"
#include "base/type.h"
#include "runtime/allocator.h"

typedef struct View {
  Block *block;
  const Type *type;
  Layout layout;
} View;

// A length along the first axis that is read on the device: ceil((counter - skip) / step), kept
// within 0 and `capacity`. With no counter it is the capacity.
typedef struct Length {
  const View *counter;
  uint32_t skip, step, capacity;
} Length;

static inline uint64_t view_bytes(const View *view) {
  return (uint64_t)view->layout.count * view->type->size;
}

static inline bool view_equals(const View *a, const View *b) {
  const Layout *layout = &a->layout;
  return a->block == b->block && a->type == b->type && layout->offset == b->layout.offset &&
         shape_equals(&layout->shape, &b->layout.shape) &&
         memcmp(layout->strides, b->layout.strides,
                (size_t)layout->shape.rank * sizeof(uint64_t)) == 0;
}

// Of its first element, within the block.
static inline uint64_t view_offset(const View *view) {
  return view->layout.offset * view->type->size;
}

static inline uint64_t view_address(const View *view) {
  return view->block->region.address + view_offset(view);
}

// A dense view of a new block, which the caller releases.
static inline Status view_take(Context *context, Pool pool, const Type *type, const Shape *shape,
                               View *view) {
  view->type = type;
  layout_dense(shape, &view->layout);
  return block_take(context, pool, view_bytes(view), &view->block);
}

#endif
