#include "runtime/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/copy.h"
#include "runtime/provider.h"

Status vulkan_stage(Buffer *buffer, Snapshot *snapshot) {
  Context *context = buffer->object.context;
  const View *view = &buffer->view;
  Length length = buffer_length(buffer);
  if (length.counter) {
    TRY(view_take(context, POOL_PINNED, length.counter->type, &(Shape){1, {1}}, &snapshot->length));
    return copy_counted(context, &snapshot->elements, view, &length, &snapshot->length);
  }
  return copy_elements(context, &(Move){.to = &snapshot->elements,
                                        .from = view,
                                        .count = snapshot->elements.layout.count,
                                        .name = "download"});
}

Status vulkan_fetch(Context *context, const Snapshot *snapshot, uint32_t count, void *data) {
  const View *taken = &snapshot->elements;
  copiers_copy(&context->copiers, data, taken->block->region.host,
               (size_t)count * taken->type->size);
  return OK;
}

static Status queue_snapshot(Buffer *buffer, uint32_t count, Snapshot *snapshot) {
  Context *context = buffer->object.context;
  const View *view = &buffer->view;
  bool whole = count == view->layout.count || buffer_is_counted(buffer);
  Shape shape = whole ? view->layout.shape : (Shape){1, {count}};
  TRY(view_take(context, POOL_PINNED, view->type, &shape, &snapshot->elements));
  TRY(context->provider->stage(buffer, snapshot));
  snapshot->synchronizations = context->synchronizations;
  return OK;
}

Status snapshot_take(Buffer *buffer, uint32_t count, Snapshot **made) {
  Snapshot *snapshot = calloc(1, sizeof *snapshot);
  Status status = snapshot ? queue_snapshot(buffer, count, snapshot) : out_of_host_memory();
  if (status != OK) {
    snapshot_free(snapshot);
    return status;
  }
  *made = snapshot;
  return OK;
}

const void *snapshot_contents(const Snapshot *snapshot, Shape *shape) {
  *shape = snapshot->elements.layout.shape;
  if (snapshot->length.block) {
    memcpy(&shape->dims[0], snapshot->length.block->region.host, sizeof shape->dims[0]);
  }
  return snapshot->elements.block->region.host;
}

void snapshot_free(Snapshot *snapshot) {
  if (snapshot) {
    block_release(snapshot->elements.block);
    block_release(snapshot->length.block);
    free(snapshot);
  }
}

Status snapshot_enqueue(Buffer *buffer) {
  TRY(context_check_may_wait(buffer->object.context, "enqueueDownload"));
  if (buffer->root->download) {
    return fail(ERROR_STATE, "an earlier download of this allocation has not been read");
  }
  return snapshot_take(buffer, buffer->view.layout.count, &buffer->root->download);
}

Status snapshot_dequeue(Buffer *buffer, void *data, uint32_t *count) {
  Context *context = buffer->object.context;
  Snapshot *snapshot = buffer->root->download;
  if (!snapshot || snapshot->synchronizations == context->synchronizations) {
    return fail(ERROR_STATE, "readDownloaded needs enqueueDownload, and then synchronize");
  }
  const View *taken = &snapshot->elements;
  if (taken->type != buffer->view.type || taken->layout.count != buffer->view.layout.count) {
    return fail(ERROR_ARGUMENT, "the download is of another view, with %" PRIu32 " elements of %s",
                taken->layout.count, taken->type->name);
  }
  Shape shape;
  snapshot_contents(snapshot, &shape);
  *count = shape_count(&shape);
  TRY(context->provider->fetch(context, snapshot, *count, data));
  snapshot_free(snapshot);
  buffer->root->download = NULL;
  return OK;
}
