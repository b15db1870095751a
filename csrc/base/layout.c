#include "base/layout.h"

#include <stdio.h>

#include "base/arithmetic.h"

AxesText axes_text(const Axes *axes) {
  AxesText result = {"{"};
  size_t length = 1;
  for (int axis = 0; axis < axes->rank; axis++) {
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                               axis ? ", " : "", axes->at[axis]);
  }
  result.text[length] = '}';
  return result;
}

Axes shape_axes(const Shape *shape) {
  Axes axes = {.rank = shape->rank};
  for (int axis = 0; axis < shape->rank; axis++) {
    axes.at[axis] = shape->dims[axis];
  }
  return axes;
}

AxesText shape_text(const Shape *shape) {
  Axes axes = shape_axes(shape);
  return axes_text(&axes);
}

Status shape_from_axes(const Axes *axes, Shape *shape) {
  uint64_t count = 1;
  for (int axis = 0; axis < axes->rank; axis++) {
    int64_t length = axes->at[axis];
    if (length < 0) {
      return fail(ERROR_ARGUMENT, "the shape %s has a negative length", axes_text(axes).text);
    }
    if (length > MAX_COUNT || (count *= greatest((uint64_t)length, 1)) > MAX_COUNT) {
      return fail(ERROR_ARGUMENT, "the shape %s passes the limit of 4294967295 (2^32 - 1) elements",
                  axes_text(axes).text);
    }
    shape->dims[axis] = (uint32_t)length;
  }
  shape->rank = axes->rank;
  return OK;
}

uint32_t shape_count(const Shape *shape) {
  uint32_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    count *= shape->dims[axis];
  }
  return count;
}

double shape_real_count(const Shape *shape) {
  double count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    count *= shape->dims[axis];
  }
  return count;
}

bool shape_equals(const Shape *a, const Shape *b) {
  bool equal = a->rank == b->rank;
  for (int axis = 0; equal && axis < a->rank; axis++) {
    equal = a->dims[axis] == b->dims[axis];
  }
  return equal;
}

bool shape_broadcast(Shape *shape, const Shape *other) {
  Shape wide = shape->rank >= other->rank ? *shape : *other;
  const Shape *narrow = shape->rank >= other->rank ? other : shape;
  uint32_t *dims = wide.dims + (wide.rank - narrow->rank);
  for (int axis = 0; axis < narrow->rank; axis++) {
    if (dims[axis] == 1) {
      dims[axis] = narrow->dims[axis];
    } else if (narrow->dims[axis] != 1 && narrow->dims[axis] != dims[axis]) {
      return false;
    }
  }
  *shape = wide;
  return true;
}

void shape_merge_axes(Shape *shape, uint64_t *const *strides, uint32_t count) {
  int last = -1;
  for (int axis = 0; axis < shape->rank; axis++) {
    uint32_t length = shape->dims[axis];
    if (length == 1) {
      continue;
    }
    bool joins = last >= 0;
    for (uint32_t place = 0; joins && place < count; place++) {
      joins = strides[place][last] == strides[place][axis] * length;
    }
    last += !joins;
    shape->dims[last] = joins ? shape->dims[last] * length : length;
    for (uint32_t place = 0; place < count; place++) {
      strides[place][last] = strides[place][axis];
    }
  }
  shape->rank = last + 1;
}

void layout_dense(const Shape *shape, Layout *layout) {
  layout->shape = *shape;
  layout->count = shape_count(shape);
  layout->offset = 0;
  uint64_t stride = 1;
  for (int axis = shape->rank; axis-- > 0;) {
    layout->strides[axis] = stride;
    stride *= greatest(layout->shape.dims[axis], 1);
  }
}

Status layout_new(const Shape *shape, const Axes *strides, int64_t offset, Layout *layout) {
  if (strides && strides->rank != shape->rank) {
    return fail(ERROR_ARGUMENT, "the strides %s do not have the rank of the shape %s",
                axes_text(strides).text, shape_text(shape).text);
  }
  if (offset < 0) {
    return fail(ERROR_ARGUMENT, "the offset must be at least 0, got %" PRId64, offset);
  }
  Layout made;
  layout_dense(shape, &made);
  made.offset = (uint64_t)offset;
  uint64_t last = made.offset;
  bool overflows = false;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (strides && strides->at[axis] < 0) {
      return fail(ERROR_ARGUMENT, "strides must be at least 0, got %s", axes_text(strides).text);
    }
    if (strides) {
      made.strides[axis] = (uint64_t)strides->at[axis];
    }
    uint64_t reach;
    overflows |=
        __builtin_mul_overflow(made.strides[axis], greatest(shape->dims[axis], 1) - 1, &reach);
    overflows |= __builtin_add_overflow(last, reach, &last);
  }
  if (overflows || last >= (uint64_t)MAX_OFFSET) {
    return fail(ERROR_ARGUMENT, "the layout reaches past the limit of 2^53 elements");
  }
  *layout = made;
  return OK;
}

