#include "runtime/measure.h"

#include <string.h>

#include "base/arithmetic.h"

// As in shaders/runtime/measure.comp.
typedef struct MeasurePush {
  uint64_t plan, counter, copy, scale;
  uint32_t skip, step, capacity, span;
  uint32_t chained, unused;
} MeasurePush;

// As in shaders/runtime/grid.comp.
typedef struct GridPush {
  uint64_t fault_record, plan, groups, stride;
  uint32_t kernel, threads, limits[3], unused;
} GridPush;

static bool same_length(const Length *a, const Length *b) {
  return a->counter == b->counter && a->skip == b->skip && a->step == b->step;
}

// The shader reads one counter and writes one copy of the length, so it runs in rounds. Each of the
// first rounds lowers the plan's length by one more counter. From the round that reads the last
// counter on, each also writes one copy.
Status measure_lengths(Context *context, const Measure *measure, Block *plan,
                       uint64_t plan_offset) {
  const Length *counted[MAX_DESCRIPTORS];
  uint32_t counters = 0;
  uint32_t capacity = UINT32_MAX;
  for (const Length *length = measure->lengths; length < measure->lengths + measure->length_count;
       length++) {
    capacity = (uint32_t)least(capacity, length->capacity);
    if (length->counter && (counters == 0 || !same_length(counted[counters - 1], length))) {
      counted[counters++] = length;
    }
  }
  uint32_t settled = counters > 0 ? counters - 1 : 0;
  for (uint32_t round = 0; round < settled + greatest(measure->copy_count, 1); round++) {
    MeasurePush push = {.plan = plan->region.address + plan_offset,
                        .scale = measure->scale,
                        .capacity = capacity,
                        .span = measure->span,
                        .chained = round > 0};
    Work work;
    work_begin(&work, context);
    work_use(&work, plan, true);
    work.command.dispatch.plans = true;
    if (round < counters) {
      push.counter = view_address(counted[round]->counter);
      push.skip = counted[round]->skip;
      push.step = counted[round]->step;
      work_use(&work, counted[round]->counter->block, false);
    }
    if (round >= settled && measure->copy_count > 0) {
      push.copy = view_address(measure->copies[round - settled]);
      work_use(&work, measure->copies[round - settled]->block, true);
    }
    work_set_groups(&work, 1);
    TRY(work_end(&work, work_set_builtin(&work, BUILTIN_MEASURE, &push, sizeof push)));
  }
  return OK;
}

Status measure_work(Work *work, const Measure *measure, uint64_t *length_address) {
  Block *plan;
  TRY(work_take(work, POOL_DEVICE, PLAN_BYTES, &plan));
  work_set_indirect(work, plan);
  *length_address = plan->region.address + PLAN_LENGTH_OFFSET;
  return measure_lengths(work->context, measure, plan, 0);
}

Status measure_grid(Work *work, const View *groups, uint32_t threads) {
  Block *plan;
  TRY(work_take(work, POOL_DEVICE, PLAN_BYTES, &plan));
  work_set_indirect(work, plan);
  Layout words;
  layout_merge_axes(&groups->layout, &words);
  GridPush push = {.plan = plan->region.address,
                   .groups = view_address(groups),
                   .stride = words.strides[0] * sizeof(uint32_t),
                   .kernel = work->command.pipeline->id,
                   .threads = threads};
  memcpy(push.limits, work->context->info->limits.groups, sizeof push.limits);
  Work check;
  work_begin(&check, work->context);
  work_use(&check, groups->block, false);
  work_use(&check, plan, true);
  check.command.dispatch.plans = true;
  work_set_groups(&check, 1);
  return work_end(&check, work_set_builtin(&check, BUILTIN_GRID, &push, sizeof push));
}
