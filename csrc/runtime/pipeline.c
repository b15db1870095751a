#include "runtime/pipeline.h"

#include <stdlib.h>

#include "runtime/context.h"

enum { BUILTIN_PUSH_BYTES = 128 };

static const uint32_t LINEAR[] = {
#include "spirv/linear.inc"
};
static const uint32_t STRIDED[] = {
#include "spirv/strided.inc"
};
static const uint32_t TRANSPOSE[] = {
#include "spirv/transpose.inc"
};
static const uint32_t MEASURE[] = {
#include "spirv/measure.inc"
};
static const uint32_t GRID[] = {
#include "spirv/grid.inc"
};

#define BUILTIN(words, name) \
  { words, sizeof(words), name, "\"kernel\":\"" name "\"" }

static const struct {
  const uint32_t *spirv;
  size_t bytes;
  const char *name, *identity;
} BUILTINS[BUILTIN_COUNT] = {
    [BUILTIN_LINEAR] = BUILTIN(LINEAR, "gpu.linear"),
    [BUILTIN_STRIDED] = BUILTIN(STRIDED, "gpu.strided"),
    [BUILTIN_TRANSPOSE] = BUILTIN(TRANSPOSE, "gpu.transpose"),
    [BUILTIN_MEASURE] = BUILTIN(MEASURE, "gpu.measure"),
    [BUILTIN_GRID] = BUILTIN(GRID, "gpu.grid"),
};

static void destroy_pipeline(Context *context, Retired *retired) {
  Pipeline *pipeline = CONTAINER(retired, Pipeline, retired);
  list_remove(&pipeline->in_context);
  program_free(context->device, pipeline->program);
  label_release(pipeline->label);
  free(pipeline);
}

Status pipeline_new(Context *context, Program *program, Label *label, Pipeline **made) {
  Pipeline *pipeline = calloc(1, sizeof *pipeline);
  if (!pipeline) {
    return out_of_host_memory();
  }
  pipeline->program = program;
  pipeline->retired.destroy = destroy_pipeline;
  pipeline->context = context;
  pipeline->label = label_retain(label);
  pipeline->id = ++context->pipeline_serial;
  pipeline->references = 1;
  list_append(&context->pipelines, &pipeline->in_context);
  *made = pipeline;
  return OK;
}

Status pipeline_builtin(Context *context, Builtin builtin, Pipeline **found) {
  Pipeline **kept = &context->builtins[builtin];
  if (!*kept) {
    ProgramSource source = {.spirv = BUILTINS[builtin].spirv,
                            .spirv_bytes = BUILTINS[builtin].bytes,
                            .entrypoint = "main",
                            .push_bytes = BUILTIN_PUSH_BYTES};
    Program *program;
    TRY(program_new(context->device, &source, &program, NULL));
    Label *label = label_new(BUILTINS[builtin].name, BUILTINS[builtin].identity, NULL, 0);
    Status status = label ? pipeline_new(context, program, label, kept) : out_of_host_memory();
    label_release(label);
    if (status != OK) {
      program_free(context->device, program);
      return status;
    }
    (*kept)->library = true;
    (*kept)->reports = builtin == BUILTIN_GRID;
  }
  *found = *kept;
  return OK;
}

void pipeline_release(Pipeline *pipeline) {
  if (pipeline && --pipeline->references == 0) {
    lanes_retire(pipeline->context, &pipeline->retired);
  }
}

const Pipeline *pipeline_find(const Context *context, uint32_t id) {
  for (Link *link = context->pipelines.next; link != &context->pipelines; link = link->next) {
    if (CONTAINER(link, Pipeline, in_context)->id == id) {
      return CONTAINER(link, Pipeline, in_context);
    }
  }
  return NULL;
}
