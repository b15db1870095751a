#include "runtime/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "runtime/fault.h"
#include "runtime/provider.h"
#include "runtime/work.h"

// A body's arguments past this size go into a buffer and not into push constants, which drivers
// copy at every launch.
enum { BODY_PUSH_BYTES = 256 };

struct Build {
  Build *next;
  Pipeline *pipeline;
  size_t key_bytes;
  char key[];
};

void vulkan_end_kernel(Kernel *kernel) {
  while (kernel->builds) {
    Build *build = kernel->builds;
    kernel->builds = build->next;
    pipeline_release(build->pipeline);
    free(build);
  }
}

static void end_kernel(Object *object) {
  Kernel *kernel = CONTAINER(object, Kernel, object);
  object->context->provider->end_kernel(kernel);
  label_release(kernel->label);
}

const Class KERNEL_CLASS = {"kernel", end_kernel};

Status kernel_new(Context *context, const Signature *signature, const char *name,
                  const char *identity, Kernel **made) {
  if (signature->push_bytes > least(context->info->limits.push_bytes, MAX_PUSH_BYTES)) {
    return fail(ERROR_UNSUPPORTED, "%" PRIu32 " bytes of push constants pass the device's limit",
                signature->push_bytes);
  }
  TRY(signature->waits ? fault_alarm_prepare(context) : OK);
  const char *names[MAX_PARAMETERS];
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    names[place] = signature->parameters[place].name;
  }
  size_t parameter_bytes = signature->parameter_count * sizeof(Parameter);
  size_t uniform_bytes = signature->uniform_count * sizeof(Uniform);
  Kernel *kernel = malloc(sizeof *kernel + parameter_bytes + uniform_bytes);
  Label *label = label_new(name, identity, names, signature->parameter_count);
  if (!kernel || !label) {
    free(kernel);
    label_release(label);
    return out_of_host_memory();
  }
  *kernel = (Kernel){.signature = *signature, .label = label};
  Signature *own = &kernel->signature;
  own->parameters = memcpy(kernel + 1, signature->parameters, parameter_bytes);
  own->uniforms =
      memcpy(own->parameters + own->parameter_count, signature->uniforms, uniform_bytes);
  own->push_bytes =
      (uint32_t)(own->kind == KERNEL_BODY ? least(context->info->limits.push_bytes, BODY_PUSH_BYTES)
                                          : align_up(own->push_bytes, 4));
  for (uint32_t place = 0; place < own->parameter_count; place++) {
    own->parameters[place].name = label->parameters[place];
  }
  object_open(&kernel->object, &KERNEL_CLASS, &context->object);
  if (own->library) {
    object_keep(&kernel->object);
  }
  *made = kernel;
  return OK;
}

Status kernel_add_pipeline(Kernel *kernel, const void *key, size_t key_bytes, Program *program) {
  Build *build = malloc(sizeof *build + key_bytes);
  Status status =
      build ? pipeline_new(kernel->object.context, program, kernel->label, &build->pipeline)
            : out_of_host_memory();
  if (status != OK) {
    free(build);
    return status;
  }
  build->pipeline->library = kernel->signature.library;
  build->pipeline->reports = kernel->signature.checked;
  build->pipeline->prints = kernel->signature.prints;
  build->pipeline->record_offset = kernel->signature.record_offset;
  build->pipeline->waits = kernel->signature.waits;
  build->key_bytes = key_bytes;
  memcpy(build->key, key, key_bytes);
  build->next = kernel->builds;
  kernel->builds = build;
  return OK;
}

Pipeline *kernel_pipeline(Kernel *kernel, const void *key, size_t key_bytes) {
  for (Build **link = &kernel->builds; *link; link = &(*link)->next) {
    Build *build = *link;
    if (build->key_bytes == key_bytes && memcmp(build->key, key, key_bytes) == 0) {
      *link = build->next;
      build->next = kernel->builds;
      kernel->builds = build;
      return build->pipeline;
    }
  }
  return NULL;
}
