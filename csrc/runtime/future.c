#include "runtime/future.h"

#include <stdlib.h>

#include "base/arithmetic.h"

void future_drop_snapshot(Future *future) {
  snapshot_free(future->snapshot);
  future->snapshot = NULL;
}

static void end_future(Object *object) {
  Future *future = CONTAINER(object, Future, object);
  future_drop_snapshot(future);
  claim_end(object->context, &future->claim);
}

static const Class FUTURE_CLASS = {"future", end_future};

Status future_mark(Context *context, uint32_t lanes, Future **made) {
  TRY(context_check_may_wait(context, "a Future"));
  TRY(lanes_flush(context, lanes));
  Future *future = calloc(1, sizeof *future);
  if (!future) {
    return out_of_host_memory();
  }
  object_open(&future->object, &FUTURE_CLASS, &context->object);
  future->steps = lanes_now(context, lanes);
  claim_begin(context, &future->steps, &future->claim);
  *made = future;
  return OK;
}

Status future_read(Buffer *buffer, uint32_t count, void *destination, Future **made) {
  Context *context = buffer->object.context;
  TRY(context_check_may_wait(context, "a Future"));
  if (count > buffer->view.layout.count) {
    return fail(ERROR_BOUNDS, "%" PRIu32 " elements leave a buffer of %" PRIu32, count,
                buffer->view.layout.count);
  }
  Snapshot *snapshot;
  TRY(snapshot_take(buffer, count, &snapshot));
  Status status = future_mark(context, 1U << lanes_current(context), made);
  if (status != OK) {
    snapshot_free(snapshot);
    return status;
  }
  (*made)->snapshot = snapshot;
  (*made)->destination = destination;
  (*made)->count = count;
  return OK;
}

Status future_wait(Future *future, uint64_t nanoseconds, bool *ready) {
  Context *context = future->object.context;
  if (nanoseconds > 0) {
    TRY(lanes_wait(context, &future->steps, nanoseconds));
  }
  *ready = lanes_reached(context, &future->steps);
  TRY(*ready ? claim_raise(context, &future->claim) : OK);
  if (*ready && future->snapshot && future->destination) {
    Shape shape;
    const void *contents = snapshot_contents(future->snapshot, &shape);
    uint64_t bytes =
        least(shape_count(&shape), future->count) * future->snapshot->elements.type->size;
    copiers_copy(&context->copiers, future->destination, contents, bytes);
    future_drop_snapshot(future);
  }
  return context_check_device(context);
}