uint64_t layout_extent(const Layout *layout) {
  if (layout->count == 0) {
    return 0;
  }
  uint64_t extent = 1;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    extent += (layout->shape.dims[axis] - 1) * layout->strides[axis];
  }
  return extent;
}

bool layout_is_dense(const Layout *layout) {
  uint64_t stride = 1;
  for (int axis = layout->shape.rank; axis-- > 0;) {
    if (layout->shape.dims[axis] > 1 && layout->strides[axis] != stride) {
      return false;
    }
    stride *= greatest(layout->shape.dims[axis], 1);
  }
  return true;
}

bool layout_is_injective(const Layout *layout) {
  const uint32_t *dims = layout->shape.dims;
  const uint64_t *strides = layout->strides;
  for (int axis = 0; axis < layout->shape.rank && layout->count > 0; axis++) {
    uint64_t extent_before = 1;
    for (int other = 0; other < layout->shape.rank; other++) {
      if (strides[other] < strides[axis] || (strides[other] == strides[axis] && other < axis)) {
        extent_before += (dims[other] - 1) * strides[other];
      }
    }
    if (dims[axis] > 1 && strides[axis] < extent_before) {
      return false;
    }
  }
  return true;
}

void layout_merge_axes(const Layout *layout, Layout *merged) {
  *merged = *layout;
  shape_merge_axes(&merged->shape, (uint64_t *[]){merged->strides}, 1);
  if (merged->count <= 1) {
    merged->shape = (Shape){1, {merged->count}};
    merged->strides[0] = 1;
  }
}

Status layout_axis(const Layout *layout, int64_t given, int *axis) {
  int rank = layout->shape.rank;
  if (given < -rank || given >= rank) {
    return fail(ERROR_ARGUMENT, "the axis must be from %d to %d for the shape %s, got %" PRId64,
                -rank, rank - 1, shape_text(&layout->shape).text, given);
  }
  *axis = (int)(given < 0 ? given + rank : given);
  return OK;
}

Status layout_subview(const Layout *layout, const Axes *origin, const Shape *shape,
                      Layout *result) {
  if (origin->rank != layout->shape.rank || shape->rank != layout->shape.rank) {
    return fail(ERROR_ARGUMENT, "the origin %s and the shape %s must have the rank of %s",
                axes_text(origin).text, shape_text(shape).text, shape_text(&layout->shape).text);
  }
  Layout made = *layout;
  made.shape = *shape;
  made.count = shape_count(shape);
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t first = origin->at[axis];
    if (first < 0 || first + shape->dims[axis] > layout->shape.dims[axis]) {
      return fail(ERROR_BOUNDS, "the shape %s at the origin %s leaves the shape %s",
                  shape_text(shape).text, axes_text(origin).text, shape_text(&layout->shape).text);
    }
    made.offset += (uint64_t)first * layout->strides[axis];
  }
  // An empty part may start past the end of several axes, but still lies within its source.
  made.offset = least(made.offset, layout->offset + layout_extent(layout));
  *result = made;
  return OK;
}

Status layout_transpose(const Layout *layout, const Axes *order, Layout *result) {
  int rank = layout->shape.rank;
  Layout made = *layout;
  unsigned taken = 0;
  for (int axis = 0; axis < rank && (!order || order->rank == rank); axis++) {
    int source = rank - 1 - axis;
    if (order) {
      TRY(layout_axis(layout, order->at[axis], &source));
    }
    taken |= 1U << source;
    made.shape.dims[axis] = layout->shape.dims[source];
    made.strides[axis] = layout->strides[source];
  }
  if (order && taken != (1U << rank) - 1) {
    return fail(ERROR_ARGUMENT, "the order must name each axis of the shape %s once, got %s",
                shape_text(&layout->shape).text, axes_text(order).text);
  }
  *result = made;
  return OK;
}

Status layout_broadcast(const Layout *layout, const Shape *shape, Layout *result) {
  Shape both = layout->shape;
  if (!shape_broadcast(&both, shape) || !shape_equals(&both, shape)) {
    return fail(ERROR_ARGUMENT, "the shape %s does not broadcast to %s",
                shape_text(&layout->shape).text, shape_text(shape).text);
  }
  Layout made = {.shape = *shape, .count = shape_count(shape), .offset = layout->offset};
  int added = shape->rank - layout->shape.rank;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    if (layout->shape.dims[axis] == shape->dims[added + axis]) {
      made.strides[added + axis] = layout->strides[axis];
    }
  }
  *result = made;
  return OK;
}

static Status infer_shape(const Layout *layout, const Axes *given, Shape *shape) {
  Axes axes = *given;
  int unknown = -1;
  for (int axis = 0; axis < axes.rank; axis++) {
    if (axes.at[axis] == -1 && unknown >= 0) {
      return fail(ERROR_ARGUMENT, "only one length may be -1, got %s", axes_text(given).text);
    }
    if (axes.at[axis] == -1) {
      unknown = axis;
      axes.at[axis] = 1;
    }
  }
  TRY(shape_from_axes(&axes, shape));
  uint32_t known = shape_count(shape);
  if (unknown >= 0 && known > 0) {
    shape->dims[unknown] = layout->count / known;
  }
  if (shape_count(shape) != layout->count || (unknown >= 0 && known == 0)) {
    return fail(ERROR_ARGUMENT, "the %" PRIu32 " elements of the shape %s do not make the shape %s",
                layout->count, shape_text(&layout->shape).text, axes_text(given).text);
  }
  return OK;
}

