// Shapes and strided layouts, counted in elements. A function's result may be the same struct as
// its source.
#ifndef GPU_BASE_LAYOUT_H
#define GPU_BASE_LAYOUT_H

#include "base/status.h"

enum { MAX_RANK = 8 };
#define MAX_COUNT UINT32_MAX
// Offsets and strides stay exact as Lua numbers.
#define MAX_OFFSET ((int64_t)1 << 53)

typedef struct Shape {
  int rank;
  uint32_t dims[MAX_RANK];
} Shape;

// One number for each axis, as the caller gave them and not yet checked.
typedef struct Axes {
  int rank;
  int64_t at[MAX_RANK];
} Axes;

typedef struct Layout {
  Shape shape;
  uint32_t count;
  uint64_t offset;
  uint64_t strides[MAX_RANK];
} Layout;

// Such as "{2, 3}", for messages.
typedef struct AxesText {
  char text[MAX_RANK * 22 + 3];
} AxesText;

AxesText axes_text(const Axes *axes);
AxesText shape_text(const Shape *shape);
Axes shape_axes(const Shape *shape);

// Refuses a negative length, and more than MAX_COUNT elements over the axes that are not 0.
Status shape_from_axes(const Axes *axes, Shape *shape);
uint32_t shape_count(const Shape *shape);
// The same for a shape that may have more than MAX_COUNT elements, as a broadcast one can.
double shape_real_count(const Shape *shape);
bool shape_equals(const Shape *a, const Shape *b);
// Widens `shape` to what both broadcast to. It may then hold too many elements.
bool shape_broadcast(Shape *shape, const Shape *other);
// Drops axes of length 1, and joins neighbours that each of `count` lists of strides steps along as
// one. Row-major order is kept. The rank may become 0.
void shape_merge_axes(Shape *shape, uint64_t *const *strides, uint32_t count);

// The strides, times `unit`, with which the first `own_rank` axes of a layout run along the last of
// `rank` axes. They are 0 where the layout stands still.
static inline void strides_broadcast(const Layout *layout, int own_rank, int rank, uint64_t unit,
                                     uint64_t *strides) {
  for (int axis = 0, own = own_rank - rank; axis < rank; axis++, own++) {
    strides[axis] = own >= 0 && layout->shape.dims[own] > 1 ? layout->strides[own] * unit : 0;
  }
}

void layout_dense(const Shape *shape, Layout *layout);
// `strides` may be null, for row-major ones.
Status layout_new(const Shape *shape, const Axes *strides, int64_t offset, Layout *layout);
uint64_t layout_extent(const Layout *layout);
bool layout_is_dense(const Layout *layout);
bool layout_is_injective(const Layout *layout);
// As shape_merge_axes, but the result has at least one axis.
void layout_merge_axes(const Layout *layout, Layout *merged);

// Counts a negative axis from the end.
Status layout_axis(const Layout *layout, int64_t given, int *axis);
Status layout_subview(const Layout *layout, const Axes *origin, const Shape *shape, Layout *result);
// `order` may be null, to reverse the axes.
Status layout_transpose(const Layout *layout, const Axes *order, Layout *result);
Status layout_broadcast(const Layout *layout, const Shape *shape, Layout *result);
Status layout_reshape(const Layout *layout, const Axes *shape, Layout *result);
// A negative `count` takes all that is left. Here, in `layout_at` and in `layout_position`, a
// negative position counts from the end of its axis.
Status layout_slice(const Layout *layout, int64_t axis, int64_t first, int64_t count, int64_t step,
                    Layout *result);
Status layout_at(const Layout *layout, int64_t axis, int64_t index, Layout *result);
Status layout_as_strided(const Layout *layout, const Shape *shape, const Axes *strides,
                         int64_t relative_offset, Layout *result);
// The row-major position of one element.
Status layout_position(const Layout *layout, const Axes *indices, uint32_t *position);

#endif
