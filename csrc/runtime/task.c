#include "runtime/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/process.h"

// A worker touches only what follows `task`.
typedef struct PipelineTask {
  Task task;
  Runnable runnable;
  Device *device;
  ProgramSource source;
  Slot slots[MAX_PARAMETERS + MAX_UNIFORMS];
  Constant constants[MAX_CONSTANTS];
  bool caches;

  Status status;
  char message[MESSAGE_BYTES]; // since a failure's message belongs to the thread that met it
  Program *program;
  DriverCache cache;
  uint64_t nanoseconds;
} PipelineTask;

static void end_task(Object *object) {
  errand_recall(&CONTAINER(object, Task, object)->errand);
}

static void end_pipeline_task(Object *object) {
  PipelineTask *task = CONTAINER(object, PipelineTask, task.object);
  end_task(object);
  if (task->program) {
    program_free(task->device, task->program);
  }
  free(task->cache.data);
}

static const Class TASK_CLASS = {"task", end_task};
static const Class PIPELINE_TASK_CLASS = {"task", end_pipeline_task};

static Task *open_task(Task *task, const Class *class, Context *context, Runnable *runnable) {
  task->errand = (Errand){.runnable = runnable};
  object_open(&task->object, class, &context->object);
  object_keep(&task->object);
  return task;
}

Status task_new(Context *context, Runnable *runnable, Task **made) {
  Task *task = malloc(sizeof *task);
  if (!task) {
    return out_of_host_memory();
  }
  *made = open_task(task, &TASK_CLASS, context, runnable);
  return OK;
}

static void build_program(Runnable *runnable) {
  PipelineTask *task = CONTAINER(runnable, PipelineTask, runnable);
  uint64_t began = clock_now();
  task->status =
      program_new(task->device, &task->source, &task->program, task->caches ? &task->cache : NULL);
  task->nanoseconds = clock_now() - began;
  snprintf(task->message, sizeof task->message, "%s", status_message());
}

static uint32_t list_slots(const Signature *signature, Slot *slots) {
  uint32_t count = 0;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    if (parameter->role == ROLE_STORAGE || parameter_is_opaque(parameter)) {
      slots[count++] = parameter->slot;
    }
  }
  for (uint32_t place = 0; place < signature->uniform_count; place++) {
    slots[count++] = signature->uniforms[place].slot;
  }
  return count;
}

Status task_new_pipeline(Kernel *kernel, const ProgramSource *source, bool caches, Task **made) {
  Context *context = kernel->object.context;
  PipelineTask *task = calloc(1, sizeof *task);
  if (!task) {
    return out_of_host_memory();
  }
  task->source = *source;
  task->source.slots = task->slots;
  task->source.slot_count = list_slots(&kernel->signature, task->slots);
  if (task->source.slot_count > MAX_DESCRIPTORS) {
    free(task);
    return fail(ERROR_UNSUPPORTED, "a shader may have at most %d blocks", MAX_DESCRIPTORS);
  }
  task->source.push_bytes = kernel->signature.push_bytes;
  task->source.constants =
      memcpy(task->constants, source->constants, source->constant_count * sizeof(Constant));
  task->runnable.run = build_program;
  task->device = context->device;
  task->caches = caches;
  *made = open_task(&task->task, &PIPELINE_TASK_CLASS, context, &task->runnable);
  return OK;
}

bool task_poll(Task *task) {
  return errand_poll(&task->errand, &task->object.context->workers);
}

Status task_add_pipeline(Task *task, Kernel *kernel, const void *key, size_t key_bytes,
                         uint64_t compile_time, DriverCache *cache) {
  PipelineTask *own = CONTAINER(task, PipelineTask, task);
  errand_finish(&task->errand);
  if (!own->program) {
    errand_recall(&task->errand);
    return fail(own->status, "%s", own->message);
  }
  TRY(kernel_add_pipeline(kernel, key, key_bytes, own->program));
  own->program = NULL;
  *cache = own->cache;
  Trace *trace = &task->object.context->trace;
  uint64_t now = trace_clock(trace);
  trace_note(trace, "compile", kernel->label, own->source.spirv_bytes,
             now ? now - own->nanoseconds - compile_time : 0);
  return OK;
}
