#include "runtime/copy.h"

#include <string.h>

#include "base/arithmetic.h"
#include "runtime/measure.h"

// These constants and push-constant layouts must match the shaders in shaders/runtime.
enum { THREADS = 256, STRIDED_ITEMS = 4, TILE = 32, WIDEST_UNIT = 16 };

enum { KERNEL_COPY_BYTES = 16384 };

typedef struct LinearPush {
  uint64_t to, from, bytes; // without `from`, the pattern is repeated
  uint8_t pattern[WIDEST_UNIT];
} LinearPush;

typedef struct Side {
  uint64_t address;
  uint32_t first, rank;
  uint64_t strides[MAX_RANK];
  uint32_t dims[MAX_RANK];
} Side;

typedef struct StridedPush {
  uint64_t sides; // the address of two Sides: the target's, then the source's
  uint64_t length, scale;
  uint32_t unit, units; // bytes moved at a time, and how many make an element
} StridedPush;

typedef struct TransposePush {
  uint64_t to, from;
  uint64_t to_strides[3], from_strides[3];
  uint32_t dims[3], unit;
} TransposePush;

static void begin_move(Work *work, Context *context, const Move *move) {
  work_begin(work, context);
  work->command.transfer = move->name;
  work->command.bytes = (uint64_t)move->count * move->to->type->size;
  work->command.began = move->began ? move->began : work->command.began;
  work_use(work, move->to->block, true);
  if (move->from) {
    work_use(work, move->from->block, false);
  }
}

static Side side_of(const View *view, uint32_t first) {
  Layout merged;
  layout_merge_axes(&view->layout, &merged);
  Side side = {.address = view_address(view), .first = first, .rank = (uint32_t)merged.shape.rank};
  for (int axis = 0; axis < merged.shape.rank; axis++) {
    side.dims[axis] = merged.shape.dims[axis];
    side.strides[axis] = merged.strides[axis] * view->type->size;
  }
  return side;
}

static uint64_t start_of(const View *view, uint32_t first) {
  return view_offset(view) + (uint64_t)first * view->type->size;
}

static Status set_linear(Work *work, const LinearPush *push) {
  work_set_groups(work, divide_up(push->bytes / WIDEST_UNIT + 1, THREADS));
  return work_set_builtin(work, BUILTIN_LINEAR, push, sizeof *push);
}

// A move with no source fills the target with `element`. With a `measure`, the number of rows to
// move is read on the device.
static Status set_strided(Work *work, const Move *move, const void *element, Measure *measure) {
  uint32_t size = move->to->type->size;
  Side sides[2] = {side_of(move->to, move->to_first), {.rank = 1}};
  Block *arguments;
  TRY(work_take(work, POOL_ARGUMENTS, sizeof sides + (move->from ? 0 : size), &arguments));
  if (move->from) {
    sides[1] = side_of(move->from, move->from_first);
  } else {
    sides[1].address = arguments->region.address + sizeof sides;
    uint8_t *value = arguments->region.host + sizeof sides;
    (void)(element ? memcpy(value, element, size) : memset(value, 0, size));
  }
  memcpy(arguments->region.host, sides, sizeof sides);
  uint32_t unit = alignment_of(sides[0].address | sides[1].address | size, WIDEST_UNIT);
  StridedPush push = {.sides = arguments->region.address,
                      .scale = (uint64_t)move->count * (size / unit),
                      .unit = unit,
                      .units = size / unit};
  if (measure) {
    measure->scale = push.scale /= greatest(move->to->layout.shape.dims[0], 1);
    measure->span = THREADS * STRIDED_ITEMS;
    TRY(measure_work(work, measure, &push.length));
  } else {
    work_set_groups(work, divide_up(push.scale, (uint64_t)THREADS * STRIDED_ITEMS));
  }
  return work_set_builtin(work, BUILTIN_STRIDED, &push, sizeof push);
}

static int fastest_axis(const Layout *layout) {
  int fastest = -1;
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    if (layout->shape.dims[axis] > 1 && layout->strides[axis] > 0 &&
        (fastest < 0 || layout->strides[axis] < layout->strides[fastest])) {
      fastest = axis;
    }
  }
  return fastest;
}