// A reshape needs no copy if each new axis lies within one run of old axes that merge into a single
// stride. This walks both from the last axis, and divides each run among the new axes.
Status layout_reshape(const Layout *layout, const Axes *shape, Layout *result) {
  Shape wanted;
  TRY(infer_shape(layout, shape, &wanted));
  Layout runs;
  Layout made;
  layout_merge_axes(layout, &runs);
  layout_dense(&wanted, &made);
  made.offset = layout->offset;
  int run = runs.shape.rank - 1;
  uint64_t used = 1;
  for (int axis = wanted.rank; axis-- > 0 && made.count > 0;) {
    if (used == runs.shape.dims[run] && run > 0) {
      run--;
      used = 1;
    }
    made.strides[axis] = runs.strides[run] * used;
    used *= wanted.dims[axis];
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): with a count, no length is 0
    if (runs.shape.dims[run] % used != 0) {
      return fail(ERROR_ARGUMENT,
                  "this view of shape %s needs a copy to take the shape %s; clone it first",
                  shape_text(&layout->shape).text, shape_text(&wanted).text);
    }
  }
  *result = made;
  return OK;
}

static int64_t from_start(int64_t position, uint32_t length) {
  return position < 0 ? position + length : position;
}

Status layout_slice(const Layout *layout, int64_t axis, int64_t first, int64_t count, int64_t step,
                    Layout *result) {
  int which;
  TRY(layout_axis(layout, axis, &which));
  if (step < 1) {
    return fail(ERROR_ARGUMENT, "the step must be at least 1, got %" PRId64, step);
  }
  uint32_t length = layout->shape.dims[which];
  int64_t start = from_start(first, length);
  if (start < 0 || start > length) {
    return fail(ERROR_BOUNDS, "a slice from %" PRId64 " leaves axis %d of the shape %s", first,
                which, shape_text(&layout->shape).text);
  }
  int64_t left = (length - start + step - 1) / step;
  if (count > left) {
    return fail(ERROR_BOUNDS,
                "a slice of %" PRId64 " from %" PRId64 " by %" PRId64
                " leaves axis %d of the shape %s",
                count, first, step, which, shape_text(&layout->shape).text);
  }
  Axes origin = {.rank = layout->shape.rank};
  Shape shape = layout->shape;
  origin.at[which] = start;
  shape.dims[which] = (uint32_t)(count < 0 ? left : count);
  TRY(layout_subview(layout, &origin, &shape, result));
  if (shape.dims[which] > 1) {
    result->strides[which] *= (uint64_t)step;
  }
  return OK;
}

Status layout_at(const Layout *layout, int64_t axis, int64_t index, Layout *result) {
  int which;
  TRY(layout_axis(layout, axis, &which));
  int64_t place = from_start(index, layout->shape.dims[which]);
  if (place < 0 || place >= layout->shape.dims[which]) {
    return fail(ERROR_BOUNDS, "the index %" PRId64 " leaves axis %d of the shape %s", index, which,
                shape_text(&layout->shape).text);
  }
  TRY(layout_slice(layout, which, index, 1, 1, result));
  if (result->shape.rank > 1) {
    result->shape.rank--;
    for (int later = which; later < result->shape.rank; later++) {
      result->shape.dims[later] = result->shape.dims[later + 1];
      result->strides[later] = result->strides[later + 1];
    }
  }
  return OK;
}

Status layout_as_strided(const Layout *layout, const Shape *shape, const Axes *strides,
                         int64_t relative_offset, Layout *result) {
  Layout made;
  TRY(layout_new(shape, strides, relative_offset, &made));
  uint64_t end = made.offset + layout_extent(&made);
  if (end > layout_extent(layout)) {
    return fail(ERROR_BOUNDS,
                "the layout needs %" PRIu64 " elements, but its source spans %" PRIu64, end,
                layout_extent(layout));
  }
  made.offset += layout->offset;
  *result = made;
  return OK;
}

Status layout_position(const Layout *layout, const Axes *indices, uint32_t *position) {
  if (indices->rank != layout->shape.rank && !(indices->rank == 0 && layout->count == 1)) {
    return fail(ERROR_ARGUMENT, "an element of the shape %s needs %d indices, got %d",
                shape_text(&layout->shape).text, layout->shape.rank, indices->rank);
  }
  *position = 0;
  for (int axis = 0; axis < indices->rank; axis++) {
    int64_t place = from_start(indices->at[axis], layout->shape.dims[axis]);
    if (place < 0 || place >= layout->shape.dims[axis]) {
      return fail(ERROR_BOUNDS, "the index %s leaves the shape %s", axes_text(indices).text,
                  shape_text(&layout->shape).text);
    }
    *position = *position * layout->shape.dims[axis] + (uint32_t)place;
  }
  return OK;
}
