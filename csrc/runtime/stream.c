#include "runtime/stream.h"

#include <stdlib.h>

static void end_stream(Object *object) {
  const Stream *stream = CONTAINER(object, Stream, object);
  object->context->lanes[stream->lane].streams--;
  object->context->recipes.unordered_streams -= !stream->ordered;
}

static const Class STREAM_CLASS = {"stream", end_stream};

Status stream_new(Context *context, bool ordered, Stream **made) {
  Stream *stream = malloc(sizeof *stream);
  if (!stream) {
    return out_of_host_memory();
  }
  object_open(&stream->object, &STREAM_CLASS, &context->object);
  stream->ordered = ordered;
  stream->lane = 1;
  for (unsigned lane = 2; lane < LANE_UP; lane++) {
    if (context->lanes[lane].streams < context->lanes[stream->lane].streams) {
      stream->lane = lane;
    }
  }
  context->lanes[stream->lane].streams++;
  context->recipes.unordered_streams += !ordered;
  *made = stream;
  return OK;
}

uint32_t stream_lanes(const Object *queue) {
  return queue->class == &STREAM_CLASS ? 1U << CONTAINER(queue, Stream, object)->lane : EVERY_LANE;
}