// Whether the move suits the tiled transpose kernel: the two views have their smallest strides
// along different axes, both long enough to fill half a tile, and at most one other axis is longer
// than 1.
static bool plan_transpose(const Move *move, TransposePush *push) {
  const Layout *to = &move->to->layout;
  const Layout *from = &move->from->layout;
  uint32_t size = move->to->type->size;
  int axes[3] = {-1, fastest_axis(from), fastest_axis(to)};
  *push =
      (TransposePush){.to = view_address(move->to), .from = view_address(move->from), .unit = size};
  if (move->count != to->count || !shape_equals(&to->shape, &from->shape) || axes[1] < 0 ||
      axes[1] == axes[2] || alignment_of(push->to | push->from | size, WIDEST_UNIT) != size) {
    return false;
  }
  for (int axis = 0; axis < to->shape.rank; axis++) {
    if (to->shape.dims[axis] > 1 && axis != axes[1] && axis != axes[2]) {
      if (axes[0] >= 0) {
        return false;
      }
      axes[0] = axis;
    }
  }
  push->dims[0] = 1;
  for (int place = axes[0] < 0; place < 3; place++) {
    push->dims[place] = to->shape.dims[axes[place]];
    push->to_strides[place] = to->strides[axes[place]] * size;
    push->from_strides[place] = from->strides[axes[place]] * size;
  }
  return least(push->dims[1], push->dims[2]) >= TILE / 2;
}

static Status set_move(Work *work, const Move *move) {
  const Block *to = move->to->block;
  const Block *from = move->from->block;
  if (layout_is_dense(&move->to->layout) && layout_is_dense(&move->from->layout)) {
    uint64_t to_start = start_of(move->to, move->to_first);
    uint64_t from_start = start_of(move->from, move->from_first);
    // Between host and device, the copy engine is faster than a kernel and leaves the
    // multiprocessors free. Within the device a kernel is four times as fast, and for a small copy
    // it also saves the wider barriers that a copy command needs.
    bool crosses = block_pool(to) != POOL_DEVICE || block_pool(from) != POOL_DEVICE;
    if (crosses && work->command.bytes > KERNEL_COPY_BYTES) {
      work->command.copy =
          (Copy){from->region.memory, to->region.memory, from->region.offset + from_start,
                 to->region.offset + to_start, work->command.bytes};
      return OK;
    }
    LinearPush push = {.to = to->region.address + to_start,
                       .from = from->region.address + from_start,
                       .bytes = work->command.bytes};
    if ((push.to - push.from) % WIDEST_UNIT == 0) {
      return set_linear(work, &push);
    }
  }
  TransposePush push;
  if (plan_transpose(move, &push)) {
    work_set_groups(work,
                    push.dims[0] * divide_up(push.dims[1], TILE) * divide_up(push.dims[2], TILE));
    return work_set_builtin(work, BUILTIN_TRANSPOSE, &push, sizeof push);
  }
  return set_strided(work, move, NULL, NULL);
}

Status copy_elements(Context *context, const Move *move) {
  Work work;
  begin_move(&work, context, move);
  return work_end(&work, move->count > 0 ? set_move(&work, move) : OK);
}

Status copy_all(Context *context, const View *to, const View *from) {
  return copy_elements(context,
                       &(Move){.to = to, .from = from, .count = to->layout.count, .name = "copy"});
}

Status copy_counted(Context *context, const View *to, const View *from, const Length *length,
                    const View *counter) {
  Move move = {.to = to, .from = from, .count = to->layout.count, .name = "copy"};
  Measure measure = {.lengths = length, .length_count = 1, .copies = &counter, .copy_count = 1};
  Work work;
  begin_move(&work, context, &move);
  return work_end(&work, set_strided(&work, &move, NULL, &measure));
}

static Status set_fill(Work *work, const Move *move, const uint8_t *element) {
  uint32_t size = move->to->type->size;
  if (!layout_is_dense(&move->to->layout) || (element && WIDEST_UNIT % size != 0)) {
    return set_strided(work, move, element, NULL);
  }
  LinearPush push = {.to = view_address(move->to), .bytes = work->command.bytes};
  for (uint32_t place = 0; element && place < WIDEST_UNIT; place++) {
    push.pattern[(push.to + place) % WIDEST_UNIT] = element[place % size];
  }
  return set_linear(work, &push);
}

Status copy_fill(Context *context, const View *to, const void *element) {
  Move move = {.to = to, .count = to->layout.count, .name = "fill"};
  Work work;
  begin_move(&work, context, &move);
  return work_end(&work, move.count > 0 ? set_fill(&work, &move, element) : OK);
}
